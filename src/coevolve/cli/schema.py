"""`coevolve schema`."""

import json


def schema() -> None:
    """Print the JSON Schema of coevolve.yaml, for an editor."""
    from coevolve.api.schema import task_schema

    print(json.dumps(task_schema(), indent=2))

"""The JSON Schema of the task file."""

from typing import Any

from pydantic.json_schema import models_json_schema

from coevolve.api.task_file import KINDS, task_class
from coevolve.api.validation import FileSchema


def task_schema() -> dict[str, Any]:
    """`kind` picks the branch, so that an editor reports only that kind's mistakes."""
    classes = {kind: task_class(kind) for kind in KINDS}
    _, schema = models_json_schema([(each, "validation") for each in classes.values()], schema_generator=FileSchema)
    for kind, each in classes.items():
        schema["$defs"][each.__name__]["properties"]["kind"] = {"const": kind}
    for closed in ("Settings", "Budget"):
        schema["$defs"][closed]["additionalProperties"] = False
    del schema["$defs"]["Settings"]["properties"]["given"]
    return {
        "$schema": FileSchema.schema_dialect,
        "title": "coevolve.yaml",
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(KINDS)}},
        "allOf": [
            {"if": {"properties": {"kind": {"const": kind}}}, "then": {"$ref": f"#/$defs/{each.__name__}"}}
            for kind, each in classes.items()
        ],
        **schema,
    }

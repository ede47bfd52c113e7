"""Pydantic's findings, as errors that name the key, the value, the rule and the fix."""

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import ErrorDetails

from coevolve.core.errors import InputError, did_you_mean

Key = tuple[str | int, ...]
UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
MISSING = ("missing", "missing_argument")
NOT_A_MAPPING = ("dict_type", "model_type", "dataclass_type", "mapping_type", "model_attributes_type")


class FileSchema(GenerateJsonSchema):
    """Leaves out what only Python can give, such as a function."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}


def explain(error: ValidationError, model: type[BaseModel], data: Mapping[str, Any]) -> InputError:
    """The one finding that is most likely the user's mistake."""
    # A misspelt key also leaves the right one missing. Of a union's branches, the one that went deepest was meant.
    found = [(_key(each, data), each) for each in error.errors()]
    key, finding = min(found, key=lambda pair: (pair[1]["type"] not in UNKNOWN, -len(pair[0]), _mismatch(pair[1])))
    name, kind, given = ".".join(map(str, key)), finding["type"], finding["input"]
    cause = finding.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return InputError(str(cause), key=cause.key if cause.key[:1] == key[:1] or not key else (*key, *cause.key))
    if kind in UNKNOWN:
        schema = model.model_json_schema(schema_generator=FileSchema)
        known = {option for node in _nodes(schema, key[:-1], schema) for option in node.get("properties", ())}
        message = f"{name} is not a known key. {did_you_mean(str(key[-1]), known) if known else 'Remove it.'}"
    elif kind in MISSING:
        message = f"{name} is missing. Add it."
    elif cause is not None:
        message = f"{name}: {str(cause).rstrip('.')}." if name else str(cause)
    else:
        rule = "Input should be a mapping of keys to values" if kind in NOT_A_MAPPING else finding["msg"]
        shown = "empty" if given is None else "not usable" if "api_key" in name else reprlib.repr(given)
        message = f"{name} is {shown}, but {re.sub(r'^[A-Z][a-z]+ should', 'it should', rule)}."
    return InputError(message, key=key)


def _mismatch(finding: ErrorDetails) -> bool:
    return finding["type"] in ("callable_type", "is_instance_of")


def _key(finding: ErrorDetails, data: Any) -> Key:
    """The finding's path, without the names that pydantic gives to the branches of a union."""
    key = []
    for part in finding["loc"]:
        listed = isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)
        if listed or (isinstance(data, Mapping) and part in data):
            key.append(part)
            data = data[part]
    return (*key, finding["loc"][-1]) if finding["type"] in MISSING else tuple(key)


def _nodes(node: Any, key: Sequence[str | int], root: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The parts of a JSON Schema that may describe the value at this key."""
    if not isinstance(node, Mapping):
        return
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]]
    for branch in (*node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from _nodes(branch, key, root)
    if not key:
        yield node
    elif isinstance(key[0], int):
        yield from _nodes(node.get("items"), key[1:], root)
    else:
        yield from _nodes(node.get("properties", {}).get(key[0], node.get("additionalProperties")), key[1:], root)

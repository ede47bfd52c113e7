"""JSON and JSON Lines, whichever the file's name says."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coevolve.api.files import limits
from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError

# Between values: space, the comma left over from an array, or a byte-order mark from files that were joined.
GAP = re.compile(r"[\s,\ufeff\x1a]*")


def read_json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value at the top of the file, with the line where it starts."""
    text = read_text(path)
    objects = 0

    def counted(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal objects
        if (objects := objects + 1) > limits.JSON_OBJECTS:
            raise InputError(f"this value holds more than {limits.JSON_OBJECTS:,} objects. Use a sample of them.")
        return _mapping(pairs)

    decoder = json.JSONDecoder(object_pairs_hook=counted)
    start, end, line = 0, 0, 1
    while (following := GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        objects = 0
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(_syntax_message(path, error, line)) from None
        except RecursionError:
            raise InputError(f"{path}:{line}: values are nested more than {limits.DEPTH} deep. Flatten them.") from None
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from None
        except ValueError:
            raise InputError(f"{path}:{line}: a number has thousands of digits. Put quotes around it.") from None
        yield line, value


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {key!r} is given twice in one object. Keep one of them.")
    return mapping


def _syntax_message(path: Path, error: json.JSONDecodeError, start: int) -> str:
    # A line that lacks its closing brace is noticed only where the next one opens.
    unclosed = error.lineno > start and error.colno == 1 and error.doc[error.pos : error.pos + 1] in ("{", "")
    if unclosed:
        return f"{path}:{start}: the value that starts here is not closed. Add its missing bracket."
    return (
        f"{path}:{error.lineno}: this is not JSON at column {error.colno}: {error.msg.removesuffix(' at')}. "
        "JSON has double quotes, true, false and null, and no comments or trailing commas."
    )

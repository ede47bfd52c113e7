"""Cases from whatever holds them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError


def read_cases(source: Path | str | Iterable[Mapping[str, Any]] | Any) -> list[dict[str, Any]]:
    """The cases in a file, an iterable of mappings or a data frame, as plain data."""
    if not isinstance(source, Path | str):
        return [dict(case) for case in source]
    cases = []
    for number, line in enumerate(read_text(Path(source)).split("\n"), 1):
        if line.strip():
            try:
                cases.append(json.loads(line))
            except ValueError as error:
                raise InputError(f"{source}:{number}: this is not JSON: {error}.") from None
    return cases

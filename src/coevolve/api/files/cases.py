"""Cases from whatever holds them."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from coevolve.api.files import limits
from coevolve.api.files.fields import TEXT
from coevolve.api.files.text import read_bytes
from coevolve.core.errors import InputError

FORMATS = "JSON Lines, JSON, CSV, TSV, YAML or xlsx"


def read_cases(source: Path | str | Iterable[Mapping[str, Any]] | Any) -> list[dict[str, Any]]:
    """The cases in a file, an iterable of mappings or a data frame, as plain data."""
    if not isinstance(source, str | os.PathLike):
        return _collected("cases", ((f"case {number}", case) for number, case in enumerate(_rows(source), 1)))
    try:
        return _collected(str(source), _from_file(Path(source)))
    except MemoryError:
        raise InputError(f"{source} holds more than fits in memory. Use a sample of its cases.") from None


def _collected(name: str, placed: Iterable[tuple[str, Any]]) -> list[dict[str, Any]]:
    cases: list[dict[str, Any]] = []
    for place, case in placed:
        if len(cases) == limits.CASES:
            raise limits.too_many_cases(name)
        if not isinstance(case, Mapping):
            raise InputError(f'{place}: a case is a mapping such as {{"query": ...}}, not a {type(case).__name__}.')
        cases.append(_plain(case, place, 0))
    return cases


def _from_file(path: Path) -> Iterable[tuple[str, Any]]:
    """Each case with its place."""
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json"):
        from coevolve.api.files.json import read_json_values

        return _unwrapped((f"{path}:{line}", value) for line, value in read_json_values(path))
    if suffix in (".yaml", ".yml"):
        from coevolve.api.files.yaml import read_yaml_documents

        return _unwrapped((str(path), each.data) for each in read_yaml_documents(path, text_keys=TEXT))
    if suffix in (".csv", ".tsv", ".tab", ".txt"):
        from coevolve.api.files.delimited import read_delimited

        return read_delimited(path)
    if suffix in (".xlsx", ".xlsm"):
        from coevolve.api.files.workbook import read_workbook

        return read_workbook(path)
    read_bytes(path)
    raise InputError(f"{path} is not a kind of file that holds cases. Save it as {FORMATS}, with that ending.")


def _unwrapped(documents: Iterator[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
    """A file holds one case a document, or one document: a list of cases, alone or under a key."""
    first = list(islice(documents, 2))
    if len(first) != 1:
        return chain(first, documents)
    [(place, data)] = first
    if isinstance(data, dict) and not data.keys() & TEXT:
        lists = [each for each in data.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        data = data.get("cases", lists[0] if len(lists) == 1 else data)
    if not isinstance(data, list):
        return first
    return ((f"{place}, case {number}", case) for number, case in enumerate(data, 1))


def _rows(source: Any) -> Iterable[Any]:
    if hasattr(source, "to_dicts"):  # Polars
        return list(source.to_dicts())
    if hasattr(source, "to_pylist"):  # Arrow
        return list(source.to_pylist())
    if hasattr(source, "iterrows"):  # pandas, where a named index holds fields too
        named = any(name is not None and name not in source.columns for name in source.index.names)
        frame = source.reset_index() if named else source
        return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError(f"cases is a {type(source).__name__}. Give a file, a list of mappings, or a data frame.")
    return source


def _plain(value: Any, place: str, depth: int) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > limits.DEPTH:
        raise InputError(f"{place}: values are nested more than {limits.DEPTH} deep. Flatten them.")
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {key: _plain(each, place, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, place, depth + 1) for each in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return _plain(value.tolist(), place, depth + 1) if hasattr(value, "tolist") else value

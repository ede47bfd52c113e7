"""A memory's sources from files and folders."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coevolve.api.files.cases import read_cases
from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError
from coevolve.memory.sources import as_sources

RECORDS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst")


def read_sources(path: Path, *, home: Path, titled: bool) -> list[dict[str, Any]]:
    """The records in a file, a document, or every document under a folder.

    Unless `titled`, a document's title is its name. A folder's documents have their paths from `home` as ids, so that
    adding it again replaces those that have changed.
    """
    if path.is_dir():
        texts = {file: text for file in _documents(path) if (text := read_text(file)).strip()}
        if not texts:
            raise InputError(f"{path} holds no document. A folder gives its files that end in {', '.join(DOCUMENTS)}.")
        placed = {
            str(file): {"text": text, "id": Path(os.path.relpath(file, home)).as_posix()}
            | ({} if titled else {"title": file.relative_to(path).as_posix()})
            for file, text in texts.items()
        }
    elif path.suffix.lower() in RECORDS:
        placed = {f"{path}: record {number}": record for number, record in enumerate(read_cases(path), 1)}
    else:
        placed = {str(path): {"text": read_text(path)} | ({} if titled else {"title": path.name})}
    for place, record in placed.items():
        as_sources(record, place)
    return list(placed.values())


def _documents(folder: Path) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        files = (Path(root, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in DOCUMENTS)

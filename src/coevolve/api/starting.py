"""A new task folder that runs as it is."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from importlib.resources import as_file, files
from pathlib import Path

from coevolve.core.errors import InputError


def write_starter(
    kind: str, folder: Path, *, function: str | None = None, tell: Callable[[str], None] = lambda note: None
) -> list[str]:
    """Give the names written. No file is replaced. `function` is FILE.py:FUNCTION, to make faster, and `tell`
    is given what had to be guessed or left out."""
    if function is None:
        with as_file(files(__package__) / "starters" / kind) as starter:
            return _copy(starter, folder)
    from coevolve.api.from_function.writing import write_task

    with tempfile.TemporaryDirectory(prefix="coevolve-init-") as draft:
        notes = write_task(Path(draft), function)
        names = _copy(Path(draft), folder)
    for note in notes:
        tell(note)
    return names


def write_files(folder: Path, texts: Mapping[str, str]) -> list[str]:
    """Give the names written. No file is replaced."""
    with tempfile.TemporaryDirectory(prefix="coevolve-init-") as draft:
        for name, text in texts.items():
            Path(draft, name).write_text(text, encoding="utf-8")
        return _copy(Path(draft), folder)


def _copy(source: Path, folder: Path) -> list[str]:
    paths = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
    paths = [path for path in paths if "__pycache__" not in path.parts]
    if taken := [str(path) for path in paths if os.path.lexists(folder / path)]:
        raise InputError(f"{folder} already has {', '.join(taken)}. Nothing was written. Choose another folder.")
    try:
        for path in paths:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / path, folder / path)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another folder.") from None
    return [str(path) for path in paths]

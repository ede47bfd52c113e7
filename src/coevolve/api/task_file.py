"""A task from its folder's coevolve.yaml, and errors traced back to their line."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from coevolve.api.files.yaml import Document, parse_yaml, read_yaml
from coevolve.api.task import Task
from coevolve.core.errors import InputError, did_you_mean

FILE_NAME = "coevolve.yaml"
KINDS = {
    "program": "ProgramTask",
    "repository": "RepositoryTask",
    "tune": "TuneTask",
    "memory": "MemoryTask",
    "external": "ExternalTask",
    "calibrate": "CalibrateTask",
}


def task_class(kind: str) -> type[Task]:
    found: type[Task] = getattr(import_module(f"coevolve.api.kinds.{kind}"), KINDS[kind])
    return found


@dataclass(frozen=True)
class TaskSource:
    """Where a task's keys came from: a file, with `changes` from the command line, or nothing, for Python."""

    path: Path | None = None
    document: Document | None = None
    changes: Mapping[tuple[str, ...], str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return (self.path.parent if self.path else Path()).resolve()

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Put the place in front of an InputError that has a key."""
        try:
            yield
        except InputError as error:
            if not error.key or self.document is None:
                raise
            raise InputError(f"{self._place(error.key, self.document)}: {error}") from error.__cause__

    def _place(self, key: Sequence[str | int], document: Document) -> str:
        names = tuple(map(str, key))
        for changed in self.changes:
            if names[: len(changed)] == changed or (changed[: len(names)] == names and len(names) > 1):
                return f"--set {'.'.join(changed)}"
        line = document.line(key)
        return f"{self.path}:{line}" if line else str(self.path)


def load_task(place: str | os.PathLike[str], changes: Sequence[str] = ()) -> tuple[Task, TaskSource]:
    """`place` is a task folder or a task file. Each change is KEY=VALUE, with a dotted key and a YAML value."""
    path = _task_file(Path(place))
    document = read_yaml(path)
    if not isinstance(document.data, dict):
        raise InputError(f"{path} holds no keys. Begin it with `kind: tune`, or write one with `coevolve init`.")
    source = TaskSource(path, document, dict(map(_split, changes)))
    # A section whose lines are all commented out is as good as absent.
    data = {str(name): value for name, value in document.data.items() if value is not None}
    for key, text in source.changes.items():
        _assign(data, key, parse_yaml(text, f"--set {'.'.join(key)}"))
    with source.locating():
        kind = data.pop("kind", None)
        if not isinstance(kind, str) or kind not in KINDS:
            trouble = "kind is missing." if kind is None else f"kind is {kind!r}, which is not a kind of task."
            raise InputError(f"{trouble} {did_you_mean(str(kind), KINDS)}", key=["kind"])
        return task_class(kind)(**data), source


def _task_file(place: Path) -> Path:
    if not place.exists():
        raise InputError(f"{place} does not exist. Name a task folder, or write one with `coevolve init`.")
    if not place.is_dir():
        return place
    for name in (FILE_NAME, "coevolve.yml"):
        if (place / name).exists():
            return place / name
    if any(place.glob("initial*")):
        raise InputError(f"{place} has no {FILE_NAME}. Write one for it with `coevolve import {place}`.")
    raise InputError(f"{place} has no {FILE_NAME}. Write a task with `coevolve init KIND DIR`.")


def _split(change: str) -> tuple[tuple[str, ...], str]:
    name, equals, text = change.partition("=")
    key = tuple(name.strip().split("."))
    if not equals or not all(key):
        raise InputError(f"--set {change} is not KEY=VALUE. Write it like --set search.max_generations=20.")
    return key, text


def _assign(data: Any, key: Sequence[str], value: Any) -> None:
    for depth, part in enumerate(key):
        index: Any = int(part) if isinstance(data, list) and part.isdecimal() and int(part) < len(data) else part
        if not isinstance(data, dict) and not isinstance(index, int):
            raise InputError(f"--set {'.'.join(key)}: {'.'.join(key[:depth])} has no part {part}. Set it as a whole.")
        if depth == len(key) - 1:
            data[index] = value
        elif isinstance(data, dict) and data.get(index) is None:
            data[index] = {}
        data = data[index]

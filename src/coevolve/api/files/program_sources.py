"""The files of a program task: its sources, what they may import, and its examples."""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coevolve.api.files.text import read_bytes, read_text
from coevolve.core.errors import InputError
from coevolve.programs.cases import Case
from coevolve.programs.function.anchor import AnchorFile
from coevolve.programs.function.problem import parse
from coevolve.sandbox import codec

SOURCE_BYTES = 2 << 20
FILES_BYTES = 64 << 20  # Of all the files that programs may read: each execution is given them.
ANSWER_KEYS = ("expected", "output", "raises")


@dataclass(frozen=True, slots=True)
class SourceFile:
    """`name` is for messages. `path` is None for source that was given in place of a file's name."""

    text: str
    name: str
    path: Path | None


def read_source(folder: Path, given: str | Path, key: str, *, python: bool = True) -> SourceFile:
    """A value of more than one line is the text itself."""
    if isinstance(given, str) and "\n" in given:
        source = SourceFile(given, f"The {key}", None)
    else:
        try:
            source = SourceFile(read_text(folder / given, limit=SOURCE_BYTES), str(given), folder / given)
        except InputError as error:
            raise InputError(str(error), key=[key]) from None
    try:
        if python:
            parse(source.text)
    except (SyntaxError, ValueError, RecursionError) as error:
        line = f":{error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"{source.name}{line} is not valid Python: {reason}.", key=[key]) from None
    return source


def require_synchronous(source: SourceFile, function: str) -> None:
    definitions = [node for node in parse(source.text).body if getattr(node, "name", "") == function]
    if definitions and isinstance(definitions[-1], ast.AsyncFunctionDef):
        raise InputError(
            f"{source.name}:{definitions[-1].lineno}: {function} is an async def, and programs are called, not "
            "awaited. Move the work into a plain def, and name that one.",
            key=["program"],
        )


def anchor_file(source: SourceFile | None, folder: Path) -> AnchorFile | None:
    if source is None:
        return None
    beside = neighbours(source.text, source.path.parent if source.path else folder)
    beside.pop("anchor.py", None)
    return AnchorFile(source.text, source.name, beside, str(source.path or ""))


def matching(folder: Path, patterns: Sequence[str], key: str) -> list[Path]:
    """The files that the patterns name. A folder stands for all that is in it."""
    found: dict[Path, None] = {}
    for at, pattern in enumerate(patterns):
        if not Path(pattern).parts or Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise InputError(
                f"{key} has {pattern!r}, which is not inside the task's folder. Copy it there.", key=[key, at]
            )
        hits = [each for hit in folder.glob(pattern) for each in (hit.rglob("*") if hit.is_dir() else [hit])]
        if not (hits := sorted(hit for hit in hits if hit.is_file() and "__pycache__" not in hit.parts)):
            raise InputError(f"{key} has {pattern}, which matches no file in {folder}.", key=[key, at])
        found |= dict.fromkeys(hits)
    return list(found)


def declared_files(folder: Path, patterns: Sequence[str], hidden: Sequence[Path | None]) -> dict[str, bytes]:
    """What programs may read, by relative path. The `hidden` files are never among them, whatever a pattern says."""
    secret = {path.resolve() for path in hidden if path}
    paths = [path for path in matching(folder, patterns, "files") if path.resolve() not in secret]
    if sum(path.stat().st_size for path in paths) > FILES_BYTES:
        raise InputError(f"files come to more than {FILES_BYTES >> 20} MB. List only what is needed.", key=["files"])
    return {path.relative_to(folder).as_posix(): read_bytes(path) for path in paths}


def neighbours(source: str, folder: Path) -> dict[str, bytes]:
    """The files in the folder that the source imports or names in a string, and those that they do in turn."""
    found: dict[str, bytes] = {}
    waiting = [source]
    while waiting:
        for path in _mentioned(waiting.pop(), folder):
            if (name := path.relative_to(folder).as_posix()) not in found:
                found[name] = read_bytes(path, limit=FILES_BYTES)
                waiting += [read_text(path)] if path.suffix == ".py" else []
    return dict(sorted(found.items()))


def _mentioned(source: str, folder: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(parse(source)))
    except SyntaxError:
        return
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    for top in {module.partition(".")[0] for module in modules}:
        yield from (path for path in (folder / f"{top}.py", *(folder / top).rglob("*.py")) if path.is_file())
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    names = [text for text in texts if 0 < len(text) < 200 and text.isprintable() and "." in Path(text).name[1:]]
    for inner in (
        "",
        *(text for text in texts if text.isidentifier() and len(text) < 200 and (folder / text).is_dir()),
    ):
        for name in names:
            if not Path(name).is_absolute() and ".." not in name and (folder / inner / name).is_file():
                yield folder / inner / name


def read_examples(folder: Path, given: str | Path | Sequence[Mapping[str, Any]]) -> list[Case]:
    """From JSON Lines, or from mappings. Each has `args`, and `expected` or `raises`.

    Where `args` is text, it and `expected` are Python literals, which can hold tuples, sets and other keys than text.
    """
    if not isinstance(given, str | Path):
        return [_example(record, f"examples[{at}]") for at, record in enumerate(given)]
    examples = []
    for number, line in enumerate(read_text(folder / given).split("\n"), 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{given}:{number}: this is not JSON: {error}.", key=["examples"]) from None
            examples.append(_example(record, f"{given}:{number}"))
    if not examples:
        raise InputError(f"{given} holds no examples. Add some, or leave the key out.", key=["examples"])
    return examples


def _example(record: Any, place: str) -> Case:
    form = 'Write it like {"args": [[3, 1, 2]], "expected": [1, 2, 3]}.'
    if not isinstance(record, Mapping) or "args" not in record or not any(key in record for key in ANSWER_KEYS):
        raise InputError(f"{place}: an example needs args and expected. {form}", key=["examples"])
    args, expected = record["args"], record.get("expected", record.get("output"))
    literal = isinstance(args, str)
    try:
        if literal:
            args = ast.literal_eval(args)
            expected = ast.literal_eval(expected) if isinstance(expected, str) else expected
        if not isinstance(args, list | tuple):
            raise ValueError("args is not a list of the function's arguments")
        if record.get("raises"):
            return Case(codec.dumps(tuple(args)), raises=str(record["raises"]))
        return Case(codec.dumps(tuple(args)), codec.dumps(expected), loose=not literal)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"{place}: this example cannot be read: {error}. {form}", key=["examples"]) from None

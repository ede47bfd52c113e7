"""YAML 1.2 as plain data, with the line of every key.

Values are built from the parser's events, so that limits hold before anything is expanded and no tag can run code.
"""

import math
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from coevolve.api.files.limits import DEPTH, REPEATED_VALUES, YAML_BYTES
from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError

WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
# Narrower than the standard in one way: digits after a leading zero are a code such as 007, not a number.
INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,3999})|0o[0-7]+|0x[0-9a-fA-F]+")
FLOAT = re.compile(r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
STANDARD_TAG = "tag:yaml.org,2002:"
TYPES: dict[str, type] = {"int": int, "float": float, "bool": bool, "null": type(None)}


@dataclass(frozen=True, slots=True)
class _Node:
    """`size` and `height` count what aliases stand for. A mapping's child has the line of its key."""

    data: Any
    line: int
    children: dict[Any, "_Node"] = field(default_factory=dict)
    size: int = 1
    height: int = 0
    spelling: str | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """`data` is plain dicts, lists and scalars. What an alias repeats is a copy."""

    data: Any
    _root: _Node = field(repr=False)

    def line(self, key: Sequence[str | int]) -> int | None:
        """The line of the deepest part of this key path that exists, or None if not even its first part does."""
        node, line = self._root, None
        for part in key:
            if part not in node.children:
                break
            node = node.children[part]
            line = node.line
        return line


def read_yaml(path: Path) -> Document:
    """The one document in a file. An empty file has the data None."""
    documents = read_yaml_documents(path)
    if len(documents) > 1:
        raise InputError(
            f"{path}:{documents[1]._root.line}: a second YAML document starts here. Remove the `---` that begins it."
        )
    return documents[0] if documents else Document(None, _Node(None, 1))


def read_yaml_documents(path: Path, *, text_keys: Collection[str] = ()) -> list[Document]:
    """Each document that is not empty. A number under one of `text_keys` that would lose its spelling stays text."""
    return _Builder(read_text(path, limit=YAML_BYTES), str(path), text_keys).documents()


def parse_yaml(text: str, place: str) -> Any:
    """The data in a short text, such as a value on the command line. `place` begins any error message."""
    documents = _Builder(text, place, ()).documents()
    if len(documents) > 1:
        raise InputError(f"{place}: the value holds several YAML documents. Put quotes around it.")
    return documents[0].data if documents else None


class _Builder:
    def __init__(self, text: str, place: str, text_keys: Collection[str]) -> None:
        self.text, self.place, self.text_keys = text, place, text_keys
        self.events: Iterator[Any] = YAML(typ="safe", pure=True).parse(text)
        self.anchors: dict[str, _Node] = {}
        self.repeated = 0

    def documents(self) -> list[Document]:
        try:
            with warnings.catch_warnings(action="ignore"):
                starts = (event for event in self.events if isinstance(event, events.DocumentStartEvent))
                roots = [self.node(next(self.events), 0) for _ in starts]
        except InputError:
            raise
        except MarkedYAMLError as error:
            raise self.syntax_error(error) from None
        except ReaderError as error:
            line = self.text.count("\n", 0, error.position) + 1
            raise self.refuse(line, f"YAML does not allow the character {chr(error.character)!r}. Remove it.") from None
        except (YAMLError, AssertionError, ValueError, OverflowError) as error:
            raise self.refuse(1, f"this is not YAML 1.2 ({error}). Check its escapes and directives.") from None
        return [Document(_copy(root.data), root) for root in roots if root.data is not None]

    def refuse(self, line: int, message: str) -> InputError:
        return InputError(f"{self.place}:{line}: {message}" if "\n" in self.text else f"{self.place}: {message}")

    def syntax_error(self, error: MarkedYAMLError) -> InputError:
        problem, context = str(error.problem), str(error.context)
        unclosed = error.context_mark is not None and ("flow" in context or "quoted" in context or "key" in context)
        mark = error.context_mark if unclosed else error.problem_mark
        if "\\t" in problem:
            advice = "Indent with spaces, not tabs."
        elif "escape" in problem:
            advice = "Put text that holds a backslash in single quotes."
        elif unclosed:
            advice = "Check this line for an open quote or bracket, or a missing colon."
        else:
            advice = "Check the indentation, and put quotes around text that holds `: ` or starts with a symbol."
        return self.refuse(mark.line + 1 if mark else 1, f"this is not YAML: {problem}. {advice}")

    def node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            node = self.alias(event.anchor, line)
        elif isinstance(event, events.ScalarEvent):
            node = _Node(self.scalar(event, line), line, spelling=event.value)
        elif depth >= DEPTH:
            node = _Node(None, line, height=1)
        elif event.tag not in (None, "!", STANDARD_TAG + "seq", STANDARD_TAG + "map"):
            raise self.unknown_tag(event.tag, line)
        else:
            listed = isinstance(event, events.SequenceStartEvent)
            children = dict(enumerate(self.members(depth))) if listed else self.entries(depth)
            values = {key: child.data for key, child in children.items()}
            size = 1 + sum(child.size for child in children.values())
            height = 1 + max((child.height for child in children.values()), default=0)
            node = _Node(list(values.values()) if listed else values, line, children, size, height)
        if depth + node.height > DEPTH:
            raise self.refuse(line, f"values are nested more than {DEPTH} deep. Flatten them.")
        if event.anchor and not isinstance(event, events.AliasEvent):
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, line: int) -> _Node:
        if name not in self.anchors:
            raise self.refuse(
                line, f"*{name} names no anchor that ends before it. Put quotes around text that starts with `*`."
            )
        node = self.anchors[name]
        self.repeated += node.size + len(node.spelling or "") // 100
        if self.repeated > REPEATED_VALUES:
            raise self.refuse(line, f"aliases repeat more than {REPEATED_VALUES:,} values. Use fewer of them.")
        return _at(node, line)

    def scalar(self, event: Any, line: int) -> Any:
        if event.tag is None:
            return event.value if event.style else _plain(event.value)
        kind = event.tag.removeprefix(STANDARD_TAG)
        if kind in ("str", "timestamp", "!"):
            return event.value
        if kind not in TYPES:
            raise self.unknown_tag(event.tag, line)
        value = _plain(event.value)
        if kind == "float" and type(value) is int:
            return float(value)
        if type(value) is not TYPES[kind]:
            raise self.refuse(line, f"{event.value!r} is not of the type !!{kind}. Remove the tag.")
        return value

    def unknown_tag(self, tag: str, line: int) -> InputError:
        name = tag.replace(STANDARD_TAG, "!!")
        return self.refuse(line, f"the tag {name} is not plain data. Remove it, or put quotes around the text.")

    def members(self, depth: int) -> Iterator[_Node]:
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            yield self.node(event, depth + 1)

    def entries(self, depth: int) -> dict[Any, _Node]:
        merged: dict[Any, _Node] = {}
        own: dict[Any, _Node] = {}
        members = self.members(depth)
        for key, value in zip(members, members, strict=True):
            if key.spelling is None:
                raise self.refuse(key.line, "a key is a list or a mapping. Put quotes around text that starts with {.")
            if key.data == "<<":
                merged = self.merge(value) | merged
            elif key.data in own:
                first = own[key.data].line
                raise self.refuse(key.line, f"{key.spelling} is given twice, first on line {first}. Keep one of them.")
            elif key.data in self.text_keys and type(value.data) in (int, float) and value.spelling != str(value.data):
                own[key.data] = _Node(value.spelling, key.line)
            else:
                own[key.data] = _at(value, key.line)
        return merged | own

    def merge(self, value: _Node) -> dict[Any, _Node]:
        sources = list(value.children.values()) if isinstance(value.data, list) else [value]
        if not all(isinstance(source.data, dict) for source in sources):
            raise self.refuse(value.line, "`<<` merges mappings only. Give it an alias of one, such as `<<: *base`.")
        return {key: child for source in reversed(sources) for key, child in source.children.items()}


def _plain(text: str) -> Any:
    if text in WORDS:
        return WORDS[text]
    if INTEGER.fullmatch(text):
        return int(text, 0)
    if FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return text


def _at(node: _Node, line: int) -> _Node:
    return node if node.line == line else _Node(node.data, line, node.children, node.size, node.height, node.spelling)


def _copy(data: Any) -> Any:
    """Unlike `copy.deepcopy`, this parts the values that aliases share."""
    if isinstance(data, dict):
        return {key: _copy(value) for key, value in data.items()}
    return [_copy(value) for value in data] if isinstance(data, list) else data

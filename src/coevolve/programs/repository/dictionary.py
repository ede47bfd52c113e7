"""The fuzzing dictionary: the constants near which behaviour is likely to turn, the diff's own most often."""

import ast
import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.mutators.inputs.patterns import is_pattern
from coevolve.programs.repository.changes import Change, Definition
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.surface import Api

LONGEST_WORD, MOST_OF_A_TIER = 60, 200
_SHARE = 120  # Entries for a tier of weight 1, so that a long table does not drown out one changed constant.
_PIECE = re.compile(r"\w+|\W", re.DOTALL)
_ESCAPE = re.compile(r"\\(U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")


@dataclass(frozen=True, slots=True)
class Dictionary:
    """An entry is repeated by its weight. `patterns` have their flags. `names` weighs identifiers by how near to the
    changed lines they are used."""

    words: tuple[str, ...]
    numbers: tuple[int | float, ...]
    patterns: tuple[tuple[str, int], ...]
    names: dict[str, int]

    @classmethod
    def of(cls, focus: Focus, api: Api) -> "Dictionary":
        changes = [aim.change for aim in focus.aims]
        sides = [(side, region.changed) for c in changes for side, region in ((c.old, c.before), (c.new, c.after))]
        own = [*(side for side, _ in sides if side), *(each for each, far in focus.callers.items() if not far)]
        edited = [(side, _whole_statements(side, changed)) for side, changed in sides if side]
        tiers: list[tuple[int, list[Any]]] = [
            (3, [each for change in changes for each in _altered(change)]),
            (2, [each for side, lines in edited for each in _constants([side], lines)]),
            (2, _constants(own)),
            (1, [*api.constants, *api.patterns]),
            (1, _constants([*focus.callees[:40], *(each for each, far in focus.callers.items() if far in (1, 2))])),
        ]
        names = {name: 2 for each, far in focus.callers.items() if far == 1 for name in each.mentions}
        names |= {name: 4 for each in own for name in each.mentions}
        names |= {name: 10 for side, lines in edited for name, used in side.mentions.items() if used & lines}
        patterns = _weighted((weight, [each for each in found if _is_pattern(each, api)]) for weight, found in tiers)
        return cls(
            _weighted((weight, [word for each in found for word in _words(each)]) for weight, found in tiers),
            _weighted((weight, [each for each in found if not isinstance(each, str)]) for weight, found in tiers),
            tuple((pattern, api.patterns.get(pattern, 0)) for pattern in patterns),
            names,
        )


def constants_of(change: Change) -> dict[type, list[Any]]:
    """Those on its changed lines, by type."""
    found: dict[type, list[Any]] = {}
    for side, region in ((change.old, change.before), (change.new, change.after)):
        for each in _constants([side], _whole_statements(side, region.changed)) if side else ():
            found.setdefault(type(each), []).append(each)
    return found


def _weighted(tiers: Iterable[tuple[int, Sequence[Any]]]) -> tuple[Any, ...]:
    entries: list[Any] = []
    for weight, found in tiers:
        distinct = list(dict.fromkeys(found))
        distinct = distinct[:: 1 + len(distinct) // MOST_OF_A_TIER]
        entries += distinct * max(1, weight * _SHARE // max(len(distinct), 6))
    return tuple(entries)


def _whole_statements(side: Definition, changed: Collection[int]) -> set[int]:
    return {line for _, lines in side.statements if lines and lines[0] in changed for line in lines}


def _constants(definitions: Iterable[Definition], lines: Collection[int] | None = None) -> list[Any]:
    nodes = (each for definition in definitions for node in definition.nodes for each in _literals(node))
    values = [node.value for node in nodes if lines is None or node.lineno in lines]
    texts: list[Any] = [each.decode("latin-1") if isinstance(each, bytes) else each for each in values]
    return [each for each in texts if (type(each) is str and each) or (type(each) in (int, float) and abs(each) < 1e70)]


def _literals(node: ast.AST) -> Iterator[ast.Constant]:
    """Docstrings and the messages of errors say nothing of inputs."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Raise():
            return
        case ast.Constant():
            yield node
        case ast.BinOp(ast.Constant(int() as base), ast.Pow(), ast.Constant(int() as power)) if 0 <= power <= 128:
            yield ast.copy_location(ast.Constant(base**power), node)
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Constant(str() as letters)]):
            yield from (ast.copy_location(ast.Constant(each), node) for each in letters[:LONGEST_WORD])
    for child in ast.iter_child_nodes(node):
        yield from _literals(child)


def _altered(change: Change) -> list[Any]:
    """The constants of one side only, and within an edited string, the pieces that were edited."""
    old, new = (dict.fromkeys(_constants([side] if side else [])) for side in (change.old, change.new))
    dropped, added = [each for each in old if each not in new], [each for each in new if each not in old]
    pieces = []
    texts = [each for each in dropped if isinstance(each, str)][:20]
    for text in [each for each in added if isinstance(each, str)][:20]:
        for former in difflib.get_close_matches(text, texts, n=1):
            first, second = _PIECE.findall(former), _PIECE.findall(text)
            for kind, a, b, c, d in difflib.SequenceMatcher(None, first, second, False).get_opcodes():
                pieces += [] if kind == "equal" else [*first[a:b], *second[c:d], "".join(second[c:d])]
    return [*dropped, *added, *filter(None, pieces)]


def _is_pattern(constant: Any, api: Api) -> bool:
    return isinstance(constant, str) and (constant in api.patterns or is_pattern(constant))


def _words(constant: Any) -> list[str]:
    """A string, and its parts. A number may be written in a text, or be a character's code."""
    if not isinstance(constant, str):
        is_character = isinstance(constant, int) and 31 < constant < 0x110000 and not 0xD800 <= constant < 0xE000
        return [str(constant), *(chr(constant + step) for step in (0, 0, 1) if is_character and constant < 0x10FFFF)]
    escapes = [found[0].encode().decode("unicode_escape") for found in _ESCAPE.finditer(constant)]
    escapes = [each for each in escapes if each.isprintable() or each.isascii()]
    parts = list(dict.fromkeys(_PIECE.findall(constant)))[:12]
    is_format = bool(re.search(r"[^\w\s]", constant))
    return [*[constant] * (len(constant) <= LONGEST_WORD), *escapes, *parts * is_format]

"""Edits that come from comparing two programs, and the size of their difference."""

import ast
import re
import tokenize
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from coevolve.mutators.code.source import CodeEdit, ParsedSource, Splice, tokens

_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.ENDMARKER)
_DEFINITION = re.compile(r"(?<=\n\n)(?=def |class )")


def hunks(source: ParsedSource, other: ParsedSource) -> list[Splice]:
    """The splices that turn one program into the other, line by line where the lines pair up."""
    starts = [0]
    for line in source.lines:
        starts.append(starts[-1] + len(line))
    found = []
    for tag, low, high, first, last in SequenceMatcher(None, source.lines, other.lines, autojunk=False).get_opcodes():
        if tag == "replace" and high - low == last - first:
            found += [(starts[at], starts[at + 1], other.lines[first + at - low]) for at in range(low, high)]
        elif tag != "equal":
            found.append((starts[low], starts[high], "".join(other.lines[first:last])))
    return found


def grafts(source: ParsedSource, donor: ParsedSource) -> Iterator[CodeEdit]:
    """For programs with little in common: a function of the donor's in the place of its namesake."""
    theirs = {node.name: node for node in donor.tree.body if isinstance(node, ast.FunctionDef)}
    for node in source.tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in theirs:
            start, end = donor.whole_lines(theirs[node.name])
            text = donor.text[start:end].rstrip() + source.newline
            yield CodeEdit("crossover", 1.0, ((*source.whole_lines(node), text),))


def distance(first: str, second: str) -> int:
    """How many tokens differ. Comments and blank lines do not count."""
    one, other = _words(first), _words(second)
    head = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    one, other = one[head:][::-1], other[head:][::-1]
    tail = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    changes = SequenceMatcher(None, one[tail:], other[tail:]).get_opcodes()
    return sum(max(high - low, last - start) for tag, low, high, start, last in changes if tag != "equal")


def _words(text: str) -> list[str]:
    """Read a definition at a time, since relatives share most of theirs."""
    return [word for part in _DEFINITION.split(text) for word in _words_of_part(part)]


@lru_cache(maxsize=1024)
def _words_of_part(text: str) -> tuple[str, ...]:
    return tuple(token.string.strip() or str(token.type) for token in tokens(text) if token.type not in _LAYOUT)

"""EVOLVE-BLOCK-START and EVOLVE-BLOCK-END: where a text has them, only the lines between them may change."""

import re
from itertools import zip_longest

from coevolve.authoring.fault import Unusable

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
# A marker opens a comment in any language. A sentence that only mentions one is not a marker.
MARKER = re.compile(r"[^\w\"'`]*(?:REM\s+)?(EVOLVE-BLOCK-(?:START|END))\b")
LINE = re.compile(r"[^\n]*\n|[^\n]+")


def lines_of(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, a form feed or a Unicode separator ends no line."""
    return LINE.findall(text)


def regions(text: str) -> list[range]:
    """The lines between each pair of markers, counted from 0. Raises Unusable where the markers do not pair up."""
    if "EVOLVE-BLOCK-" not in text:
        return []
    found, opened = [], None
    for at, line in enumerate(lines_of(text)):
        if not (marker := MARKER.match(line)):
            continue
        if (marker[1] == START) != (opened is None):
            missing = START if opened is None else END
            raise Unusable("marker", f"Line {at + 1} has {marker[1]}, but an {missing} line is missing before it.")
        if opened is None:
            opened = at
        else:
            found.append(range(opened + 1, at))
            opened = None
    if opened is not None:
        raise Unusable("marker", f"The {START} on line {opened + 1} has no {END} line after it.")
    return found


def confined(parent: str, child: str) -> str:
    """The child's regions inside the parent's very bytes. Raises Unusable if it changed more than blank space there."""
    old, new = regions(parent), regions(child)
    if not old and not new:
        return child
    if len(old) != len(new):
        raise Unusable(
            "marker",
            f"The original has {len(old)} pair(s) of {START} and {END} lines, and yours has {len(new)}. "
            "Keep the marker lines exactly as they are.",
        )
    (frozen, _), (rewritten, free) = _split(parent, old), _split(child, new)
    for before, after in zip(frozen, rewritten, strict=True):
        for was, now in zip_longest(_visible(before), _visible(after)):
            if was != now:
                change = f"`{now}` was added" if was is None else f"`{was}` was changed or left out"
                raise Unusable(
                    "frozen",
                    f"Only lines between {START} and {END} may change, but outside them {change}. "
                    "Put everything that you need, imports too, between the markers.",
                )
    return "".join(outside + inside for outside, inside in zip_longest(frozen, free, fillvalue=""))


def _split(text: str, spans: list[range]) -> tuple[list[str], list[str]]:
    """The frozen parts, markers included, and the free parts between them."""
    lines = lines_of(text)
    cuts = [0, *(cut for span in spans for cut in (span.start, span.stop)), len(lines)]
    parts = ["".join(lines[cuts[at] : cuts[at + 1]]) for at in range(len(cuts) - 1)]
    return parts[::2], parts[1::2]


def _visible(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]

"""Shortening text for a request or a page."""

import re
from collections.abc import Sequence
from difflib import unified_diff


def clipped(text: object, limit: int = 2000) -> str:
    """The start and the end of a long text, where a traceback has its cause, and how much was left out."""
    whole = str(text)
    if len(whole) <= limit:
        return whole
    return f"{whole[: limit - limit // 2]} [... {len(whole) - limit} characters ...] {whole[len(whole) - limit // 2 :]}"


def diff(old: str, new: str, *, context: int = 2) -> str:
    """The hunks of a unified diff, with so many lines of `context`."""
    before, after = old.splitlines(), new.splitlines()
    # difflib is slow on repetitive lines, so it is spared the ends that the two share.
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    head, tail = max(0, head - context), max(0, tail - context)
    lines = unified_diff(before[head : len(before) - tail], after[head : len(after) - tail], n=context, lineterm="")

    def renumbered(heading: str) -> str:
        return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), heading)

    return "\n".join(renumbered(line) if line.startswith("@@") else line for line in list(lines)[2:])


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines both begin with."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))

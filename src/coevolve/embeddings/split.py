"""Splitting text at natural boundaries, and estimating tokens where the model's tokenizer is out of reach."""

import re
from bisect import bisect_left
from collections.abc import Callable
from math import ceil

# Best first: paragraphs, lines, sentences, clauses, words. A piece ends where a match ends.
BOUNDARIES = tuple(
    re.compile(pattern)
    for pattern in (r"\n[ \t\r]*\n\s*", r"\n\s*", r"[.!?][\"'”’)\]]*\s+|[。！？]\s*", r"[,;:]\s+|[，；、]", r"\s+")
)
PARTS = re.compile(r"[A-Za-z]{1,7}|[0-9]{1,2}|\S")
MOST_BYTES_PER_ESTIMATED_TOKEN = 5


def estimate_tokens(text: str) -> int:
    """A little above the count of common tokenizers on prose. No tokenizer makes more tokens than there are bytes, so
    the truth is at most MOST_BYTES_PER_ESTIMATED_TOKEN times this."""
    return max(len(PARTS.findall(text)), ceil(len(text.encode(errors="replace")) / MOST_BYTES_PER_ESTIMATED_TOKEN))


def split(text: str, room: int, count: Callable[[str], int]) -> list[str]:
    """Pieces of at most `room` tokens, which join to the text. A single character is a piece whatever its count."""
    pieces, start = [], 0
    while start < len(text):
        pieces.append(_next_piece(text, start, room, count))
        start += len(pieces[-1])
    return pieces


def _next_piece(text: str, start: int, room: int, count: Callable[[str], int]) -> str:
    # Looking through a window keeps the work linear in the length of the text.
    width = room * 6
    while count(window := text[start : start + width]) <= room:
        if start + width >= len(text):
            return window
        width *= 2

    def longest(ends: list[int] | range) -> int:
        too_long = bisect_left(ends, True, key=lambda end: count(window[:end]) > room)
        return ends[too_long - 1] if too_long else 0

    reach = longest(sorted({m.end() for boundary in BOUNDARIES[2:] for m in boundary.finditer(window)}))
    if not window[:reach].strip():
        return window[: max(1, longest(range(1, len(window))))]
    end = _best_boundary(window[:reach], reach // 2) or reach
    return window[:end] if end == reach or count(window[:end]) <= room else window[:reach]


def _best_boundary(text: str, earliest: int) -> int | None:
    """The last boundary of the best kind. One before `earliest` would waste too much of the piece."""
    for boundary in BOUNDARIES:
        if ends := [m.end() for m in boundary.finditer(text) if m.end() >= earliest]:
            return ends[-1]
    return None


def halve(text: str) -> list[str]:
    """Two shorter pieces of a text of two characters or more."""
    end = _best_boundary(text[: len(text) * 2 // 3], len(text) // 3) or len(text) // 2
    return [text[:end], text[end:]]

"""Reading a judge's verdict. Whatever is in doubt is unreadable, so that no doubt becomes a pass."""

import html
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from coevolve.authoring.fault import Unusable

NUMBER = re.compile(r"[0-9]+(\.[0-9]*)?|\.[0-9]+")
BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
LONGEST_TEXT, MOST_SUGGESTIONS = 1000, 5


@dataclass(frozen=True, slots=True)
class Marks:
    dimensions: Mapping[str, float]
    rationale: str
    suggestions: tuple[str, ...]
    confidence: float | None


def read_verdict(reply: str, dimensions: Iterable[str]) -> Marks:
    """Raises Unusable unless each dimension has one mark from 0 to 1.

    Two different marks are refused wherever they stand: one may be quoted from the answer that is being judged.
    """
    marks = {}
    for name in dimensions:
        if (mark := _mark(reply, name)) is None:
            raise Unusable("missing", f"The verdict has no <{name}>.")
        marks[name] = mark
    lines = re.sub(r"</?suggestion>", "\n", _last(reply, "suggestions")).splitlines()
    suggestions = [text for line in lines if (text := _plain(BULLET.sub("", line))) and text.lower() != "none"]
    rationale = _plain(_last(reply, "rationale"))
    return Marks(marks, rationale, tuple(suggestions[:MOST_SUGGESTIONS]), _mark(reply, "confidence"))


def _mark(reply: str, name: str) -> float | None:
    texts = [text.strip() for text in re.findall(rf"<{name}\s*>([^<]*)", reply, re.IGNORECASE)]
    for text in texts:
        if not NUMBER.fullmatch(text) or float(text) > 1:
            raise Unusable("out_of_range", f"<{name}> holds {text[:40]!r}, which is not a number from 0 to 1.")
    if len(texts) != len(re.findall(rf"</{name}\s*>", reply, re.IGNORECASE)):
        raise Unusable("malformed", f"The tags of <{name}> do not pair up.")
    if len(values := set(map(float, texts))) > 1:
        raise Unusable("ambiguous", f"The verdict gives <{name}> more than one value.")
    return values.pop() if values else None


def _last(reply: str, name: str) -> str:
    _, opened, rest = reply.rpartition(f"<{name}>")
    text, closed, _ = rest.partition(f"</{name}>")
    return text if opened and closed else ""


def _plain(text: str) -> str:
    return " ".join(html.unescape(text).split())[:LONGEST_TEXT]

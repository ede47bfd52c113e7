"""Units, and the rules that find them where no chat model is set."""

import re
from collections.abc import Collection
from dataclasses import dataclass

KINDS = {
    "lesson": "what to do or to avoid next time, and why",
    "skill": "the steps that reach a goal",
    "tool": "a command, program or instrument, and what it is good for",
}

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z`\"'])|\n+")
_CUES = {
    "lesson": re.compile(
        r"\b(learn(ed|t)|lesson|next time|in future|turn(s|ed) out|should(n't| not)? have|mistake|the (fix|cause|trick)"
        r" (is|was)|(failed|broke|worked) because)\b|^(always|never|don't|do not|avoid|remember|make sure)\b",
        re.IGNORECASE,
    ),
    "skill": re.compile(r"\bfirst\b.*\bthen\b|^to \w+[^,]*,|\bby \w+ing\b|, then\b", re.IGNORECASE),
    "tool": re.compile(r"`[^`]+`|\b(use[sd]?|using|ran|run) (\S+ ){1,5}(to|for)\b", re.IGNORECASE),
}


@dataclass(frozen=True, slots=True)
class Unit:
    kind: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.text}"


@dataclass(frozen=True, slots=True)
class Units:
    found: tuple[Unit, ...] = ()


def units_by_rule(text: str, kinds: Collection[str]) -> Units:
    """The sentences that are worded as a lesson, a skill or the use of a tool, each under the first kind that fits."""
    found = []
    for sentence in map(str.strip, _SENTENCE_END.split(text)):
        if kind := next((kind for kind, cue in _CUES.items() if kind in kinds and cue.search(sentence)), None):
            found.append(Unit(kind, sentence))
    return Units(tuple(found))

"""The latest rewrites that were not kept, so that a model need not try the same again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.core.context import History
from coevolve.core.identity import Json
from coevolve.core.text import diff
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.reflection.challenge import differences
from coevolve.tuning.scores import Scores

KEPT, SHOWN = 8, 3
SENTENCE_END = re.compile(r"(?<=[.!?]) +")


@dataclass(frozen=True)
class Setback:
    """Of the cases that the child `met`, how many went `better` than for its parent, and how many `worse`."""

    child: str
    parent: str
    better: int
    worse: int
    met: int

    @classmethod
    def of(cls, child: Scores, parent: Scores, panel: TrainingPanel) -> "Setback":
        gains = differences(child, parent, child.met, panel)
        broken = int((child.met & ~child.answered & parent.answered).sum())
        better, worse = int((gains > 0).sum()), int((gains < 0).sum()) + broken
        return cls(child.candidate.id, parent.candidate.id, better, worse, int(child.met.sum()))


def told(setbacks: Sequence[Setback], prompt: str, history: History) -> list[Json]:
    """Those that changed this prompt, each with the sentences that it removed and added."""
    records = []
    for each in setbacks:
        old, new = (history.candidate(one).values.get(prompt, "") for one in (each.parent, each.child))
        if change := diff(SENTENCE_END.sub("\n", old), SENTENCE_END.sub("\n", new), context=0):
            lines = [line for line in change.splitlines() if not line.startswith("@@")]
            records.append({"change": "\n".join(lines), "better": each.better, "worse": each.worse, "met": each.met})
    return records[-SHOWN:]

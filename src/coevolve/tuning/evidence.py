"""What a model is shown of a prompt's trials, and how much of it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate
from random import Random

import numpy as np

from coevolve.core.identity import Json
from coevolve.tuning.cases import DataCase
from coevolve.tuning.examples import BOOKKEEPING
from coevolve.tuning.goal import UNPRICED
from coevolve.tuning.scores import Scores
from coevolve.tuning.trace import LONGEST_TEXT, calls_of

# The characters that the cases of one request may take: about 6,000 tokens.
EVIDENCE_CHARS = 24_000
# A request shows as many failures as fit in it whole, between these numbers. They are drawn from a few times as many
# of the worst cases, so that requests differ.
FEWEST_FAILURES, MOST_FAILURES, POOL = 5, 16, 2
# Cut shorter than this, a text says nothing.
SHORTEST_TEXT = 100
# Measured time is left out of a request, which must be the same when a run is repeated.
UNTOLD = ("latency", UNPRICED)


@dataclass(frozen=True)
class Evidence:
    """`failures` and `successes` are the places of cases that `row` has met."""

    row: Scores
    failures: Sequence[int]
    successes: Sequence[int] = ()

    @classmethod
    def worst(cls, row: Scores, rng: Random) -> "Evidence":
        """Some of the worst cases, worst first, and the best. Cases that it failed to answer come first, but leave room
        for others, since no prompt may be able to mend them."""
        met = np.flatnonzero(row.met).tolist()
        rng.shuffle(met)
        scores = row.scored.fitness.case_scores if row.scored and row.scored.fitness.valid else np.zeros(len(row.cases))
        broken = [place for place in met if not row.answered[place]][:FEWEST_FAILURES]
        ranked = sorted((place for place in met if row.answered[place]), key=lambda place: scores[place])
        worse = [place for place in ranked if scores[place] < scores[ranked[-1]]]
        pool = (worse or ranked)[: POOL * MOST_FAILURES]
        drawn = set(rng.sample(pool, min(MOST_FAILURES - len(broken), len(pool))))
        return cls(row, [*broken, *(place for place in pool if place in drawn)], ranked[-1:] if worse else ())

    @property
    def cases(self) -> list[DataCase]:
        return [self.row.cases[place] for place in (*self.failures, *self.successes)]

    def values(self, prompt: str) -> dict[str, Json]:
        """For the template that rewrites this prompt."""
        failures, successes = (
            [self._record(place, prompt) for place in places] for places in (self.failures, self.successes)
        )
        totals = accumulate(map(_length, failures), initial=_length(successes))
        failures = failures[: max(FEWEST_FAILURES, sum(total <= EVIDENCE_CHARS for total in totals) - 1)]
        longest = longest_text([len(text) for text in _texts([*failures, *successes])])
        return {"means": self._means(), "cases": failures, "successes": successes, "longest": longest}

    def _means(self) -> dict[str, float]:
        row = self.row
        means = zip(row.goal.names, row.means(row.met).tolist(), strict=True) if row.answered.any() else ()
        return {name: round(mean, 3) for name, mean in means if name not in UNTOLD}

    def _record(self, place: int, prompt: str) -> dict[str, Json]:
        row, trial = self.row, self.row.trials[place]
        detail = trial.detail if isinstance(trial.detail, dict) else {}
        suggestions = detail.get("suggestions") or ""
        return {
            "fields": fields_of(row.cases[place]),
            "calls": [asdict(call) for call in calls_of(detail, prompt)],
            "output": detail.get("output", ""),
            "answer": detail.get("answer", ""),
            "metrics": {name: round(value, 3) for name, value in trial.metrics.items() if name not in UNTOLD},
            "feedback": trial.feedback if row.answered[place] else row.explain(place),
            "suggestions": suggestions if isinstance(suggestions, str) else " ".join(suggestions),
        }


def fields_of(case: DataCase) -> dict[str, str]:
    """Those that a model is shown, as text."""
    shown = {name: value for name, value in case.fields.items() if name not in BOOKKEEPING}
    return {
        name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in shown.items()
    }


def longest_text(lengths: Sequence[int]) -> int:
    """The length to which the longest texts must be cut for all to fit, so that short ones stay whole."""
    left = EVIDENCE_CHARS
    for done, length in enumerate(sorted(min(length, LONGEST_TEXT) for length in lengths)):
        if length > (share := left // (len(lengths) - done)):
            return max(share, SHORTEST_TEXT)
        left -= length
    return LONGEST_TEXT


def _length(value: Json) -> int:
    return sum(min(len(text), LONGEST_TEXT) for text in _texts(value))


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)

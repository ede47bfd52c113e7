"""One candidate's results on one list of cases, as far as it has met them."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.trial import OK, Trial
from coevolve.search.intervals import Array
from coevolve.tuning.cases import DataCase
from coevolve.tuning.correlation import correlation_parts
from coevolve.tuning.goal import CORRELATION, MISSING, Objectives
from coevolve.tuning.scorer import UNSCORED

Mask = NDArray[np.bool_]

# A judge may fail to rate this share of a candidate's answers. Each then counts as the candidate's worst.
UNSCORED_SHARE = 0.1


class Scores:
    """`values` has a row for each case and a column for each objective: the mean over the repeats.

    A case is `met` once all its repeats are, and `answered` if none of them failed. `causes` holds the status of each
    case that failed, and `trials` a trial of each case met, which is a failed one if there is any. `scored` is
    kept for the panel that last scored it.
    """

    def __init__(self, candidate: Candidate, cases: Sequence[DataCase], goal: Objectives) -> None:
        self.candidate, self.cases = candidate, cases
        self.values: Array = np.full((len(cases), len(goal.objectives)), np.nan)
        self.met: Mask = np.zeros(len(cases), bool)
        self.answered: Mask = np.zeros(len(cases), bool)
        self.causes: dict[int, str] = {}
        self.trials: dict[int, Trial] = {}
        self.goal = goal
        self.scored: Scored | None = None

    def enter(self, place: int, trials: Sequence[Trial]) -> None:
        self.met[place], self.trials[place] = True, trials[0]
        rows = [self.goal.read(trial) for trial in trials]
        for trial, row in zip(trials, rows, strict=True):
            if not trial.ok or None in row:
                self.causes[place], self.trials[place] = MISSING if trial.status == OK else trial.status, trial
                return
        self.answered[place] = True
        self.values[place] = rows[0] if len(rows) == 1 else np.array(rows).mean(axis=0)

    def failure(self, panel: Mask) -> str | None:
        """Why it has no score on these cases, going by those met so far."""
        causes = Counter(cause for place, cause in sorted(self.causes.items()) if panel[place])
        unscored, count = causes.pop(UNSCORED, 0), int(panel.sum())
        if causes:
            return causes.most_common(1)[0][0]
        return f"{int((self.answered & panel).sum())} of {count} judged" if unscored > UNSCORED_SHARE * count else None

    def table(self, panel: Mask) -> Array:
        """The rows of these cases, of which it answered some. Their means are its objectives."""
        table, answered = self.values[panel], self.answered[panel]
        if not self.goal.separable:
            column = self.goal.names.index(CORRELATION)
            human = np.array([self.trials[int(i)].metrics["human"] for i in np.flatnonzero(panel & self.answered)])
            table[answered, column] = correlation_parts(table[answered, column], human)
        if not answered.all():
            table[~answered] = self.goal.worst(table[answered])
        return table

    def means(self, panel: Mask) -> Array:
        """Summed exactly, so that equal results tie whichever cases they fall on."""
        return np.array([math.fsum(column) / len(column) for column in self.table(panel).T.tolist()])

    def explain(self, place: int) -> str:
        """What went wrong with a case that failed."""
        trial = self.trials[place]
        return (self.goal.lacking(trial) if trial.ok else trial.feedback) or trial.status


def last_line(text: str) -> str:
    """Of a traceback, that is the error itself."""
    return text.strip().rpartition("\n")[2][:300]

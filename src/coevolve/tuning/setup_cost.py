"""Whether a new configuration costs much more than one more case, as where the pipeline builds an index for it."""

from collections.abc import Sequence
from statistics import median

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.scores import Scores

# The median of three is not moved by one pause of the machine, or by one configuration that shares the start's index.
PROBES = 3
# Setting up is dear where it takes as long as this many cases, and a thousand configurations would take ten seconds.
CASES, SECONDS = 20, 0.01


async def setup_is_dear(others: Sequence[Candidate], runner: CaseRunner, start: Scores, context: Context) -> bool:
    """Has a few `others` meet one case each, one after another. Times are journalled, so a resume finds the same."""
    firsts: list[float] = []
    for other in others[:PROBES]:
        [row] = await runner.whole([other], start.cases[:1], context)
        firsts += [trial.seconds for trial in row.trials.values()]
    usual = median(trial.seconds for trial in start.trials.values())
    return len(firsts) == PROBES and median(firsts) - usual > max(CASES * usual, SECONDS)

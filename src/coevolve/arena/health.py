"""Signs that the contest between programs and evaluators is no contest: all pass, all fail, or they go in circles."""

from collections.abc import Sequence
from typing import NamedTuple

from coevolve.arena.programs.ladder import Ranked
from coevolve.arena.ring import Ring
from coevolve.core.context import Context

ENOUGH = 24  # Fewer programs than this can all fail by ordinary bad luck.
RETURNS = 3  # One former champion that leads again is a successor exposed. Three are a pattern.


class Pulse(NamedTuple):
    """How many programs have been ranked, how many passed every case, and how many were valid and passed any."""

    programs: int = 0
    perfect: int = 0
    viable: int = 0

    def after(self, ranked: Sequence[Ranked]) -> "Pulse":
        perfect = sum(each.mark.passed == 1 for each in ranked)
        viable = sum(each.mark.score is not None and each.mark.passed > 0 for each in ranked)
        return Pulse(self.programs + len(ranked), self.perfect + perfect, self.viable + viable)

    def warn(self, ring: Ring, context: Context, *, ended: bool) -> None:
        best, problem = ring.ladder.champion, ring.problem
        if best is None:
            return
        if not self.viable and (ended or self.programs >= ENOUGH):
            case = next(case for case in ring.panel.cases if not best.row[case.id].ok)
            context.warn(
                "all_failing",
                f"Every program so far has failed ({self.programs} tried), so selection has nothing to go on. The best "
                f"fails {case.complaint(problem.function, best.row[case.id])}. Check that the anchor and the function "
                "take the same arguments and that the limits are wide enough, or add easier cases.",
            )
        unbroken = self.perfect == self.programs and best.mark.passed == 1 and not ring.panel.hall
        if ended and unbroken and ring.goal.repairs and ring.evolving:
            context.warn(
                "all_passing",
                f"Every program passed every case ({self.programs} tried), so there was nothing to mend. Either the "
                "seed is right, or the cases miss its faults: give the seed evaluator other kinds of input, and check "
                "that the anchor does not share the program's code.",
            )
        if ring.chronicle.returns >= RETURNS and not ring.goal.timed and not problem.fresh_cases:
            context.warn(
                "cycling",
                f"A former champion has taken the lead again {ring.chronicle.returns} times, so the two tracks "
                "may be chasing each other in circles. Trust the yardstick rather than the panel's score, and raise "
                "search.elite_count to keep more evaluators on the panel.",
            )

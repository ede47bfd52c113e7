"""What a model is told when it is asked for a program, and the gate that its answer must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.arena.briefs import Fault
from coevolve.arena.cases import Case, smallest_first
from coevolve.arena.gates import remembered_gate
from coevolve.arena.goals import answered, best_known
from coevolve.arena.panel import Panel
from coevolve.arena.problem import PROGRAM, candidate_of
from coevolve.arena.programs.ladder import Ranked, failed_cases
from coevolve.arena.referee import NOT_LOADED, Referee
from coevolve.arena.ring import Ring
from coevolve.core.context import Context

SHOWN = 4
SLIPS = ("NameError", "ImportError", "ModuleNotFoundError", "UnboundLocalError")


@dataclass(frozen=True, slots=True)
class ProgramGate:
    """Runs the whole panel, so that the program's assessment need not. With `strict`, it must pass every case: where
    the goal is speed or score, anything less is a failure."""

    referee: Referee
    panel: Panel
    strict: bool

    async def __call__(self, source: str, context: Context) -> Fault | None:
        scope = f"{self.referee.scorer} {self.panel.id} {self.strict}"
        return await remembered_gate(scope, source, lambda: self._examine(source), context)

    async def _examine(self, source: str) -> Fault | None:
        cases = smallest_first(self.panel.cases)
        trials = await self.referee.rehearse(candidate_of(PROGRAM, source), cases)
        if trials[0].status == NOT_LOADED:
            return Fault(NOT_LOADED, f"It does not load: {trials[0].feedback}")
        failed = [(case, trial) for case, trial in zip(cases, trials, strict=True) if not trial.ok]
        if not self.strict and any(map(answered, trials)):
            failed = [(case, trial) for case, trial in failed if trial.feedback.startswith(SLIPS)]
        if not failed:
            return None
        lines = (case.complaint(self.referee.problem.function, trial) for case, trial in failed[:2])
        return Fault(failed[0][1].status, "\n".join(lines))


def weaknesses(ring: Ring, parent: Ranked) -> list[str]:
    """The cases that the parent fails, or else those where it is slowest or furthest from the best known."""
    function, cases, row = ring.problem.function, ring.panel.cases, parent.row
    if failed := failed_cases(cases, row):
        return [case.complaint(function, row[case.id]) for case in failed[:SHOWN]]
    if ring.problem.goal == "fast":
        seconds = {case: row[case.id].metrics.get("seconds", 0.0) for case in cases}
        return [f"{case.call(function)}: takes {1000 * seconds[case]:.2g} ms" for case in _most(cases, seconds)]
    if ring.problem.goal != "score":
        return []
    rows = ring.ladder.rows or {}
    shortfalls = dict(zip(cases, ring.goal.shortfalls(rows, cases)[parent.candidate.id], strict=True))
    return [
        f"{case.call(function)}: scores {row[case.id].metrics['score']:.6g}, "
        f"and the best known is {best_known(rows, case):.6g}"
        for case in _most(cases, shortfalls)
        if shortfalls[case]
    ]


def setback(ring: Ring, child: Ranked, parent: Ranked) -> str:
    """How a child did worse than its parent."""
    broken = [case for case in failed_cases(ring.panel.cases, child.row) if parent.row[case.id].ok]
    example = f" It broke {broken[0].complaint(ring.problem.function, child.row[broken[0].id])}" if broken else ""
    return f"An earlier rewrite of this program did no better. {child.mark.summary}{example}"


def _most(cases: Sequence[Case], measure: dict[Case, float]) -> list[Case]:
    return sorted(cases, key=lambda case: -measure[case])[: SHOWN - 1]

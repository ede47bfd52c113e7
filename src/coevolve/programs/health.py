"""Signs that programs and evaluators do not engage: all pass, all fail, or they go in circles."""

from collections.abc import Mapping, Sequence

from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import failed_cases
from coevolve.search.parts import Observer

ENOUGH = 24  # Fewer programs than this can all fail by ordinary bad luck.


class PassCounts(Observer):
    """How many `programs` have been scored, how many were `perfect` on their panel, and how many were `viable`: valid,
    and right on some case."""

    def __init__(self, assessor: ProgramAssessor) -> None:
        self._assessor = assessor
        self.programs = self.perfect = self.viable = 0

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        self.programs += len(children)
        self.perfect += sum(each.fitness.passed == 1 for each in children)
        self.viable += sum(each.fitness.valid and each.fitness.passed > 0 for each in children)
        if self.programs >= ENOUGH:
            self.warn_if_all_fail(assessment.population[0], context)
        return assessment

    def warn_if_all_fail(self, best: Scored, context: Context) -> None:
        if not self.viable and (failed := failed_cases(self._assessor.panel.cases, best.evaluation)):
            complaint = self._assessor.matrix.harness.complaint(failed[0], best.evaluation[failed[0].id])
            context.warn(
                "all_failing",
                f"Every program so far has failed ({self.programs} tried), so selection has nothing to go on. The best "
                f"fails {complaint}. Check that the anchor and the program take the same arguments and that the limits "
                "are wide enough, or add easier cases.",
            )

    def warn_if_all_pass(self, best: Scored, context: Context) -> None:
        if self.perfect == self.programs and best.fitness.passed == 1 and not self._assessor.panel.hall:
            context.warn(
                "all_passing",
                f"Every program passed every case ({self.programs} tried), so there was nothing to mend. Either the "
                "seed is right, or the cases miss its faults: give the seed evaluator other kinds of input, and check "
                "that the anchor does not share the program's code.",
            )

    def save(self) -> dict[str, Json]:
        return {"pass_counts": [self.programs, self.perfect, self.viable]}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self.programs, self.perfect, self.viable = state["pass_counts"]

    def forget(self) -> None:
        self.programs = self.perfect = self.viable = 0

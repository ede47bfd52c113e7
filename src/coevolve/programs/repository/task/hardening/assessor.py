"""An evaluator's fitness under goal `tests`: its mutation score, on the mutants that the project's suite lets live."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.errors import InputError
from coevolve.core.fitness import Fitness, Scored
from coevolve.core.identity import Json, content_id
from coevolve.core.trial import Meeting, Trial
from coevolve.programs.cases import Case, Suite
from coevolve.programs.evaluators.draws import draw_seed
from coevolve.programs.repository.task.evaluators import draw, listing
from coevolve.programs.repository.task.guest import GuestFailed
from coevolve.programs.repository.task.hardening.kills import KillMatrix
from coevolve.programs.repository.task.hardening.mutants import surviving
from coevolve.programs.repository.task.opening import Opening
from coevolve.programs.repository.task.threads import in_thread
from coevolve.search.parts import Assessor, Evaluations

NO_CASES = listing(())
MOST_CASES = 200


class MutationAssessor(Assessor):
    """An evaluation is a `Suite`, whose trial also lists the mutants that it kills. `survivors` are the panel: the
    numbers of the mutants that pass the project's suite."""

    def __init__(self, opening: Opening, matrix: KillMatrix) -> None:
        self.matrix, self._opening = matrix, opening
        self.survivors: list[int] = []

    @property
    def _panel(self) -> str:
        return content_id(self._opening.scorer, [self.matrix.mutants[each].source for each in self.survivors])

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        key = ["survivors", self._opening.scorer, content_id([each.source for each in self.matrix.mutants])]
        self.survivors = await context.remember(key, partial(in_thread, self._survivors))
        return await self.evaluate_each(seeds, context)

    async def evaluate(self, candidate: Candidate, context: Context) -> Suite | None:
        meeting = Meeting(candidate, "mutants")
        trials = await context.meet(self._panel, [[meeting]], self._play)
        return Suite(trials[meeting]) if trials else None

    def score(self, evaluations: Evaluations) -> list[Scored]:
        panel = self._panel
        return [Scored(each, self._fitness(suite, panel), evaluation=suite) for each, suite in evaluations.items()]

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        trials = history.recorded(self._panel, [Meeting(member, "mutants") for member in members])
        return self.score({member: Suite(trials[Meeting(member, "mutants")]) for member in members})

    def alive(self, members: Sequence[Scored]) -> list[int]:
        """The survivors that none of these evaluators kills."""
        dead = {number for each in members for number in killed(each.evaluation)}
        return [number for number in self.survivors if number not in dead]

    def save(self) -> dict[str, Json]:
        return {"survivors": self.survivors}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self.survivors = list(state["survivors"])

    def _survivors(self) -> Json:
        subject, mutants = self._opening.anchor.subject, self.matrix.mutants
        try:
            alive = surviving(subject.project, subject.target, mutants, left_out=subject.survey.set_aside)
        except GuestFailed as error:
            raise InputError(f"The tests cannot be run on mutants: {error} Name fewer.", key=["tests"]) from None
        return [mutants.index(each) for each in alive]

    async def _play(self, meetings: Sequence[Meeting], context: Context) -> list[Trial]:
        setup, source = self._opening.setup, meetings[0].candidate.text
        suite = Suite.of([])
        if source != NO_CASES:
            seed = draw_seed(setup.settings.seed, 0)
            suite = await draw(source, seed, self._opening.anchor, setup.sandbox, most=MOST_CASES)
        if not suite.trial.ok:
            return [suite.trial]
        kills = await self.matrix.kills(self.survivors, suite.cases)
        dead = sorted({number for each in kills.values() for number in each})
        return [replace(suite.trial, metrics={"killed": len(dead)}, detail={**suite.trial.detail, "killed": dead})]

    def _fitness(self, suite: Suite, panel: str) -> Fitness:
        if not suite.trial.ok:
            return Fitness(panel, None, status=suite.trial.status, summary=suite.trial.feedback)
        dead, cases = killed(suite), suite.cases
        return Fitness(
            panel,
            len(dead) / max(1, len(self.survivors)),
            {"killed": len(dead) / max(1, len(self.survivors))},
            ties=(-len(cases), -_length(cases)),
            case_scores=[float(number in dead) for number in self.survivors],
            summary=f"Its {len(cases)} cases kill {len(dead)} of the {len(self.survivors)} mutants that the project's "
            "tests let live.",
        )


def killed(suite: Suite) -> Sequence[int]:
    return list(suite.trial.detail["killed"]) if suite.trial.ok else []


def _length(cases: Sequence[Case]) -> int:
    return sum(len(case.args) for case in cases)

"""Goal `tests` as a job for the engine: one track of evaluators, and a pytest file as its result."""

from collections.abc import Sequence
from functools import partial

from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.fitness import Objective
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import Json, stream
from coevolve.core.usage import Usage
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.programs.cases import Case, distinct
from coevolve.programs.problem import EVALUATOR, candidate_of
from coevolve.programs.repository.task.guest import GuestFailed
from coevolve.programs.repository.task.hardening.assessor import NO_CASES, MutationAssessor
from coevolve.programs.repository.task.hardening.kills import KillMatrix
from coevolve.programs.repository.task.hardening.mutants import mutants_of
from coevolve.programs.repository.task.hardening.operators import MutantSearch, MutantWriter
from coevolve.programs.repository.task.hardening.writing import NAME, Written, written
from coevolve.programs.repository.task.opening import Opening
from coevolve.search.archives import Elitist
from coevolve.search.parts import Operator
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.track import Track

SURVIVORS_TOLD = 5


class HardeningJob:
    """Fits `Job`. The start is an evaluator with no cases, which stands for the project's own suite."""

    lead = EVALUATOR

    def __init__(self, opening: Opening, most_mutants: int) -> None:
        setup, slots = opening.setup, opening.setup.evaluators
        self._opening, self._target = opening, opening.anchor.subject.target
        self._mutants = mutants_of(self._target, stream(0, "mutants"), most_mutants)
        if not self._mutants:
            raise InputError(f"{self._target.name} has no code to mutate. Choose another target.", key=["target"])
        self._assessor = MutationAssessor(
            opening, KillMatrix(opening.anchor, self._mutants, setup.settings.concurrency)
        )
        self._start = candidate_of(EVALUATOR, NO_CASES)
        operators: list[Operator] = [MutantSearch(self._assessor, opening.cases)] * bool(slots.builtin)
        if slots.model:
            author, models = setup.author(EVALUATOR), setup.roles.chat(EVALUATOR)
            operators.append(MutantWriter(author, models, opening.statement, self._assessor, slots.model))
        self._track = Track(
            TrackInfo(
                name=EVALUATOR,
                objectives=(Objective("killed"),),
                syntax="python",
                measure="share of surviving mutants killed",
                idle="it has no operators" if slots.frozen else None,
            ),
            seeds=[self._start],
            operators=operators,
            assessor=self._assessor,
            population=Population(Elitist(slots.population)),
            selection=Selection.of(setup.settings),
        )
        self.tracks = (self._track,)

    def fingerprint(self) -> Fingerprint:
        shared = self._opening.fingerprint
        return Fingerprint(fixed={**shared.fixed, "mutants": str(len(self._mutants))}, scoring=shared.scoring)

    def estimate(self) -> Estimate:
        proposals = sum(operator.count() for operator in self._track.operators)
        generation = self._track.estimate() + Usage(trials=proposals)
        return Estimate(seeds=Usage(trials=1), generation=generation, proposals=proposals, verdict=Usage())

    def reached(self, target: float) -> bool:
        best = self._track.population.best
        return bool(best and (best.fitness.score or 0.0) >= target)

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        self._opening.warn(context)
        return [*self._opening.seen(), f"Mutants to put to the project's tests: {len(self._mutants)}."]

    async def conclude(self, context: Context) -> Conclusion:
        self._opening.warn(context)
        members, survivors = self._track.population.members, self._assessor.survivors
        cases = distinct(case for each in members for case in each.evaluation.cases)
        key = ["test file", self._opening.scorer, survivors, [case.id for case in cases]]
        try:
            result = Written(*await context.remember(key, partial(self._written, cases)))
            verdict = self._verdict(result)
        except GuestFailed as error:
            result = Written("", 0, survivors)
            verdict = Verdict(kind="unverified", reason=f"pytest could not run the new tests: {error}")
        rows = [[self._place(number), self._mutants[number].describe(self._target)] for number in result.alive]
        note = "No input was found that tells these from the original. Some may be equivalent to it."
        table = Table(title="Mutants that still survive", columns=("Place", "Change"), rows=rows, note=note)
        files = {NAME: result.text} if result.tests else {}
        if rows:
            files["survivors.txt"] = "".join(f"{place}: {change}\n" for place, change in rows)
        return Conclusion(
            verdict=verdict,
            best=members[0].candidate.id,
            start=self._start.id,
            objectives={"killed": 1 - len(result.alive) / len(survivors) if survivors else 0.0},
            files=files,
            tables=[*[table] * bool(rows), *self._opening.tables({}), *self._model_tables()],
            facts=self._opening.facts(),
        )

    async def _written(self, cases: Sequence[Case]) -> Json:
        return await written(self._assessor.matrix, self._assessor.survivors, cases)

    def _verdict(self, result: Written) -> Verdict:
        """A count, with no interval: pytest has run the file on the original, and on each mutant."""
        total, survivors, alive = len(self._mutants), len(self._assessor.survivors), len(result.alive)
        reason = f"Of {total} mutants, the project's tests let {survivors} live."
        if alive < survivors:
            tests = (
                f"{result.tests} new tests pass on the original, and kill"
                if result.tests > 1
                else "One new test passes on the original, and kills"
            )
            reason += f" {tests} {survivors - alive} of those. They were evolved against these mutants."
        elif survivors:
            reason += " No input was found that tells one of them from the original."
        untried = [
            f"Alive, perhaps equivalent: {self._place(number)}, {self._mutants[number].describe(self._target)}"
            for number in result.alive[:SURVIVORS_TOLD]
        ]
        return Verdict(
            kind="improved" if alive < survivors else "no_gain_shown",
            reason=reason,
            measure="mutants killed",
            before=total - survivors,
            after=total - alive,
            untried=(*untried, *[f"And {alive - SURVIVORS_TOLD} more, in survivors.txt."] * (alive > SURVIVORS_TOLD)),
        )

    def _place(self, number: int) -> str:
        return f"{self._target.path}:{self._mutants[number].line(self._target)}"

    def _model_tables(self) -> list[Table]:
        writers = [operator for operator in self._track.operators if isinstance(operator, MutantWriter)]
        return [writer.table("Models of the evaluator track") for writer in writers]

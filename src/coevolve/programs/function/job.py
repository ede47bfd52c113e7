"""A task of one Python function as a job for the engine: its three tracks, and its conclusion."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, CounterExample, Table, Verdict
from coevolve.core.context import Context
from coevolve.core.fitness import Scored
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.mutators.code.differences import distance
from coevolve.programs.cases import Case
from coevolve.programs.coevolution import Coevolution
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.function.audit.correctness import CorrectnessRule
from coevolve.programs.function.audit.measuring import Measurer
from coevolve.programs.function.audit.rule import Rule
from coevolve.programs.function.audit.run import Audit, Finding
from coevolve.programs.function.audit.sampling import Sampler
from coevolve.programs.function.audit.scores import ScoreRule
from coevolve.programs.function.audit.speed import SpeedRule
from coevolve.programs.function.checking import check
from coevolve.programs.function.editing import FunctionEditor
from coevolve.programs.function.export import best_files
from coevolve.programs.function.input_space import FunctionInputs
from coevolve.programs.function.tables import champions_table, disputes_table, opponents_table
from coevolve.programs.goals import Goal
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.problem import PROGRAM
from coevolve.programs.statement import Statement
from coevolve.programs.tracks import Setup, model_tables
from coevolve.programs.validation_set import CaseSampler

FAILURES_SHOWN = 3


class ProgramJob:
    """Fits `Job`. `opponents` name the opponents' files, by id."""

    lead = PROGRAM

    def __init__(
        self,
        setup: Setup,
        statement: Statement,
        inputs: FunctionInputs,
        matrix: TrialMatrix,
        draws: Draws,
        *,
        fingerprint: Fingerprint,
        opponents: Mapping[str, str],
    ) -> None:
        self._inputs, self._harness, self._problem = inputs, inputs.harness, inputs.harness.problem
        self._fingerprint, self._opponents = fingerprint, opponents
        self._search = Coevolution(
            setup,
            statement,
            matrix,
            draws,
            editor=partial(FunctionEditor, inputs.mutator, setup.settings, setup.programs.builtin),
            change=partial(_tokens_changed, self._problem.start),
        )
        self._rule = _rule(self._problem.goal, self._search.sizes.audit)
        self.tracks = self._search.tracks

    def fingerprint(self) -> Fingerprint:
        return self._fingerprint

    def estimate(self) -> Estimate:
        return self._search.estimate(2 * self._search.sizes.audit + self._rule.trials if self._inputs.anchored else 0)

    def reached(self, target: float) -> bool:
        return self._search.reached(target)

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        self._search.draws.warn(context)
        self._search.setup.warn_of_isolation(context)
        return await check(self._inputs, context)

    async def conclude(self, context: Context) -> Conclusion:
        search, start = self._search, self._problem.start
        search.warn_at_end(context)
        known = [
            self._counter_example(each.case, each.got, each.program, each.generation, each.evaluator)
            for each in search.panel.hall
        ]
        best = search.programs.population.best
        if best is None or not best.fitness.valid:
            reason = f"No program was valid. {f'The nearest: {best.summary}' if best else 'None was written.'}"
            return Conclusion(
                verdict=Verdict(kind="no_gain_shown", reason=reason),
                best=None,
                start=start.id if start else None,
                counter_examples=known,
                tables=model_tables(search.prompts, search.programs, search.evaluators),
                facts=self._facts(),
            )
        finding = await self._audit(best, context)
        hall = {entry.case.args for entry in search.panel.hall}
        found = [
            self._counter_example(pair.case, pair.after.feedback, best.candidate.id, context.generation)
            for pair in finding.failures[:FAILURES_SHOWN]
            if pair.case.args not in hall
        ]
        if finding.keep_start and start:
            [best] = search.scoring.score({start: search.scoring.rows[start.id]})
        return Conclusion(
            verdict=finding.verdict,
            best=best.candidate.id,
            start=start.id if start else None,
            objectives=dict(best.fitness.objectives),
            files=self._files(best, finding),
            counter_examples=[*known, *found],
            tables=await self._tables(best.candidate, context),
            facts=self._facts(),
        )

    async def _audit(self, best: Scored, context: Context) -> Finding:
        search, goal, panel = self._search, self._problem.goal, self._search.panel
        measured = [*panel.cases, *await search.validation.load(context)]
        at_hand = [*measured, *search.evolved_cases, *self._inputs.home]
        sampler = Sampler(
            sampler=CaseSampler(search.draws, "audit", frozenset(case.args for case in at_hand)),
            goal=goal,
            panel=panel,
            row=best.evaluation,
            evaluator=self._problem.evaluator,
            evolved=[context.history.candidate(evaluator) for evaluator in panel.suites],
            used=partial(search.used, history=context.history),
        )
        audit = Audit(
            goal=goal,
            rule=self._rule,
            measurer=Measurer(self._harness, search.matrix, best.candidate, context),
            sampler=sampler,
            mutator=self._inputs.mutator,
            known=measured if goal.scored else at_hand,
            size=search.sizes.audit,
        )
        return await audit.run()

    def _counter_example(
        self, case: Case, got: str, program: str, generation: int, evaluator: str | None = None
    ) -> CounterExample:
        call, expected = self._harness.show(case), case.wanted()
        return CounterExample(
            call=call, expected=expected, got=got, program=program, generation=generation, evaluator=evaluator
        )

    def _files(self, best: Scored, finding: Finding) -> dict[str, str]:
        panel = self._search.panel
        broke = [*(entry.case for entry in panel.hall), *(pair.case for pair in finding.failures[:FAILURES_SHOWN])]
        groups = {
            "inputs_that_broke_a_champion": broke,
            "the_seed_cases": panel.home,
            "the_evolved_cases": next(iter(panel.suites.values()), ()),
        }
        files = best_files(self._harness.anchor, best.candidate.text, groups, best.evaluation)
        return files | {"prompt.txt": self._search.prompts.best.text}

    async def _tables(self, best: Candidate, context: Context) -> list[Table]:
        search, harness = self._search, self._harness
        disputes = await disputes_table(search, harness, best)
        if disputes:
            context.warn(
                "disputed",
                "An evaluator's check rejects an output of the best program that the anchor accepts. The anchor may "
                "have a loophole: see the witness under Disputed in the report.",
            )
        tables = [await champions_table(search, harness, context.history), disputes]
        if opponents := self._problem.opponents:
            cases = search.evolved_cases
            rows = {each.id: search.matrix.recall(each, cases, context.history) for each in (best, *opponents)}
            if cases := [case for case in cases if all(case.id in row for row in rows.values())]:
                tables.append(opponents_table(harness, rows, cases, self._opponents))
        return [*filter(None, tables), *model_tables(search.prompts, search.programs, search.evaluators)]

    def _facts(self) -> dict[str, str]:
        anchor, panel = self._harness.anchor, self._search.panel
        isolation = anchor.sandbox.isolation
        judge = "the seed program" if anchor.seed_is_reference else anchor.name if anchor.decides else "the examples"
        return {
            "Goal": f"{self._problem.goal.name}, judged by {judge}",
            "Panel": f"{len(panel.cases)} cases: {len(panel.home)} of the task's own, {len(panel.hall)} in the hall of "
            f"fame, and those of {len(panel.suites)} evolved evaluators",
            "Isolation": f"{isolation.level}. {isolation.description}",
        }


def _rule(goal: Goal, size: int) -> Rule:
    if goal.timed:
        return SpeedRule(size)
    return ScoreRule() if goal.scored else CorrectnessRule()


@lru_cache(maxsize=1024)
def _tokens_changed(start: Candidate | None, program: Candidate) -> int:
    text = program.normalised or ""
    return len(text) if start is None else distance(start.normalised or "", text)

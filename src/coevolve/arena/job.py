"""A program task as a job for the engine: three tracks on one ring, and the conclusion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from coevolve.arena.agreement import Agreement
from coevolve.arena.anchor import Anchor
from coevolve.arena.audit.correctness import CorrectnessRule
from coevolve.arena.audit.measuring import Measurer
from coevolve.arena.audit.rule import Rule
from coevolve.arena.audit.run import Audit, Finding
from coevolve.arena.audit.sampling import Sampler
from coevolve.arena.audit.scores import ScoreRule
from coevolve.arena.audit.speed import SpeedRule
from coevolve.arena.briefs import Statement
from coevolve.arena.cases import Case, distinct
from coevolve.arena.checking import check
from coevolve.arena.evaluators.breeding import VARIANTS
from coevolve.arena.evaluators.registry import Registry
from coevolve.arena.evaluators.track import EvaluatorTrack
from coevolve.arena.evidence import champions_table, disputes_table, opponents_table
from coevolve.arena.export import best_files
from coevolve.arena.fresh import Well, Yardstick
from coevolve.arena.goals import Correct, Fast, Goal, SampleSizes, Score
from coevolve.arena.problem import PROGRAM, Slots
from coevolve.arena.programs.ladder import Ranked, rank
from coevolve.arena.programs.track import ProgramTrack
from coevolve.arena.ring import Ring
from coevolve.arena.writers.cast import Cast
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, CounterExample, Table, Verdict
from coevolve.core.context import Context, History
from coevolve.core.job import Estimate, Fingerprint
from coevolve.core.settings import Settings
from coevolve.core.track import Track
from coevolve.core.trial import Meeting
from coevolve.core.usage import Budget, Usage

SIEGE = 5  # Generations that a champion must stand against evolving evaluators before a target counts as reached.
FAILURES_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Lineup:
    """Who proposes. `names` are the opponents' files, by id."""

    statement: Statement
    cast: Cast
    programs: Slots
    evaluators: Slots
    names: Mapping[str, str]


class ProgramJob:
    lead = PROGRAM

    def __init__(
        self, registry: Registry, lineup: Lineup, settings: Settings, budget: Budget, fingerprint: Fingerprint
    ) -> None:
        self.problem, self.lineup, self._fingerprint = registry.problem, lineup, fingerprint
        self.ring = ring = Ring(registry, _goal(registry.referee.anchor), settings, lineup.programs)
        sizes = ring.goal.sample_sizes
        if budget.trials is not None:
            # Under a cap on trials, the audit takes about a tenth of it.
            affordable = budget.trials // 20 // settings.repeats
            sizes = SampleSizes(max(12, min(sizes.audit, affordable)), max(6, min(sizes.yardstick, affordable // 4)))
        self.audit_size, self.rule = sizes.audit, _rule(ring.goal, sizes.audit)
        self.yardstick = Yardstick(registry, ring.goal, sizes.yardstick)
        cast, statement = lineup.cast, lineup.statement
        self.programs = ProgramTrack(ring, lineup.programs, statement, cast.programs, cast.prompts, self.yardstick)
        self.evaluators = EvaluatorTrack(ring, lineup.evaluators, statement, cast.evaluators)

    @property
    def tracks(self) -> Sequence[Track]:
        return self.lineup.cast.prompts, self.programs, self.evaluators

    def fingerprint(self) -> Fingerprint:
        return self._fingerprint

    def estimate(self) -> Estimate:
        problem, cast, settings = self.problem, self.lineup.cast, self.ring.settings
        programs, evaluators = self.lineup.programs, self.lineup.evaluators
        home, proposals = len(self.ring.registry.scout.home), programs.model + programs.builtin
        evolved = 0 if evaluators.frozen else max(1, settings.elite_count) * problem.max_cases
        targets = 1 + len(problem.opponents) + (3 if self.ring.goal.scored else 0)
        # About half of the variants are valid, and half of the evolved cases are new in each generation.
        trials = proposals * (home + evolved) + programs.population * (evolved // 2 + home * problem.fresh_cases)
        trials += targets * (evaluators.builtin * VARIANTS[problem.goal] // 2 + evaluators.model * problem.max_cases)
        generation = Usage(trials=trials * settings.repeats) + cast.prompts.estimate()
        for writer, slots in ((cast.programs, programs), (cast.evaluators, evaluators)):
            generation += writer.estimate() * slots.model if writer else Usage()
        seeds = home * (len(problem.programs) + len(problem.opponents)) + 2 * self.yardstick.size
        verdict = 2 * self.audit_size + self.rule.trials if self.ring.referee.anchor.decides else 0
        return Estimate(
            seeds=Usage(trials=2 + seeds * settings.repeats),
            generation=generation,
            proposals=proposals + evaluators.model + evaluators.builtin,
            verdict=Usage(trials=verdict * settings.repeats),
        )

    def reached(self, target: float) -> bool:
        """A seed passes its own tests, so where being right is the goal, the evaluators must have had their turn."""
        best = self.ring.ladder.champion
        if best is None or best.mark.score is None:
            return False
        if self.ring.goal.scored:
            home = self.ring.panel.home
            return sum(best.row[case.id].metrics["score"] for case in home) / len(home) >= target
        tested = self.ring.goal.timed or self.lineup.evaluators.frozen or self.ring.chronicle.stood > SIEGE
        return tested and best.mark.objectives[self.ring.goal.objectives[0]] >= target

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        return await check(self.ring, context)

    async def conclude(self, context: Context) -> Conclusion:
        ring, problem = self.ring, self.problem
        self.programs.pulse.warn(ring, context, ended=True)
        start = problem.start.id if problem.start else None
        best = ring.ladder.champion
        if best is None or best.mark.score is None:
            reason = f"No program was valid. {f'The nearest: {best.mark.summary}' if best else 'None was written.'}"
            verdict, exhibits = Verdict(kind="no_gain_shown", reason=reason), self._counter_examples()
            tables = self.lineup.cast.tables()
            return Conclusion(
                verdict=verdict, best=None, start=start, counter_examples=exhibits, tables=tables, facts=self._facts()
            )
        finding = await self._audit(best, context)
        hall = {exhibit.case.args for exhibit in ring.panel.hall}
        found = [
            _counter_example(problem.function, pair.case, pair.after.feedback, best.candidate.id, context.generation)
            for pair in finding.failures[:FAILURES_SHOWN]
            if pair.case.args not in hall
        ]
        if finding.keep_start:
            [best] = rank(problem, ring.goal, ring.panel, problem.programs[:1], ring.ladder.rows or {})
        return Conclusion(
            verdict=finding.verdict,
            best=best.candidate.id,
            start=start,
            objectives=dict(best.mark.objectives),
            files=self._files(best, finding),
            counter_examples=[*found, *self._counter_examples()],
            tables=await self._tables(best.candidate, context),
            facts=self._facts(),
        )

    async def _audit(self, best: Ranked, context: Context) -> Finding:
        ring, panel, scout = self.ring, self.ring.panel, self.ring.registry.scout
        measured = [*panel.cases, *await self.yardstick.load(context)]
        at_hand = [*measured, *self._evolved(), *scout.home]
        sampler = Sampler(
            well=Well(ring.registry, "audit", frozenset(case.args for case in at_hand)),
            goal=ring.goal,
            panel=panel,
            row=best.row,
            evaluator=self.problem.evaluator,
            evolved=[context.history.candidate(name) for name in panel.suites],
            used=partial(self._used, best.candidate, context.history),
        )
        audit = Audit(
            goal=ring.goal,
            rule=self.rule,
            measurer=Measurer(ring.referee, best.candidate, context),
            sampler=sampler,
            scout=scout,
            known=measured if ring.goal.scored else at_hand,
            size=self.audit_size,
        )
        return await audit.run()

    def _used(self, champion: Candidate, history: History, cases: Sequence[Case]) -> set[str]:
        """The start has met every panel, so a case that neither it nor a champion has met was on none."""
        champions = (history.candidate(reign.program) for reign in self.ring.chronicle.reigns)
        witnesses = {champion, *self.problem.programs[:1], *champions}
        meetings = [Meeting(program, case.id) for program in witnesses for case in cases]
        return {meeting.opponent for meeting in history.recorded(self.ring.referee.scorer, meetings)}

    def _evolved(self) -> list[Case]:
        return distinct(case for suite in self.evaluators.members.values() for case in suite.cases)

    def _counter_examples(self) -> list[CounterExample]:
        return [
            _counter_example(self.problem.function, each.case, each.got, each.program, each.generation, each.evaluator)
            for each in self.ring.panel.hall
        ]

    def _files(self, best: Ranked, finding: Finding) -> dict[str, str]:
        panel = self.ring.panel
        broke = [*(exhibit.case for exhibit in panel.hall), *(pair.case for pair in finding.failures[:FAILURES_SHOWN])]
        groups = {
            "inputs_that_broke_a_champion": broke,
            "the_seed_cases": panel.home,
            "the_evolved_cases": next(iter(panel.suites.values()), ()),
        }
        files = best_files(self.ring.referee.anchor, best.candidate.text, groups, best.row)
        return files | {"prompt.txt": self.lineup.cast.prompts.best.text}

    async def _tables(self, best: Candidate, context: Context) -> list[Table]:
        ring = self.ring
        disputes = await disputes_table(ring, best, self.evaluators.members)
        if disputes:
            context.warn(
                "disputed",
                "An evaluator's check rejects an output of the best program that the anchor accepts. The anchor may "
                "have a loophole: see the witness under Disputed in the report.",
            )
        tables = [await champions_table(ring, context.history), disputes]
        if opponents := self.problem.opponents:
            cases = self._evolved()
            rows = {each.id: ring.referee.recall(each, cases, context.history) for each in (best, *opponents)}
            if cases := [case for case in cases if all(case.id in row for row in rows.values())]:
                tables.append(opponents_table(ring, rows, cases, self.lineup.names))
        return [*(table for table in tables if table), *self.lineup.cast.tables()]

    def _facts(self) -> dict[str, str]:
        anchor, panel = self.ring.referee.anchor, self.ring.panel
        isolation = anchor.sandbox.isolation
        judge = "the seed program" if anchor.seed_is_reference else anchor.name if anchor.decides else "the examples"
        return {
            "Goal": f"{self.problem.goal}, judged by {judge}",
            "Panel": f"{len(panel.cases)} cases: {len(panel.home)} of the task's own, {len(panel.hall)} in the hall of "
            f"fame, and those of {len(panel.suites)} evolved evaluators",
            "Isolation": f"{isolation.level}. {isolation.description}",
        }


def _goal(anchor: Anchor) -> Goal:
    problem = anchor.problem
    if problem.goal == "score":
        return Score(problem.start.id if problem.start else None)
    if problem.goal == "fast":
        return Fast()
    return Correct() if anchor.decides else Agreement()


def _rule(goal: Goal, size: int) -> Rule:
    if goal.timed:
        return SpeedRule(size)
    return ScoreRule() if goal.scored else CorrectnessRule()


def _counter_example(
    function: str, case: Case, got: str, program: str, generation: int, evaluator: str | None = None
) -> CounterExample:
    return CounterExample(
        call=case.call(function),
        expected=case.wanted(),
        got=got,
        program=program,
        generation=generation,
        evaluator=evaluator,
    )

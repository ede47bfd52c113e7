"""An evaluator's fitness: what its cases expose in the best programs, under competitive fitness sharing."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import log2

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Fitness, Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json, content_id
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Case, Rows, Suite, distinct
from coevolve.programs.evaluators.coverage import worth
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.goals import Goal
from coevolve.programs.harness import Tracer, Traits
from coevolve.programs.options import Slots
from coevolve.search.parts import Assessor, Evaluations
from coevolve.search.population import Population
from coevolve.search.selection import diverse
from coevolve.search.track import Track

AXES = (Descriptor("cases", (2, 4, 8, 16, 32)), Descriptor("coverage", (0.5, 0.7, 0.85, 0.95, 1.0)))
# Besides the champion, evaluators try to break this many programs unlike it, each for this much of the credit.
RIVALS, RIVAL_WEIGHT = 2, 0.2
# Small enough that exposing the champion, however widely shared, counts for more than any traits.
TRAITS_SHARE = 0.01
# Of the score, for each doubling of the cases' length.
CHARGE = 0.0005


@dataclass(frozen=True, kw_only=True)
class Exposure:
    """How the targets did on all the evaluators' `cases`. `weights` are the targets', by id, with the champion first.

    `traits` cover `home`, and the cases of every evolved evaluator.
    """

    goal: Goal
    weights: Mapping[str, float]
    rows: Rows
    cases: Sequence[Case]
    home: Sequence[Case]
    traits: Mapping[str, Traits]
    rewards_traits: bool

    def score(self, suites: Mapping[Candidate, Suite]) -> list[Scored]:
        """The credit for exposing a target is shared among all that expose it."""
        panel = content_id(list(self.weights), sorted(evaluator.id for evaluator in suites))
        shortfalls = {
            program: dict(zip(self.cases, gaps, strict=True))
            for program, gaps in self.goal.shortfalls(self.rows, self.cases).items()
        }
        exposed = {
            evaluator: {t: self.goal.exposure([shortfalls[t][case] for case in suite.cases]) for t in self.weights}
            for evaluator, suite in suites.items()
            if suite.cases and not self._rejects_everything(suite)
        }
        columns = {target: [found[target] for found in exposed.values()] for target in self.weights}
        sharers = {target: sum(column) / max(column) if any(column) else 1.0 for target, column in columns.items()}
        scored = []
        for evaluator, suite in suites.items():
            if evaluator in exposed:
                fitness = self._fitness(suite, panel, exposed[evaluator], sharers)
                scored.append(Scored(evaluator, fitness, (len(suite.cases), self._coverage(suite.cases)), suite))
            else:
                scored.append(Scored(evaluator, _failure(suite, panel), (0, 0.0), suite))
        return scored

    def _rejects_everything(self, suite: Suite) -> bool:
        """With no anchor to hold a check to, one that no program ever passes is taken to be wrong."""
        checked = [row[case.id] for row in self.rows.values() for case in suite.cases if case.check]
        return any(trial.status == "wrong" for trial in checked) and not any(trial.ok for trial in checked)

    def _fitness(self, suite: Suite, panel: str, exposed: Mapping[str, float], sharers: Mapping[str, float]) -> Fitness:
        total = sum(self.weights.values()) or 1.0
        alone = sum(weight * exposed[target] for target, weight in self.weights.items()) / total
        shared = sum(weight * exposed[target] / sharers[target] for target, weight in self.weights.items()) / total
        novelty, length = self._novelty(suite.cases), sum(len(case.args) for case in suite.cases)
        return Fitness(
            panel,
            (shared + TRAITS_SHARE * novelty) * (1 - CHARGE * log2(length)),
            {"exposure": alone, "novelty": novelty},
            ties=(-length,),
            case_scores=list(exposed.values()),
            summary=f"Its {len(suite.cases)} cases expose {sum(map(bool, exposed.values()))} of the {len(exposed)} "
            f"best programs, with a mean shortfall of {alone:.3g}, where 1 is a wrong answer.",
        )

    def _novelty(self, cases: Sequence[Case]) -> float:
        """The share of the traits' worth that these cases add to the user's own."""
        if not self.rewards_traits:
            return 0.0
        own = [self.traits[case.id] for case in self.home]
        added = [self.traits[case.id] for case in cases if case not in self.home and case.id in self.traits]
        return 1 - worth(own) / (worth([*own, *added]) or 1)

    def _coverage(self, cases: Sequence[Case]) -> float:
        reached = frozenset().union(*(traits.lines for traits in self.traits.values()))
        own = frozenset().union(*(self.traits[case.id].lines for case in cases if case.id in self.traits))
        return len(own) / len(reached) if reached else 0.0


class EvaluatorAssessor(Assessor):
    """An evaluator's evaluation is its suite of cases. It reads the `programs`, and never changes them.

    `exposure` is that of the latest generation, or None where the budget could not cover it.
    """

    def __init__(self, draws: Draws, programs: Track, scoring: ProgramAssessor, slots: Slots) -> None:
        self.exposure: Exposure | None = None
        self._draws, self._problem, self._programs, self._scoring = draws, draws.problem, programs, scoring
        self._slots = slots
        self._tracers: dict[tuple[Candidate | None, bool], Tracer] = {}
        self._kept: dict[str, Json] = {}

    @property
    def targets(self) -> list[Scored]:
        """The programs that evaluators try to break: the champion and its rivals."""
        members = self._programs.population.members
        return [members[0], *diverse(members, members[0], RIVALS)] if members else []

    @property
    def tracer(self) -> Tracer:
        """One for each champion, so that what it has learnt of cases is kept while that champion lasts. Only a
        champion with no known fault is worth probing."""
        best = self._programs.population.best
        probing = bool(best and best.fitness.passed == 1 and self._slots.builtin and not self._problem.goal.scored)
        key = (best.candidate if best else None, probing)
        if key not in self._tracers:
            self._tracers = {key: self._draws.inputs.tracer(key[0], probing=probing)}
        return self._tracers[key]

    async def evaluate(self, candidate: Candidate, context: Context) -> Suite | None:
        return await self._draws.suite(candidate, context)

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        suites = await self.evaluate_each([self._problem.evaluator, *seeds], context)
        self.exposure = await self._expose(suites, context)
        return suites

    async def evaluate_children(
        self, attempts: Sequence[Attempt], population: Population, context: Context
    ) -> Evaluations:
        """The targets meet the cases of members and children in one go, which saves a process for each evaluator."""
        members = {each.candidate: each.evaluation for each in population.members}
        proposed = [self._problem.evaluator, *(each.candidate for each in attempts if each.candidate)]
        children = await self.evaluate_each((each for each in proposed if each not in members), context)
        exposure = await self._expose({**members, **children}, context)
        self.exposure = exposure or await self._expose(members, context)
        return children if exposure else {}

    def score(self, evaluations: Evaluations) -> list[Scored]:
        if self.exposure is None:
            return []
        met = set(self.exposure.cases)
        return self.exposure.score({each: suite for each, suite in evaluations.items() if met.issuperset(suite.cases)})

    def gain(self, child: Scored, parent: Scored | None) -> float:
        return _strength(child) - (_strength(parent) if parent else 0.0)

    def progress(self, before: Population, after: Population) -> Assessment:
        old, new = (max(map(_strength, each.members), default=0.0) for each in (before, after))
        return Assessment(gain=new - old)

    def keep(self, survivors: Sequence[Scored]) -> Sequence[Scored]:
        """Their scores are saved, since they were shared with evaluators that are gone."""
        self._kept = {each.candidate.id: [asdict(each.fitness), each.descriptors] for each in survivors}
        return survivors

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        scored = []
        for member in members:
            fields, descriptors = self._kept[member.id]
            fitness = replace(Fitness(**fields), ties=tuple(fields["ties"]))
            scored.append(Scored(member, fitness, tuple(descriptors), self._draws.recall(member, history)))
        return scored

    def save(self) -> dict[str, Json]:
        return {"scores": self._kept}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._kept, self.exposure = state["scores"], None

    async def _expose(self, suites: Mapping[Candidate, Suite], context: Context) -> Exposure | None:
        problem, goal = self._problem, self._problem.goal
        best = [each.candidate for each in self.targets]
        weights = {each.id: RIVAL_WEIGHT if rank else 1.0 for rank, each in enumerate(best)}
        weights |= {each.id: 1.0 for each in problem.opponents}
        programs = list(dict.fromkeys([*best, *problem.opponents, *problem.baselines]))
        cases = distinct(case for suite in suites.values() for case in suite.cases)
        earlier = self.exposure.rows if self.exposure else {}
        # A row that holds the means of several scorings is not what a resumed run would read here.
        once = {name: row for name, row in self._scoring.rows.items() if self._scoring.noise.count(name) == 1}
        known = {each.id: {**earlier.get(each.id, {}), **once.get(each.id, {})} for each in programs}
        rows = await self._scoring.matrix.rows(programs, cases, context, known=known)
        if not suites or len(rows) < len(programs):
            return None
        # Instances to score are dear to trace, and one of them runs much the same lines as the next.
        most = 1 if goal.scored else problem.max_cases
        evolved = [case for each, suite in suites.items() if each != problem.evaluator for case in suite.cases[:most]]
        tracer, frozen = self.tracer, self._slots.frozen
        return Exposure(
            goal=goal,
            weights=weights,
            rows=rows,
            cases=cases,
            home=tracer.home,
            traits={} if frozen else await tracer.traits([*tracer.home, *evolved]),
            rewards_traits=not goal.scored and not frozen,
        )


def _strength(evaluator: Scored) -> float:
    """Its score before sharing, by which progress is told."""
    return sum(evaluator.fitness.objectives.values())


def _failure(suite: Suite, panel: str) -> Fitness:
    if suite.trial.ok:
        return Fitness(panel, None, status="rejects_everything", summary="Its check rejects every output.")
    return Fitness(panel, None, status=suite.trial.status, summary=suite.trial.feedback)

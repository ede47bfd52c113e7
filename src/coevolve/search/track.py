"""The one search: operators propose, an assessor evaluates, and an archive decides who survives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment, Planning, Proposal, TrackInfo
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.search.archives import Elitist
from coevolve.search.lines import Birth, Lines
from coevolve.search.parts import Assessor, Credit, Evaluations, Observer, Operator, Part, Slot
from coevolve.search.population import Population
from coevolve.search.selection import Selection


class Turn(NamedTuple):
    """An operator's claim to one slot of a generation. Slots are numbered through all the operators."""

    operator: Operator
    number: int


@dataclass(frozen=True, slots=True)
class Round:
    """What some of a generation's attempts came to: how far the track moved, the children as they were scored, and the
    members that they displaced."""

    attempts: Sequence[Attempt]
    progress: Assessment
    children: Sequence[Scored]
    displaced: Sequence[Scored]


class Track:
    """A generation is one or more rounds: the engine plans some slots, awaits their proposals, and has them assessed.
    Then it closes the generation, and commits what the track saves. Generation 0 assesses the seeds.

    `width` is how many paid proposals a round makes unless the settings say otherwise. With None, it makes them all.
    With `lines`, they choose the parents of paid proposals, and `selection` those of the others.
    `population` begins empty, with its archive and its number of islands. It is a frozen value, always on the
    assessor's current panel, so a plan may hold on to it.
    """

    def __init__(
        self,
        info: TrackInfo,
        *,
        seeds: Sequence[Candidate],
        operators: Sequence[Operator],
        assessor: Assessor,
        population: Population,
        selection: Selection,
        observers: Sequence[Observer] = (),
        width: int | None = None,
        lines: Lines | None = None,
    ) -> None:
        self.lines = lines
        self.info, self.seeds, self.population, self.selection = info, seeds, population, selection
        self.operators, self.assessor, self.observers, self.width = operators, assessor, observers, width

    @classmethod
    def empty(cls, info: TrackInfo) -> "Track":
        """A track with no candidates, which is there to say why it is idle."""
        return cls(
            info,
            seeds=(),
            operators=(),
            assessor=_NoAssessor(),
            population=Population(Elitist(1)),
            selection=Selection(),
        )

    def turns(self) -> list[Turn]:
        """All the slots of the next generation."""
        operators = [operator for operator in self.operators for _ in range(operator.count())]
        return [Turn(operator, number) for number, operator in enumerate(operators)]

    def plan(self, planning: Planning, turns: Sequence[Turn] | None = None) -> list[Proposal]:
        """For these turns, or else a whole generation's. Slots go round the islands. Changes no state."""
        islands = self.population.island_count
        parents = [self.selection.among(self.population.on(island)) for island in range(islands)]
        proposals: list[Proposal] = []
        for operator, own in groupby(self.turns() if turns is None else turns, key=lambda turn: turn.operator):
            slots = []
            for _, number in own:
                island = (number + planning.generation) % islands
                rng, start = planning.stream(number), None
                if self.lines and operator.paid() and parents[island].members:
                    start = self.lines.start(parents[island], self.population.protected, rng)
                slots.append(Slot(planning, rng, island, parents[island], start))
            proposals += operator.propose(slots)
        return proposals

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        """A whole generation in one round. The attempts are in slot order, and include failures and duplicates."""
        if context.generation == 0:
            return await self._found([each.candidate for each in attempts if each.candidate], context)
        self.age()
        return await self.close([await self.assess_round(attempts, context)], context)

    def age(self) -> None:
        """Call it before a generation's first round is assessed."""
        for part in self._parts:
            part.age()

    async def assess_round(self, attempts: Sequence[Attempt], context: Context) -> Round:
        evaluations = await self.assessor.evaluate_children(attempts, self.population, context)
        former = await self.assessor.evaluate_each(self._former_parents(attempts, context.history), context)
        outcome = self.tell(attempts, evaluations, parents=former)
        await self._advance(context)
        return outcome

    def tell(self, attempts: Sequence[Attempt], evaluations: Evaluations, *, parents: Evaluations) -> Round:
        """Update the archive and credit the operators. No I/O.

        `parents` have left the population. They are scored so that their children can be credited, but get no place.
        """
        members = {each.candidate: each.evaluation for each in self.population.everyone}
        scored = {each.candidate.id: each for each in self.assessor.score({**members, **evaluations, **parents})}
        islands = {each.candidate.id: each.origin.island for each in attempts if each.candidate}
        arrivals = (each for each in evaluations if each.id in islands or each not in members)
        children = [scored[each.id] for each in arrivals if each.id in scored]
        before = self.population.revised(scored)
        after = before.joined([*children, *before.protected], islands)
        credits = self._credits(attempts, children, scored)
        for operator in self.operators:
            operator.credit(credits)
        progress = self.assessor.progress(before, after)
        if self.lines and after.best:
            self.lines.learn(_births(attempts, scored), scored, before.best or after.best, after.best, progress.gain)
            after = replace(after, protected=[scored[each] for each in self.lines.protected])
        self._keep(after)
        surviving = {each.candidate.id for each in after.everyone}
        displaced = [each for each in before.everyone if each.candidate.id not in surviving]
        return Round(attempts, progress, children, displaced)

    async def close(self, rounds: Sequence[Round], context: Context) -> Assessment:
        """End the generation: migrate, sum up its rounds, and let the observers act."""
        if (migrated := self.population.migrated(context.generation)) is not self.population:
            self._keep(migrated)
        latest = {one.candidate: one for each in rounds for one in (*each.displaced, *each.children)}
        assessment = replace(
            rounds[-1].progress,
            gain=sum(each.progress.gain for each in rounds),
            pending=rounds[-1].progress.pending or bool(self.lines and self.lines.pending),
            population=self.population.members,
            scored=list(latest.values()),
        )
        proposed = [attempt.candidate for each in rounds for attempt in each.attempts if attempt.candidate]
        children = [child for each in rounds for child in each.children]
        return await self._observed(assessment, proposed, children, context)

    def revise(self, members: Sequence[Scored]) -> None:
        """The assessor's panel has moved, and these are the members on the new one."""
        self._keep(self.population.revised({each.candidate.id: each for each in members}))

    def estimate(self) -> Usage:
        """The likely cost of one generation's model calls."""
        return sum((operator.estimate() for operator in self.operators), Usage())

    def save(self) -> Json:
        state = self.population.save()
        for part in self._parts:
            state |= part.save()
        return state

    def restore(self, state: Json, history: History) -> None:
        """Become the track that saved `state`. May be called more than once."""
        for part in self._parts:
            part.restore(state, history)
        protected = self.lines.protected if self.lines else []
        saved = dict.fromkeys([*_saved_members(state, history), *map(history.candidate, protected)])
        members = {each.candidate.id: each for each in self.assessor.recall(list(saved), history)}
        self.population = replace(
            self.population.restored(state, members), protected=[members[each] for each in protected]
        )

    async def rescore(self, state: Json, context: Context) -> Assessment:
        """In place of `restore` where the scorer has changed: the survivors are evaluated again, as seeds are."""
        for part in self._parts:
            part.restore(state, context.history)
            part.forget()
        return await self._found(_saved_members(state, context.history), context)

    @property
    def _parts(self) -> list[Part]:
        return [self.assessor, *self.operators, *self.observers, *([self.lines] if self.lines else [])]

    async def _found(self, seeds: Sequence[Candidate], context: Context) -> Assessment:
        scored = self.assessor.score(await self.assessor.evaluate_seeds(seeds, context))
        self._keep(self.population.founded(scored))
        await self._advance(context)
        progress = self.assessor.progress(self.population, self.population)
        assessment = replace(progress, population=self.population.members, scored=scored, gain=0.0)
        return await self._observed(assessment, seeds, scored, context)

    async def _advance(self, context: Context) -> None:
        if staying := await self.assessor.advance(self.population, context):
            self._keep(self.population.founded(staying))

    def _keep(self, population: Population) -> None:
        kept = self.assessor.keep(population.everyone)
        self.population = population.revised({each.candidate.id: each for each in kept})

    def _former_parents(self, attempts: Sequence[Attempt], history: History) -> list[Candidate]:
        """Of what models wrote. With a lag, a parent may have been displaced by the time that its child arrives."""
        members = {each.candidate.id for each in self.population.everyone}
        parents = (each.origin.parents[0] for each in attempts if each.origin.model and each.origin.parents)
        return [history.candidate(parent) for parent in parents if parent not in members]

    def _credits(
        self, attempts: Sequence[Attempt], children: Sequence[Scored], scored: Mapping[str, Scored]
    ) -> list[Credit]:
        proposed = {each.candidate for each in attempts}
        earlier = [Attempt.made(each.candidate) for each in children if each.candidate not in proposed]
        credits = [self._credit(attempt, scored) for attempt in attempts]
        return credits + [replace(self._credit(attempt, scored), late=True) for attempt in earlier]

    def _credit(self, attempt: Attempt, scored: Mapping[str, Scored]) -> Credit:
        parent = scored.get(attempt.origin.parents[0]) if attempt.origin.parents else None
        if attempt.candidate is None or attempt.status != "new":
            return Credit(attempt, parent=parent, cause=attempt.cause or attempt.status)
        child = scored.get(attempt.candidate.id)
        if child is None:
            return Credit(attempt, parent=parent, cause="unscored")
        if not child.fitness.valid:
            return Credit(attempt, child, parent, cause=child.fitness.status)
        return Credit(attempt, child, parent, max(-1.0, min(1.0, self.assessor.gain(child, parent))))

    async def _observed(
        self, assessment: Assessment, proposed: Sequence[Candidate], children: Sequence[Scored], context: Context
    ) -> Assessment:
        if not assessment.population:
            return assessment
        new = {candidate.id for candidate in proposed}

        def tried(candidate_id: str) -> bool:
            return candidate_id in new or context.history.tried(candidate_id)

        if not assessment.pending and all(operator.exhausted(tried) for operator in self.operators):
            assessment = replace(assessment, exhausted=True)
        for observer in self.observers:
            assessment = await observer.observe(assessment, children, context)
        return assessment


class _NoAssessor(Assessor):
    async def evaluate(self, candidate: Candidate, context: Context) -> None:
        return None

    def score(self, evaluations: Evaluations) -> list[Scored]:
        return []

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        return []


def _births(attempts: Sequence[Attempt], scored: Mapping[str, Scored]) -> list[Birth]:
    """Of what models wrote. A duplicate counts, since it may be new to the line that found it again."""
    return [
        Birth(
            scored.get(each.origin.parents[0]) if each.origin.parents else None,
            scored.get(each.candidate.id) if each.candidate else None,
        )
        for each in attempts
        if each.origin.model
    ]


def _saved_members(state: Json, history: History) -> list[Candidate]:
    ids = [*state["front"], *(member for island in state["islands"] for member in island)]
    return [history.candidate(member) for member in dict.fromkeys(ids)]

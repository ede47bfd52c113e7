"""The reflective method's operator: the incumbent, what is proposed from it, and when the selection set moves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import inf
from random import Random

import numpy as np

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json, stream
from coevolve.core.settings import Settings
from coevolve.core.space import Space, Values
from coevolve.search.mutation import changed, mutable, touched
from coevolve.search.parts import Slot
from coevolve.search.population import Population
from coevolve.tuning.breeding import TRIES, Breeder, Child
from coevolve.tuning.evidence import MOST_FAILURES, Evidence
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Screened
from coevolve.tuning.reflection.challenge import Challenge, Challenger
from coevolve.tuning.reflection.merging import cases_won, merges
from coevolve.tuning.reflection.selection_set import Moved, SelectionSet, flawless
from coevolve.tuning.reflection.setbacks import KEPT, Setback, told
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.scores import Scores

# While the budget covers this many more children, a gain must equal its noise, since a doubtful one can be found again.
# The bar falls to nothing as the budget ends.
AMPLE = 20
# With fewer children than this left, rewrites gain more for their trials than merges do.
FEWEST_TO_MERGE = 10
# Where trials are capped, one child has up to this many prompts rewritten, which then share the cost of its trials.
TOGETHER = 2
# Once so many rounds in a row have not replaced the incumbent, specialists are the parents of a share of the children.
STALLED, SPECIALIST_SHARE = 2, 0.3
# The selection set moves with each new incumbent, and after this many rounds without one. So many members move with it.
PATIENCE, CARRIED = 3, 3
# So many children that change no case's score are no coincidence.
FLAT = 12


@dataclass
class Standing:
    """`stale` counts the rounds since the incumbent changed, and `room` is how many children the trials left could
    score in full, or None with no cap. `alike` counts the rewrites that changed no score, until one does."""

    incumbent: str = ""
    attempts: int = 0
    stale: int = 0
    room: float | None = None
    alike: int | None = 0
    setbacks: list[Setback] = field(default_factory=list)


class Reflection(Breeder):
    """Fits `tuning.method.Steering`. Parameters that are not prompts are mutated, in children of their own."""

    def __init__(
        self, space: Space, start: Values, settings: Settings, rewriter: Rewriter, selection: SelectionSet
    ) -> None:
        super().__init__(space, start, settings, rewriter)
        self._writer, self._selection, self._runner = rewriter, selection, selection.runner
        self._standing = Standing()

    async def first_panel(self, start: Candidate, panel: TrainingPanel, context: Context) -> TrainingPanel:
        return await self._selection.first(start, panel, context)

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        taken: set[str] = set()
        for turn, slot in enumerate(slots, self._standing.attempts):
            if proposal := self._first_new(slot, taken, self._tries(slot, turn)):
                yield proposal

    async def screen(
        self,
        attempts: Sequence[Attempt],
        unfinished: Sequence[Candidate],
        population: Population,
        panel: TrainingPanel,
        context: Context,
    ) -> Screened:
        members = {each.candidate.id: each for each in population.members if each.fitness.valid}
        children = [*unfinished, *(each.candidate for each in attempts if each.candidate and each.status == "new")]
        challengers = [self._challenger(child, members, panel) for child in children]
        screened = await self._challenge(population.members, panel).run(challengers, context)
        for each in challengers:
            if each.row.candidate.origin.model and each.parents and each.row.candidate not in screened.unfinished:
                self._note(Setback.of(each.row, each.parents[0], panel), context)
        self._standing.attempts += len(attempts)
        self._standing.stale += 1
        return screened

    async def advance(self, population: Population, panel: TrainingPanel, context: Context) -> Moved | None:
        """Settle who the incumbent is. Those who lead the old one meet new cases with the new one, and so are scored
        again before they are trusted."""
        standing, members = self._standing, population.members
        self._measure_room(panel, context)
        old, challenge = self._incumbent(members), self._challenge(members, panel)
        ahead = [each for each in members if each.fitness.key > old.fitness.key]
        new = next((each for each in ahead if challenge.won_by(each.evaluation)), old)
        replaced = standing.incumbent not in ("", new.candidate.id)
        standing.incumbent = new.candidate.id
        standing.setbacks = [each for each in standing.setbacks if each.child != standing.incumbent][-KEPT:]
        stalled = standing.stale > 0 and standing.stale % PATIENCE == 0
        if replaced:
            standing.stale = 0
        if not (replaced or stalled or flawless(new.evaluation, panel)):
            return None
        carried = list(dict.fromkeys(each.candidate for each in (new, *ahead)))[:CARRIED]
        return await self._selection.moved(carried, panel, context)

    def save(self) -> dict[str, Json]:
        return super().save() | {"standing": asdict(self._standing)}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        saved = state.get("standing", {})
        self._standing = Standing(**saved | {"setbacks": [Setback(**each) for each in saved.get("setbacks", ())]})

    def forget(self) -> None:
        self._standing = Standing()

    def _tries(self, slot: Slot, turn: int) -> Iterator[Proposal | Child]:
        standing, space, rng = self._standing, self._space, slot.rng
        parent = incumbent = self._incumbent(slot.parents.members)
        specialists = [each for each in slot.parents.members if cases_won(each, incumbent)]
        if rng.random() < self._settings.crossover_rate and (standing.room is None or standing.room >= FEWEST_TO_MERGE):
            yield from self._merges(incumbent, specialists, slot)
        if specialists and standing.stale >= STALLED and rng.random() < SPECIALIST_SHARE:
            [parent] = rng.choices(specialists, [cases_won(each, incumbent) for each in specialists])
        values = parent.candidate.values
        free = mutable(space, values)
        prompts = [name for name in free if name in space.prompts]
        for _ in range(TRIES if free else 0):
            names = touched(free, self._settings.mutation_rate, rng)
            if set(names) & set(prompts):
                break
            yield changed(space, values, names, rng), Origin("mutation", (parent.candidate.id,))
        if prompts:
            yield self._rewrite(parent, prompts, slot, turn)

    def _merges(self, incumbent: Scored, specialists: Sequence[Scored], slot: Slot) -> Iterator[Child]:
        for donor in specialists:
            origin = Origin("merge", (incumbent.candidate.id, donor.candidate.id))
            found = merges(self._space, incumbent.candidate, donor.candidate, slot.planning.history)
            yield from ((values, origin) for values in found)

    def _rewrite(self, parent: Scored, prompts: Sequence[str], slot: Slot, turn: int) -> Proposal:
        standing = self._standing
        count = 1 if standing.room is None else min(TOGETHER, len(prompts))
        names = [prompts[(count * turn + step) % len(prompts)] for step in range(count)]
        earlier = {name: told(standing.setbacks, name, slot.planning.history) for name in names}
        origin = Origin("rewrite", (parent.candidate.id,))
        evidence = self._evidence(parent.evaluation)
        return self._writer.rewrite(evidence, parent.candidate.values, earlier, self._space, origin, slot.rng)

    def _evidence(self, parent: Scores) -> Evidence:
        """The same for a rewrite and for its gate."""
        return Evidence.worst(parent, self._stream())

    def _stream(self) -> Random:
        return stream(self._settings.seed, "evidence", self._standing.attempts)

    def _challenger(self, child: Candidate, members: Mapping[str, Scored], panel: TrainingPanel) -> Challenger:
        """A rewrite's gate is the failures that it was written to mend, and a merge's is where its parents differ."""
        row = self._runner.blank(child, panel.cases)
        parents = [members[parent] for parent in child.origin.parents if parent in members]
        gate: Sequence[int] = ()
        if len(parents) == 2:
            one, other = (each.fitness.case_scores for each in parents)
            differing = np.flatnonzero(np.not_equal(one, other)).tolist()
            gate = self._stream().sample(differing, min(len(differing), MOST_FAILURES))
        elif parents and child.origin.model:
            gate = self._evidence(parents[0].evaluation).failures
        return Challenger(row, [each.evaluation for each in parents], gate)

    def _incumbent(self, members: Sequence[Scored]) -> Scored:
        """The best takes its place if it has left the population, or has no score."""
        valid = (each for each in members if each.candidate.id == self._standing.incumbent and each.fitness.valid)
        return next(valid, members[0])

    def _challenge(self, members: Sequence[Scored], panel: TrainingPanel) -> Challenge:
        room = self._standing.room
        caution = 1.0 if room is None else min(1.0, room / AMPLE)
        return Challenge(self._runner, panel, self._incumbent(members).evaluation, caution)

    def _measure_room(self, panel: TrainingPanel, context: Context) -> None:
        room = context.trials_left / (len(panel.cases) * self._runner.repeats)
        self._standing.room = None if room == inf else room

    def _note(self, setback: Setback, context: Context) -> None:
        standing = self._standing
        standing.setbacks.append(setback)
        standing.alike = None if standing.alike is None or setback.better or setback.worse else standing.alike + 1
        if standing.alike == FLAT:
            context.warn(
                "rewrites_change_nothing",
                f"The first {FLAT} rewrites all scored the same as their parent on every case that they met, so "
                "selection had nothing to go on. Check that the pipeline uses its prompts, and that a case can score "
                "better than it does.",
            )

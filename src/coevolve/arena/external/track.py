"""The program track of an external task: one fixed opponent, and a MAP-Elites grid on each island."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from coevolve.arena.briefs import Credit, Entry, ProgramBrief, Statement
from coevolve.arena.external.editing import edited
from coevolve.arena.external.evaluator import OPPONENT, Evaluator
from coevolve.arena.external.readings import SCORE
from coevolve.arena.problem import PROGRAM, Slots
from coevolve.arena.programs.ladder import SIZE
from coevolve.arena.writers.cast import Cast
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Fitness, Objective, Scored
from coevolve.core.identity import Json
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.core.track import Assessment, Planning, Proposal, TrackInfo
from coevolve.core.trial import Meeting, Trial
from coevolve.search.archives import MapElites, best_first
from coevolve.search.selection import Selection

AXES = (SIZE, Descriptor("share of new lines", (0.02, 0.05, 0.1, 0.2, 0.4, 0.7)))
CELL_DEPTH, ELITES_SHOWN, TRIES = 3, 2, 8


@dataclass(frozen=True, slots=True)
class Member:
    standing: Scored
    feedback: str

    @property
    def entry(self) -> Entry:
        fitness = self.standing.fitness
        metrics = ", ".join(f"{name} {value:.6g}" for name, value in fitness.objectives.items())
        return Entry(self.standing.candidate, f"It has {metrics}." if fitness.valid else f"It fails: {fitness.status}.")


class ExternalTrack:
    """The first of `seeds` is the start."""

    def __init__(
        self,
        evaluator: Evaluator,
        seeds: Sequence[Candidate],
        statement: Statement,
        cast: Cast,
        slots: Slots,
        settings: Settings,
    ) -> None:
        self.evaluator, self.statement, self.cast, self.slots, self.settings = (
            evaluator,
            statement,
            cast,
            slots,
            settings,
        )
        self.info = TrackInfo(
            name=PROGRAM,
            objectives=(Objective(SCORE),),
            descriptors=AXES,
            syntax=evaluator.layout.language,
            idle="it has no operators" if slots.frozen else None,
        )
        self.start, self._seeds, self._seed_lines = seeds[0], seeds, set(seeds[0].text.split("\n"))
        self._islands: list[list[Candidate]] = [[] for _ in range(settings.islands)]
        self.members: dict[Candidate, Member] = {}

    @property
    def best(self) -> Member | None:
        return next(iter(self.members.values()), None)

    def seeds(self) -> Sequence[Candidate]:
        return self._seeds

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        prompts = self.cast.prompts.deal(self.slots.model, planning) if self.slots.model else []
        proposals: list[Proposal] = []
        for slot in range(self.slots.model + self.slots.builtin if self.members else 0):
            rng, island = planning.stream(slot), (slot + planning.generation) % self.settings.islands
            if self.cast.programs and slot < self.slots.model:
                proposals.append(self.cast.programs.propose(self._brief(planning, island, prompts[slot], rng), rng))
            elif attempt := self._builtin(planning, island, rng):
                proposals.append(attempt)
        return proposals

    def _parent(self, island: int, rng: Random) -> Candidate:
        settings = self.settings
        return (
            Selection(
                [self.members[each].standing for each in self._islands[island] or self.members],
                settings.selection or SelectionStrategy.TOURNAMENT,
                tournament_size=settings.tournament_size,
                elite_count=settings.elite_count,
            )
            .draw(rng)
            .candidate
        )

    def _brief(self, planning: Planning, island: int, prompt: Candidate, rng: Random) -> ProgramBrief:
        parent = self._parent(island, rng)
        others = [each for each in self._islands[island] if each != parent]
        shown = [*others[:1], *rng.sample(others[1:], min(ELITES_SHOWN - 1, len(others[1:])))]
        member = self.members[parent]
        return ProgramBrief(
            statement=self.statement,
            generation=planning.generation,
            gate=self.evaluator.gate,
            parent=member.entry,
            elites=[self.members[each].entry for each in shown],
            failures=[member.feedback] if member.feedback else [],
            prompt=prompt,
            island=island,
        )

    def _builtin(self, planning: Planning, island: int, rng: Random) -> Attempt | None:
        layout = self.evaluator.layout
        for _ in range(TRIES):
            parent = self._parent(island, rng)
            mate = self._parent(island, rng) if rng.random() < self.settings.crossover_rate else parent
            if made := edited(layout.draft(parent.text), None if mate == parent else layout.draft(mate.text), rng):
                draft, operator = made
                origin = Origin(operator, (parent.id, mate.id)[: 1 + (operator == "crossover")], island=island)
                text, generation = layout.text(draft), planning.generation
                child = Candidate.of_text(PROGRAM, text, draft.normalised, generation=generation, origin=origin)
                if not planning.history.tried(child.id):
                    return Attempt.made(child)
        return None

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        children = [(attempt.candidate, attempt.origin.island) for attempt in attempts if attempt.candidate]
        if context.generation == 0:
            children = [(seed, island) for seed, _ in children for island in range(self.settings.islands)]
        # A slot that the budget cut short has no parent, and says nothing about its model or its prompt.
        written = [attempt for attempt in attempts if attempt.origin.operator == "model" and attempt.origin.parents]
        parents = [context.history.candidate(attempt.origin.parents[0]) for attempt in written]
        new = [each for each in dict.fromkeys([*(c for c, _ in children), *parents]) if each not in self.members]
        trials = await self.evaluator.meet(new, range(self.settings.repeats), context)
        known, old = self.members | {each: self._member(each, row) for each, row in trials.items()}, self.best
        islands = [[*residents, *(c for c, on in children if on == at)] for at, residents in enumerate(self._islands)]
        interval = self.settings.migration_interval
        if len(islands) > 1 and interval and context.generation % interval == 0:
            islands = [[*island, *self._islands[at - 1][:1]] for at, island in enumerate(islands)]
        self._settle(islands, known)
        self._credit(written, {each.id: member for each, member in known.items()})
        return Assessment(
            population=[member.standing for member in self.members.values()],
            scored=[member.standing for each, member in known.items() if each not in self.members],
            gain=_gain(self.best, old) if self.best and old else 0.0,
        )

    def _member(self, program: Candidate, trials: Sequence[Trial]) -> Member:
        lines = program.text.split("\n")
        place = len(program.normalised or ""), fmean(line not in self._seed_lines for line in lines)
        if failed := next((trial for trial in trials if not trial.ok), None):
            fitness = Fitness(self.evaluator.scorer, None, status=failed.status)
            return Member(Scored(program, fitness, place), failed.feedback)
        shared = [name for name in trials[0].metrics if all(name in trial.metrics for trial in trials)]
        means = {name: sum(trial.metrics[name] / len(trials) for trial in trials) for name in shared}
        fitness = Fitness(self.evaluator.scorer, means[SCORE], means, (-place[1],))
        return Member(Scored(program, fitness, place), trials[0].feedback)

    def _settle(self, islands: Sequence[Sequence[Candidate]], known: Mapping[Candidate, Member]) -> None:
        grid = MapElites(AXES, CELL_DEPTH)
        kept = [grid.survivors([known[each].standing for each in island if each in known]) for island in islands]
        kept = [island[: self.slots.population] for island in kept]
        self._islands = [[standing.candidate for standing in island] for island in kept]
        everyone = best_first([standing for island in kept for standing in island])
        self.members = {standing.candidate: known[standing.candidate] for standing in everyone}

    def _credit(self, attempts: Sequence[Attempt], known: Mapping[str, Member]) -> None:
        credits = []
        for attempt in attempts:
            child = known.get(attempt.candidate.id) if attempt.candidate and attempt.status == "new" else None
            parent = known.get(attempt.origin.parents[0])
            if child and parent and child.standing.fitness.valid:
                credits.append(Credit(attempt, max(-1.0, min(1.0, _gain(child, parent)))))
            else:
                cause = child.standing.fitness.status if child else attempt.cause or attempt.status
                credits.append(Credit(attempt, None, cause))
        if self.cast.programs:
            self.cast.programs.credit(credits)
            self.cast.prompts.credit(credits)

    async def rescore(self, context: Context) -> Assessment:
        everyone = list(dict.fromkeys(each for island in self._islands for each in island))
        trials = await self.evaluator.meet(everyone, range(self.settings.repeats), context)
        self._settle(self._islands, {each: self._member(each, row) for each, row in trials.items()})
        return Assessment(population=[member.standing for member in self.members.values()])

    def save(self) -> Json:
        return {
            "scorer": [self.evaluator.scorer, self.settings.repeats],
            "islands": [[each.id for each in island] for island in self._islands],
            "writer": self.cast.programs.save() if self.cast.programs else None,
        }

    def restore(self, state: Json, history: History) -> None:
        """Under another scorer only the candidates come back, and `rescore` must follow."""
        saved, count = state["islands"], self.settings.islands
        merged = [saved[number::count] or [saved[number % len(saved)]] for number in range(count)]
        self._islands = [[history.candidate(name) for island in group for name in island] for group in merged]
        self.members = {}
        if self.cast.programs and state["writer"] is not None:
            self.cast.programs.restore(state["writer"])
        if state["scorer"] == [self.evaluator.scorer, self.settings.repeats]:
            known = {}
            for program in (each for island in self._islands for each in island):
                meetings = [Meeting(program, OPPONENT, repeat) for repeat in range(self.settings.repeats)]
                trials = history.recorded(self.evaluator.scorer, meetings)
                known[program] = self._member(program, [trials[meeting] for meeting in meetings])
            self._settle(self._islands, known)


def _gain(child: Member, parent: Member) -> float:
    """As a share of the parent's score, where that is above 1. A first valid program is the largest gain there is."""
    new, old = child.standing.fitness.score, parent.standing.fitness.score
    if new is None or old is None:
        return float(new is not None)
    return (new - old) / max(1.0, abs(old))

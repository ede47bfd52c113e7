"""The one track of a tuning job: configurations against a fixed panel of cases."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from math import inf
from random import Random

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Fitness, Scored
from coevolve.core.identity import Json, stream
from coevolve.core.settings import SelectionStrategy, Settings
from coevolve.core.space import Space, Values
from coevolve.core.track import Assessment, Planning, Proposal, TrackInfo
from coevolve.core.usage import Budget
from coevolve.search.distribution import Distribution
from coevolve.search.pareto import advance, point
from coevolve.search.population import Population
from coevolve.tuning.breeding import TRACK, Breeder, Writing
from coevolve.tuning.examiner import Examiner
from coevolve.tuning.founding import found, prompts_of
from coevolve.tuning.holdout import Holdout, warn_of_gap
from coevolve.tuning.method import Method, choose_method, distribution_obstacle
from coevolve.tuning.panel import Panel
from coevolve.tuning.race import Finish, Race
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.sheet import Sheet
from coevolve.tuning.split import Split
from coevolve.tuning.survey import Share, Survey, sample_count


class ConfigTrack:
    """Fits `core.track.Track`. The first of `starters` is the start, which the verdict compares the champion with."""

    def __init__(
        self,
        *,
        space: Space,
        split: Split,
        examiner: Examiner,
        starters: Sequence[Candidate],
        settings: Settings,
        method: Method,
        rewriter: Rewriter | None,
    ) -> None:
        goal = examiner.goal
        self.info = TrackInfo(name=TRACK, objectives=goal.objectives, sign=goal.sign)
        self.start, self.method = starters[0], method
        self.panel = Panel(examiner.id, split.train, goal, prompts_of(space))
        pareto = settings.selection == SelectionStrategy.NSGA2 or (goal.pareto and settings.selection is None)
        self.population = Population(settings, goal.objectives, pareto and len(goal.objectives) > 1)
        self._space, self._split, self._examiner, self._settings = space, split, examiner, settings
        self._starters, self._rewriter, self._chosen_method = starters, rewriter, method
        self._breeder = Breeder(space, self.start.values, settings, self._rewrite if rewriter else None)
        self._holdout = Holdout(examiner, split.holdout)
        self._distribution: Distribution | None = None
        self._cursor = 0
        self._unfinished: list[Candidate] = []
        self._sheets: dict[str, Sheet] = {}

    def seeds(self) -> Sequence[Candidate]:
        room = 0 if self.method == "distribution" else self._settings.population_size - len(self._starters)
        drawn = self._breeder.founders(room, stream(self._settings.seed, TRACK, 0))
        return list(dict.fromkeys([*self._starters, *drawn]))

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        if self.method != "distribution":
            return self._breeder.brood(self.population, planning, at_random=self.method == "random")
        samples = self._belief.sample(self._space, self.start.values, sample_count(self._settings), planning.stream(0))
        return [Attempt.made(self._offspring(values, "sample", planning.generation)) for values in samples]

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        new = [attempt.candidate for attempt in attempts if attempt.candidate and attempt.status == "new"]
        if not self.population.islands:
            return await self._found(new, context)
        before = self.population
        if self.method == "distribution":
            finish = await self._survey([attempt.candidate for attempt in attempts if attempt.candidate], context)
        else:
            finish = await self._race([*self._unfinished, *new], context)
        if self._widen(finish):
            before = before.revised(lambda each: self.panel.standing(self.sheet(each.candidate, context.history)))
        scored = [self.panel.standing(sheet) for sheet in finish.scored]
        self.population = before.joined(scored, context.generation)
        if self._rewriter:
            self._rewriter.observe(attempts, [*before.everyone, *scored])
        return await self._assessment(finish, new, self._gain(before), context)

    async def rescore(self, context: Context) -> Assessment:
        """Survivors are moved into the space as it is now. Trials that still compare are read, not run."""
        survivors = [self._adopted(each.candidate, context.generation) for each in self.population.everyone]
        self.method, self._distribution, self._sheets = self._resumed_method(), None, {}
        return await self._found(list(dict.fromkeys([*self._starters, *survivors])), context, racing=False)

    def sheet(self, candidate: Candidate, history: History) -> Sheet:
        """The training results of a candidate that has met every case."""
        if candidate.id not in self._sheets:
            self._sheets[candidate.id] = self._examiner.recorded(candidate, self._split.train, history)
        return self._sheets[candidate.id]

    async def _found(self, candidates: Sequence[Candidate], context: Context, *, racing: bool = True) -> Assessment:
        self.population = replace(self.population, islands=(), front=())
        if not (founded := await found(self.start, self._examiner, self._space, self._split, context)):
            return Assessment(population=[])
        self.panel, first = founded
        if (trials := context.price_trials()) < inf and racing:
            # Only now is it known how many trials a cap on calls, tokens or dollars covers.
            budget = Budget(trials=int(trials))
            self.method = choose_method(self._space, self.panel.goal, len(self._split.train), self._settings, budget)
        if self.method == "distribution" and racing:
            candidates = [each for each in candidates if each in self._starters]
        await self._holdout.score(self.start, self.panel, context)
        given = [each for each in candidates if each != self.start and (each in self._starters or not racing)]
        drawn = [each for each in candidates if each != self.start and each not in given]
        sheets = [first, *(await self._run_race(given, None, context)).scored]
        finish = await self._run_race(drawn, {0: [first]}, context)
        finish.scored[:0] = sheets
        self._widen(finish)
        self.population = self.population.founded([self.panel.standing(sheet) for sheet in finish.scored])
        return await self._assessment(finish, candidates, 0.0, context)

    async def _race(self, children: Sequence[Candidate], context: Context) -> Finish:
        rivals = {}
        for island, members in enumerate(self.population.islands):
            leading = members if self.population.pareto else members[:1]
            rivals[island] = [self.sheet(each.candidate, context.history) for each in leading if each.fitness.valid]
        return await self._run_race(children, rivals, context)

    async def _run_race(
        self, children: Sequence[Candidate], rivals: dict[int, list[Sheet]] | None, context: Context
    ) -> Finish:
        racing = self._settings.racing and self.panel.goal.separable
        race = Race(
            self._examiner, self.panel, rivals if racing else None, self.population.pareto or self.panel.goal.pareto
        )
        return await race.run([self._examiner.blank(child, self._split.train) for child in children], context)

    async def _survey(self, samples: Sequence[Candidate], context: Context) -> Finish:
        examiner, cases = self._examiner, self._split.train
        left = context.trials_left / examiner.repeats
        share = Share.of(context.generation, left, len(cases), self._settings)
        sheets = [examiner.blank(sample, cases) for sample in dict.fromkeys(samples)]
        survey = Survey(examiner, self.panel, self._settings.seed)
        scores, self._cursor = await survey.run(sheets, share.meetings, self._cursor, context)
        self._distribution = self._belief.updated(self._space, [sheet.candidate.values for sheet in sheets], scores)
        scored = {s.candidate: s for s in sheets if s.met.all() or s.failure(self.panel.mask)}
        if share.challenge and context.trials_left >= len(cases) * examiner.repeats:
            values = self._distribution.favourite(self._space, self.start.values)
            favourite = self._offspring(values, "favourite", context.generation)
            known = context.history.candidate(favourite.id) if context.history.tried(favourite.id) else favourite
            scored |= {s.candidate: s for s in (await self._run_race([known], None, context)).scored}
        return Finish(list(scored.values()))

    @property
    def _belief(self) -> Distribution:
        return self._distribution or Distribution.around(self._space, self.population.front[0].candidate.values)

    def _offspring(self, values: Values, operator: str, generation: int) -> Candidate:
        origin = Origin(operator, (self.population.front[0].candidate.id,))
        return Candidate.of_values(TRACK, values, generation=generation, origin=origin)

    def _rewrite(
        self, parent: Candidate, values: Values, name: str, origin: Origin, planning: Planning, rng: Random
    ) -> Writing:
        assert self._rewriter
        sheet = self.sheet(parent, planning.history)
        return self._rewriter.plan(sheet, values, name, self._space, self.panel, origin, rng)

    def _widen(self, finish: Finish) -> bool:
        """Whether one of these brought cases back into the panel."""
        narrow, self.panel = self.panel, self.panel.widened(finish.scored)
        return self.panel is not narrow

    def _gain(self, before: Population) -> float:
        """The champion's rise, or the front's where the search spreads over one."""
        old, new = before.front[0].fitness.score, self.population.front[0].fitness.score
        if old is None or new is None:
            return self._settings.convergence_threshold
        if not self.population.pareto or before.front == self.population.front:
            return new - old
        objectives = self.population.objectives
        fronts = ([point(s.fitness.objectives, objectives) for s in each.front] for each in (before, self.population))
        return max(new - old, advance(*fronts))

    async def _assessment(self, finish: Finish, new: Sequence[Candidate], gain: float, context: Context) -> Assessment:
        kept = {each.candidate.id for each in self.population.everyone}
        sheets = self._sheets | {sheet.candidate.id: sheet for sheet in finish.scored}
        self._sheets = {name: sheet for name, sheet in sheets.items() if name in kept}
        self._unfinished = [sheet.candidate for sheet in finish.unfinished]
        champion, made = self.population.front[0], {candidate.id for candidate in new}
        holdout = await self._holdout.score(champion.candidate, self.panel, context)
        if champion.candidate != self.start:
            warn_of_gap(champion, holdout, self.panel, f"{len(self._split.holdout)} held out", context)
        searching = self._unfinished or self.method == "distribution"
        return Assessment(
            population=self.population.members,
            scored=[self.panel.standing(sheet) for sheet in finish.scored],
            gain=gain,
            holdout=holdout,
            exhausted=not searching and self._breeder.exhausted(lambda id: id in made or context.history.tried(id)),
            pending=self.method == "distribution" and not any(sheet.met.all() for sheet in finish.scored),
            notes={"dropped_early": len(finish.dropped), "front": len(self.population.front)},
        )

    def _adopted(self, candidate: Candidate, generation: int) -> Candidate:
        values = self._space.adopt(candidate.values, self.start.values)
        moved = Candidate.of_values(TRACK, values, generation=generation, origin=Origin("adopted", (candidate.id,)))
        return candidate if moved == candidate else moved

    def _resumed_method(self) -> Method:
        """Under `auto` a run keeps the method that it began with, whatever its budget is now."""
        unfit = self.method == "distribution" and distribution_obstacle(self._space, self.panel.goal)
        return self._chosen_method if unfit or self._settings.method != "auto" else self.method

    def save(self) -> Json:
        population = self.population
        return {
            "method": self.method,
            "retake": self._examiner.retake,
            "set_aside": self.panel.set_aside,
            "scales": self.panel.goal.scales,
            "fitness": {each.candidate.id: _saved(each.fitness) for each in population.everyone},
            "islands": [[each.candidate.id for each in island] for island in population.islands],
            "front": [each.candidate.id for each in population.front],
            "unfinished": [candidate.id for candidate in self._unfinished],
            "distribution": self._distribution and asdict(self._distribution),
            "cursor": self._cursor,
            "models": self._rewriter and self._rewriter.roster.save(),
        }

    def restore(self, state: Json, history: History) -> None:
        self.method, self._examiner.retake = state["method"], state["retake"]
        self.method = self._resumed_method()
        goal = replace(self._examiner.goal, scales=state["scales"])
        self.panel = replace(self.panel, scorer=self._examiner.id, goal=goal, set_aside=tuple(state["set_aside"]))
        known = {
            name: Scored(history.candidate(name), Fitness(self.panel.id, score, objectives, tuple(ties), status))
            for name, (score, objectives, ties, status) in state["fitness"].items()
        }
        saved = [[known[name] for name in island] for island in state["islands"]]
        islands = [saved[number % len(saved)] for number in range(self._settings.islands)]
        self.population = replace(self.population, islands=islands, front=[known[name] for name in state["front"]])
        self._unfinished = [history.candidate(name) for name in state["unfinished"]]
        self._distribution = state["distribution"] and Distribution(**state["distribution"])
        self._cursor = state["cursor"]
        if self._rewriter:
            self._rewriter.roster.restore(state["models"])


def _saved(fitness: Fitness) -> Json:
    return [fitness.score, fitness.objectives, fitness.ties, fitness.status]

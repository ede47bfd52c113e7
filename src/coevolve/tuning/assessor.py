"""The assessor of a tuning job: configurations against a panel of training cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.errors import InputError
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json
from coevolve.core.space import Space
from coevolve.search.pareto import advance, point
from coevolve.search.parts import Assessor, Evaluations
from coevolve.search.population import Population
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.method import MethodChoice
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Race, Screened
from coevolve.tuning.reflection.selection_set import moved_to
from coevolve.tuning.scores import Scores, last_line

# A start that fails this many cases, in an order that is as good as random, is not worth paying for on the rest.
HOPELESS = 50


class ConfigAssessor(Assessor):
    """`given` are the configurations that the user gave, of which the first is the start. The chosen `method` screens
    the children. A gain of at least `threshold` counts as progress."""

    def __init__(
        self,
        runner: CaseRunner,
        space: Space,
        panel: TrainingPanel,
        given: Sequence[Candidate],
        *,
        race: Race,
        method: MethodChoice,
        threshold: float,
    ) -> None:
        self.panel, self.start = panel, given[0]
        self._runner, self._space, self._given = runner, space, given
        self._race, self._method, self._threshold = race, method, threshold
        self._last = Screened()

    async def evaluate(self, candidate: Candidate, context: Context) -> Scores | None:
        [row] = await self._runner.whole([candidate], self.panel.cases, context)
        return row if row.met.all() else None

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        """Given configurations and survivors meet every case. Those drawn at random race the start."""
        if steering := self._method.current.steering:
            self.panel = await steering.first_panel(self.start, self.panel, context)
        if (start := await self._evaluate_start(context)) is None:
            return {}
        await self._method.choose(start, context)
        survivors = [self._adopted(each, context.generation) for each in seeds if context.history.tried(each.id)]
        certain = [each for each in dict.fromkeys([*self._given, *survivors]) if each != self.start]
        drawn = [each for each in seeds if not context.history.tried(each.id) and each not in self._given]
        finished = (await self._race.run(certain, self.panel, None, context)).finished
        raced = await self._race.run(
            drawn if self._method.current.draws_founders else [], self.panel, [[start]], context
        )
        return self._take(replace(raced, finished=[start, *finished, *raced.finished]))

    async def evaluate_children(
        self, attempts: Sequence[Attempt], population: Population, context: Context
    ) -> Evaluations:
        screen = self._method.current.screen
        return self._take(await screen(attempts, self._last.unfinished, population, self.panel, context))

    async def advance(self, population: Population, context: Context) -> list[Scored] | None:
        if not population.best or self._last.unfinished:
            return None
        if steering := self._method.current.steering:
            moved = await steering.advance(population, self.panel, context)
        else:
            # The run began with a method that kept a window, and this one needs every case.
            members = [each.candidate for each in population.members]
            whole = self.panel.at(0, len(self.panel.train))
            moved = await moved_to(whole, members, self._runner, context) if self.panel.window else None
        if not moved:
            return None
        self.panel = moved.panel
        return [self.panel.scored(row) for row in moved.rows]

    def score(self, evaluations: Evaluations) -> list[Scored]:
        return [self.panel.scored(row) for row in evaluations.values()]

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        return [self.panel.scored(self._runner.recorded(each, self.panel.cases, history)) for each in members]

    def recall_start(self, history: History) -> Scored:
        """Where the panel has moved on without it, the start is scored on the cases that it has answered."""
        panel = self.panel
        if self._method.current.steering:
            answered = self._runner.recorded(self.start, panel.train, history).answered
            panel = replace(panel, train=list(compress(panel.train, answered)), window=None, set_aside=())
        return panel.scored(self._runner.recorded(self.start, panel.cases, history))

    def progress(self, before: Population, after: Population) -> Assessment:
        return Assessment(
            gain=self._rise(before, after) if after.best else 0.0,
            pending=self._last.pending or bool(self._last.unfinished),
            notes={"dropped_early": len(self._last.dropped), "front": len(after.front)},
        )

    def save(self) -> dict[str, Json]:
        return {
            "retake": self._runner.retake,
            "set_aside": self.panel.set_aside,
            "window": self.panel.window,
            "scales": self.panel.goal.scales,
            "unfinished": [candidate.id for candidate in self._last.unfinished],
        }

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._runner.retake = state["retake"]
        goal = replace(self._runner.goal, scales=state["scales"])
        window, set_aside = state.get("window") and tuple(state["window"]), tuple(state["set_aside"])
        self.panel = replace(self.panel, scorer=self._runner.id, goal=goal, set_aside=set_aside, window=window)
        self._last = Screened(unfinished=[history.candidate(candidate) for candidate in state["unfinished"]])

    def forget(self) -> None:
        self.panel = replace(self.panel, window=None)

    async def _evaluate_start(self, context: Context) -> Scores | None:
        """Settles the panel. None if the budget ran out first. Raises InputError if the start only fails."""
        runner, cases = self._runner, self.panel.cases
        first = cases[:HOPELESS]
        runner.retake = 0
        while (earlier := runner.recorded(self.start, first, context.history)).met.all() and not earlier.answered.any():
            runner.retake += 1
        row = runner.blank(self.start, cases)
        if not await runner.fill([(row, range(len(first)))], context):
            return None
        refuse_hopeless(row)
        if not await runner.fill([(row, range(len(cases)))], context):
            return None
        set_aside = tuple(np.flatnonzero(~row.answered).tolist())
        if set_aside:
            context.warn(
                "start_fails",
                f"The starting configuration fails on {len(set_aside)} of {len(cases)} training cases, which are set "
                f"aside until another answers them. Case {cases[set_aside[0]].name}: "
                f"{last_line(row.explain(set_aside[0]))}",
            )
        goal = runner.goal.scaled_by(row.table(row.answered))
        self.panel = replace(self.panel, scorer=runner.id, goal=goal, set_aside=set_aside)
        return row

    def _take(self, screened: Screened) -> Evaluations:
        self._last, self.panel = screened, self.panel.widened(screened.finished)
        return {row.candidate: row for row in screened.finished}

    def _adopted(self, survivor: Candidate, generation: int) -> Candidate:
        """Moved into the space as it is now."""
        values = self._space.adopt(survivor.values, self.start.values)
        origin = Origin("adopted", (survivor.id,))
        moved = Candidate.of_values(survivor.track, values, generation=generation, origin=origin)
        return survivor if moved == survivor else moved

    def _rise(self, before: Population, after: Population) -> float:
        """The champion's, or the front's in hypervolume where the search spreads over one."""
        old, new = before.front[0].fitness.score, after.front[0].fitness.score
        if old is None or new is None:
            return self._threshold
        if not self._race.keeps_front or before.front == after.front:
            return new - old
        old_front, new_front = (
            [point(each.fitness.objectives, after.objectives) for each in population.front]
            for population in (before, after)
        )
        return max(new - old, advance(old_front, new_front))


def refuse_hopeless(row: Scores) -> None:
    if row.causes and not row.answered.any():
        first = min(row.causes)
        raise InputError(
            f"The starting configuration fails on every case tried ({len(row.causes)}), so there is nothing to "
            f"improve on. Case {row.cases[first].name}:\n{row.explain(first)}",
            key=("pipeline",),
        )

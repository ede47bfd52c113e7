"""The Bayesian method: few configurations, each chosen by a model of all the results so far."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json, stream
from coevolve.core.settings import Settings
from coevolve.core.space import Space, Values
from coevolve.search.acquisition import Encoding, Measurement, promising
from coevolve.search.parts import Slot
from coevolve.search.population import Population
from coevolve.search.sampling import spread_out
from coevolve.tuning.breeding import TRACK, Child, RandomSearch
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Race, Screened
from coevolve.tuning.scores import Scores

# The model is first fitted to this many configurations: the start, and a Latin hypercube.
DESIGN = 7
# It sees the best and the latest results, half of this number each, so neither a fit nor the state grows with the run.
WINDOW = 80
# A smooth model settles in one valley. After this many results, this share of the children is the champion with one
# parameter drawn anew.
SETTLED, REDRAWN = 40, 1 / 3


class BayesianSearch(RandomSearch):
    """Proposes by expected improvement, and races its children. A child that is dropped from the race still teaches
    the model, as a measurement with a standard error."""

    def __init__(self, space: Space, start: Values, settings: Settings, race: Race) -> None:
        super().__init__(space, start, settings)
        self._race = race
        self._measured: dict[str, Measurement] = {}
        self.design = self.founders(DESIGN - 1, stream(settings.seed, "design"))

    def paid(self) -> bool:
        return True

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        first, taken = slots[0], set[str]()
        measured = list(self._including(first.parents.members).values())

        def is_new(values: Values) -> bool:
            identity = Candidate.of_values(TRACK, values).id
            return identity not in taken and not first.planning.history.tried(identity)

        predicted = promising(Encoding(self._space, self._start), measured, is_new, first.rng)
        for slot in slots:
            champion = slot.parents.members[0].candidate
            choices: Iterator[Values]
            if len(measured) + len(taken) < DESIGN:
                choices, origin = (each.values for each in self.design), Origin("random", island=slot.island)
            elif len(measured) >= SETTLED and slot.rng.random() < REDRAWN:
                choices, origin = self._redrawn(champion, slot), Origin("mutation", (champion.id,), island=slot.island)
            else:
                choices, origin = predicted, Origin("prediction", (champion.id,), island=slot.island)
            children: Iterator[Child] = ((values, origin) for values in choices)
            if proposal := self._first_new(slot, taken, chain(children, self._options(slot))):
                yield proposal

    async def screen(
        self,
        attempts: Sequence[Attempt],
        unfinished: Sequence[Candidate],
        population: Population,
        panel: TrainingPanel,
        context: Context,
    ) -> Screened:
        screened = await self._race.screen(attempts, unfinished, population, panel, context)
        measured = self._including([*population.everyone, *map(panel.scored, screened.finished)])
        for row in screened.dropped:
            measured[row.candidate.id] = _estimated(row, population.front[0], panel)
        self._measured = _window(measured)
        return screened

    def save(self) -> dict[str, Json]:
        return {"measured": [[identity, each.score, each.error] for identity, each in self._measured.items()]}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._measured = {
            identity: Measurement(history.candidate(identity).values, score, error)
            for identity, score, error in state.get("measured", ())
        }

    def forget(self) -> None:
        self._measured = {}

    def _including(self, scored: Sequence[Scored]) -> dict[str, Measurement]:
        exact = {each.candidate.id: Measurement(each.candidate.values, each.fitness.score) for each in scored}
        return self._measured | exact

    def _redrawn(self, champion: Candidate, slot: Slot) -> Iterator[dict[str, Json]]:
        [anywhere] = spread_out(self._space, self._start, 1, slot.rng)
        for name in slot.rng.sample(self._space.free, len(self._space.free)):
            yield self._space.repaired({**champion.values, name: anywhere[name]}, champion.values)


def _estimated(row: Scores, champion: Scored, panel: TrainingPanel) -> Measurement:
    """The champion's score, plus the mean difference from it on the cases that both answered."""
    shared = row.answered & champion.evaluation.answered
    if champion.fitness.score is None or shared.sum() < 2:
        return Measurement(row.candidate.values, None)
    differences = (row.table(shared) - champion.evaluation.table(shared)) @ panel.coefficients
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return Measurement(row.candidate.values, champion.fitness.score + float(differences.mean()), float(error))


def _window(measured: Mapping[str, Measurement]) -> dict[str, Measurement]:
    """In the order in which they were first measured."""
    scores = {identity: each.score for identity, each in measured.items() if each.score is not None}
    kept = set(sorted(scores, key=scores.__getitem__, reverse=True)[: WINDOW // 2])
    kept.update([identity for identity in measured if identity not in kept][len(kept) - WINDOW :])
    return {identity: each for identity, each in measured.items() if identity in kept}

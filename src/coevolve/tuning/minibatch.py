"""The distribution method: many samples meet a minibatch of shared cases, and the distribution learns from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import islice

import numpy as np

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.identity import Json, stream
from coevolve.core.settings import Settings
from coevolve.core.space import Space, Values
from coevolve.search.distribution import Distribution
from coevolve.search.parts import Operator, Slot
from coevolve.search.population import Population
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.panel import TrainingPanel
from coevolve.tuning.race import Race, Screened
from coevolve.tuning.scores import Mask, Scores

SAMPLES_A_MEMBER = 2
# An epoch's samples take about this many trials for each trial of its favourite.
SAMPLING_RATIO = 10
# Each case is first met by this many samples. Where they all tie it is too easy or too hard to tell samples apart.
PROBES = 4


@dataclass(frozen=True)
class Schedule:
    """The distribution's favourite meets every case once in an `epoch` of generations."""

    epoch: int
    most_samples: float = math.inf

    def samples(self, settings: Settings) -> int:
        return int(min(SAMPLES_A_MEMBER * settings.population_size, self.most_samples))


# Many small updates do better than a few large ones, and each full evaluation is taken from them. The coarse schedule
# gives up some of that for a sixth of the configurations.
SCHEDULES = {"distribution": Schedule(epoch=25), "coarse distribution": Schedule(epoch=10, most_samples=8)}


@dataclass(frozen=True)
class Share:
    """How many cases a generation's samples may meet between them, and whether its favourite then meets them all."""

    meetings: int
    challenge: bool

    @classmethod
    def of(cls, generation: int, left: float, cases: int, settings: Settings, schedule: Schedule) -> "Share":
        """`left` meetings are spread over whole epochs, so that the last favourite can still be scored in full."""
        samples, epoch = schedule.samples(settings), schedule.epoch
        remaining = max(1, settings.max_generations - generation + 1)
        this_epoch = min(-generation % epoch + 1, remaining)
        usual = max(SAMPLING_RATIO * cases / epoch, 2 * samples)
        if left == math.inf:
            return cls(round(usual), this_epoch == 1)
        later = int((left - this_epoch * usual - cases) // (epoch * usual + cases))
        later = max(0, min(later, math.ceil((remaining - this_epoch) / epoch)))
        each = (left - (later + 1) * cases) // min(this_epoch + later * epoch, remaining)
        meetings = max(int(each), samples)
        return cls(meetings, this_epoch == 1 or left - meetings - samples < cases)


@dataclass(frozen=True)
class MinibatchRace:
    runner: CaseRunner
    panel: TrainingPanel
    seed: int

    async def run(
        self, rows: Sequence[Scores], meetings: int, cursor: int, context: Context
    ) -> tuple[list[float | None], int]:
        """Each sample's score on shared cases, or None for a failure, and how far the round of cases has now come."""
        shared = np.zeros(len(self.panel.cases), bool)
        places, running = self._places(cursor), list(rows)
        while running and (cases := list(islice(places, meetings // len(running)))):
            probes = {place: self._probes(running, turn) for turn, place in enumerate(cases, cursor)}
            wanted = [(row, [place for place in cases if row in probes[place]]) for row in running]
            covered = await self.runner.fill(wanted, context)
            telling = [place for place in cases if self._differ(probes[place], place)]
            if not (covered and await self.runner.fill([(row, telling) for row in running], context)):
                break
            shared[telling] = True
            cursor += len(cases)
            meetings -= sum(len(running) if place in telling else len(probes[place]) for place in cases)
            running = [row for row in running if not row.failure(self.panel.mask)]
        return [self._score(row, shared) for row in rows], cursor

    def _places(self, cursor: int) -> Iterator[int]:
        """Each case once, going on from where the last generation stopped, so that all are used equally often."""
        order = np.flatnonzero(self.panel.mask).tolist()
        stream(self.seed, "survey").shuffle(order)
        return iter(order[cursor % len(order) :] + order[: cursor % len(order)])

    def _probes(self, running: Sequence[Scores], turn: int) -> list[Scores]:
        return [running[(turn * PROBES + i) % len(running)] for i in range(min(PROBES, len(running)))]

    def _differ(self, probes: Sequence[Scores], place: int) -> bool:
        return len({float(row.values[place] @ self.panel.coefficients) for row in probes}) > 1

    def _score(self, row: Scores, shared: Mask) -> float | None:
        if row.failure(self.panel.mask):
            return None
        if not shared.any():
            return 0.0
        return float(row.means(shared) @ self.panel.coefficients) if row.answered[shared].any() else None


class EvolutionStrategy(Operator):
    """Proposes samples of a `search.distribution`, and screens them. What is held stays as in `start`."""

    def __init__(self, space: Space, start: Values, settings: Settings, race: Race, schedule: Schedule) -> None:
        self._space, self._start, self._settings, self._race = space, start, settings, race
        self._schedule = schedule
        self._distribution: Distribution | None = None
        self._cursor = 0

    def count(self) -> int:
        return self._schedule.samples(self._settings)

    def propose(self, slots: Sequence[Slot]) -> list[Attempt]:
        first = slots[0]
        champion = first.parents.members[0].candidate
        samples = self._belief(champion).sample(self._space, self._start, len(slots), first.rng)
        return [Attempt.made(_child(champion, values, "sample", first.planning.generation)) for values in samples]

    async def screen(
        self,
        attempts: Sequence[Attempt],
        unfinished: Sequence[Candidate],
        population: Population,
        panel: TrainingPanel,
        context: Context,
    ) -> Screened:
        """At the end of an epoch, the updated distribution's favourite meets every case."""
        runner, champion, cases = self._race.runner, population.front[0].candidate, panel.cases
        left = context.trials_left / runner.repeats
        share = Share.of(context.generation, left, len(cases), self._settings, self._schedule)
        samples = dict.fromkeys(each.candidate for each in attempts if each.candidate)
        rows = [runner.blank(sample, cases) for sample in samples]
        survey = MinibatchRace(runner, panel, self._settings.seed)
        scores, self._cursor = await survey.run(rows, share.meetings, self._cursor, context)
        self._distribution = self._belief(champion).updated(self._space, [each.values for each in samples], scores)
        finished = {row.candidate: row for row in rows if row.met.all() or row.failure(panel.mask)}
        if share.challenge and context.trials_left >= len(cases) * runner.repeats:
            values = self._distribution.favourite(self._space, self._start)
            favourite = _child(champion, values, "favourite", context.generation)
            if context.history.tried(favourite.id):
                favourite = context.history.candidate(favourite.id)
            raced = await self._race.run([favourite], panel, None, context)
            finished |= {row.candidate: row for row in raced.finished}
        return Screened(list(finished.values()), pending=not any(row.met.all() for row in finished.values()))

    def save(self) -> dict[str, Json]:
        return {"distribution": asdict(self._distribution) if self._distribution else None, "cursor": self._cursor}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._distribution = Distribution(**state["distribution"]) if state.get("distribution") else None
        self._cursor = state.get("cursor", 0)

    def forget(self) -> None:
        self._distribution = None

    def _belief(self, champion: Candidate) -> Distribution:
        return self._distribution or Distribution.around(self._space, champion.values)


def _child(champion: Candidate, values: Values, operator: str, generation: int) -> Candidate:
    return Candidate.of_values(champion.track, values, generation=generation, origin=Origin(operator, (champion.id,)))

"""How many paid proposals a round makes. Few gain the most for each call, and many the most for each minute."""

import json
from collections.abc import Sequence
from math import ceil, floor, inf

from coevolve.core.identity import content_id
from coevolve.core.settings import Settings
from coevolve.core.usage import Usage
from coevolve.engine.budget import Quota, in_units
from coevolve.engine.replay import Replay
from coevolve.search.track import Track, Turn

# The weight of the latest round in the running mean of a round's duration.
SMOOTHING = 0.3


class Widths:
    """A track's own width, or `search.width`. Under `budget.minutes`, a track's own grows until the generations that
    the other limits allow would fit in the time that is left. That choice rests on measured time, so it is journalled.

    `cost` is the likely cost of a generation.
    """

    def __init__(self, settings: Settings, replay: Replay, quota: Quota, cost: Usage) -> None:
        self._settings, self._replay, self._quota, self._cost = settings, replay, quota, cost
        self._inherited = bool(replay.inherited)
        self._seconds: float | None = None
        self._began: float | None = None

    def split(self, track: Track, turns: Sequence[Turn], generation: int, number: int) -> tuple[list[Turn], list[Turn]]:
        """The turns of round `number`, which are all the free ones and the first paid ones, and those that wait."""
        paid = [turn for turn in turns if turn.operator.paid()]
        waiting = paid[self._width(track, len(paid), generation, number) :]
        return [turn for turn in turns if turn not in waiting], waiting

    def end_round(self) -> None:
        if self._began is not None:
            took, self._began = self._replay.deadline.elapsed - self._began, None
            self._seconds = took if self._seconds is None else self._seconds + SMOOTHING * (took - self._seconds)

    def end_generation(self) -> None:
        self._inherited = False

    def _width(self, track: Track, paid: int, generation: int, number: int) -> int:
        """Replies that the release bought for this generation were asked for all at once, and are found by slot."""
        settings = self._settings
        if paid <= 1 or settings.lag or self._inherited:
            return paid
        if settings.width:
            return settings.width
        if settings.generational or track.width is None:
            return paid
        journal, key = self._replay.journal, content_id("width", track.info.name, generation, number)
        if recorded := journal.memo(key):
            return int(json.loads(recorded))
        if self._replay.deadline.left == inf:
            return track.width
        self._began = self._replay.deadline.elapsed
        rounds = max(1, self._rounds_in_time(generation) - number)
        return int(json.loads(journal.add_memo(key, max(track.width, ceil(paid / rounds)))))

    def _rounds_in_time(self, generation: int) -> float:
        """How many each generation may take."""
        if not self._seconds:
            return inf
        generations = [float(self._settings.max_generations - generation + 1)]
        for name, left in self._quota.left.items():
            if each := in_units(name, getattr(self._cost, name)):
                generations.append(left / each)
        return floor(self._replay.deadline.left / max(1.0, min(generations)) / self._seconds)

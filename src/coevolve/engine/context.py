"""The engine's side of `core.context`: the committed past, and one place in the run."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from random import Random
from typing import TypeVar

from coevolve.core.candidate import Candidate
from coevolve.core.chat import Model, Reply, Request
from coevolve.core.context import Context, Play
from coevolve.core.identity import Json, content_id, stream
from coevolve.core.trial import Meeting, Trial
from coevolve.engine.budget import Quota
from coevolve.engine.replay import Replay
from coevolve.store.journal import Journal

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class RunHistory:
    """The run up to the commit of one generation, however many commits have followed. `recent` are the candidates
    that the next generation's rounds have made so far."""

    journal: Journal
    discovered: Mapping[str, int]
    generation: int
    recent: Mapping[str, Candidate] = field(default_factory=dict)

    def including(self, candidates: Iterable[Candidate]) -> "RunHistory":
        new = {each.id: each for each in candidates if not self.tried(each.id)}
        return replace(self, recent={**self.recent, **new})

    def tried(self, candidate_id: str) -> bool:
        return candidate_id in self.recent or self.discovered.get(candidate_id, inf) <= self.generation

    def candidate(self, candidate_id: str) -> Candidate:
        return self.recent.get(candidate_id) or self.journal.candidate(candidate_id)

    def recorded(self, scorer: str, meetings: Sequence[Meeting]) -> dict[Meeting, Trial]:
        return self.journal.recorded(scorer, meetings)


class RunContext:
    """A path such as "program/3/1". Its calls and its gathers are numbered below it, in the order they are made."""

    def __init__(self, replay: Replay, quota: Quota, history: RunHistory, generation: int, path: str) -> None:
        self.generation = generation
        self.history = history
        self._replay = replay
        self._quota = quota
        self._path = path
        self._steps = 0

    @property
    def trials_left(self) -> float:
        if pricing := self._replay.pricing:
            return pricing.trials_left(self._quota)
        return max(0, self._quota.source.left.get("trials", inf))

    def price_trials(self) -> float:
        if (pricing := self._replay.pricing) is None:
            return inf
        if self.history.generation < 0:
            pricing.measure_first()
        return pricing.trials_in_all

    def stream(self, *path: str | int) -> Random:
        return stream(self._replay.seed, self._path, *path)

    def _next_path(self) -> str:
        self._steps += 1
        return f"{self._path}/{self._steps - 1}"

    def _below(self, path: str, quota: Quota) -> "RunContext":
        return RunContext(self._replay, quota, self.history, self.generation, path)

    async def gather(self, parts: Sequence[Callable[[Context], Awaitable[T]]]) -> list[T]:
        path = self._next_path()

        def start(index: int, quota: Quota) -> Awaitable[T]:
            return parts[index](self._below(f"{path}.{index}", quota))

        return await self._quota.gather([partial(start, index) for index in range(len(parts))])

    async def ask(self, model: Model, request: Request, *, shared_as: str | None = None) -> Reply:
        request = replace(request, place=self._next_path())
        owner = request.place if shared_as is None else [shared_as]
        key = self._replay.reply_key(owner, model, request)
        return await self._replay.ask(key, self.generation, model, request, self._quota)

    async def meet(
        self, scorer: str, batches: Sequence[Sequence[Meeting]], play: Play, *, may_hang: bool = False
    ) -> dict[Meeting, Trial]:
        self._next_path()
        trials, remaining = await self._replay.affordable(scorer, batches, self._quota)

        async def run(place: RunContext, meetings: Sequence[Meeting]) -> Sequence[Trial]:
            async with self._replay.limited() if may_hang else nullcontext():
                return await play(meetings, place)

        def start(batch: Sequence[Meeting], quota: Quota) -> Awaitable[dict[Meeting, Trial]]:
            # A resume skips the batches on record, so a batch's place is named by its content, not by its position.
            first = batch[0]
            place = self._below(f"trial/{content_id(scorer, first.candidate.id, first.opponent, first.repeat)}", quota)
            return self._replay.play(scorer, self.generation, batch, partial(run, place), quota)

        for played in await self._quota.gather([partial(start, batch) for batch in remaining]):
            trials |= played
        return {meeting: trials[meeting] for batch in batches for meeting in batch if meeting in trials}

    async def remember(self, key: Sequence[Json], compute: Callable[[], Awaitable[Json]]) -> Json:
        return await self._replay.remember(content_id(*key), compute)

    def warn(self, code: str, message: str) -> None:
        self._replay.warn(code, self.generation, message)

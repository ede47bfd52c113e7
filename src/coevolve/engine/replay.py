"""Rule 4: all that is paid for goes through here, to be budgeted, journalled on arrival, and never bought twice."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from math import inf

from coevolve.core.chat import MeteredModel, Model, Reply, Request
from coevolve.core.errors import BudgetReached
from coevolve.core.identity import Json, content_id
from coevolve.core.settings import Settings
from coevolve.core.trial import FREE, Meeting, Trial
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import Quota, cancel
from coevolve.engine.deadline import Deadline
from coevolve.engine.events import Listener, Notice
from coevolve.engine.metering import CallMeter, OpenRequests, known, larger
from coevolve.engine.pricing import Pricing
from coevolve.store.journal import Journal
from coevolve.store.migrations import INHERITED, inherited_key
from coevolve.store.reader import IN_FLIGHT

Key = tuple[str | int, ...]


class Replay:
    """Work journalled after the last commit is charged to its quota again when a resume meets it, so that the resumed
    run shares out its budget as the unbroken one did. `_real` counts each purchase once, and guards the caps even if
    the resumed run takes another path."""

    def __init__(self, journal: Journal, settings: Settings, budget: Budget, listen: Listener, committed: int) -> None:
        if committed < 0:  # What kept the seeds from a score may have been mended on the server.
            journal.retire_rejections()
        self.journal = journal
        self.seed = settings.seed
        self.usage = journal.usage()
        self.short = False
        self.deadline = Deadline(budget.minutes)
        self.pricing: Pricing | None = None
        self._listen = listen
        self._warned: set[str] = set()
        self._real = Quota.of(budget, journal.charged(up_to=inf))
        self._requests = OpenRequests(journal, self._real)
        self._unbilled = journal.work_after(committed)
        self.inherited = {key[0] for key in self._unbilled if str(key[0]).startswith(INHERITED)}
        self._dearest = journal.dearest_trial()
        self._calls: set[asyncio.Task[Reply]] = set()
        self._landing = False
        self._busy: dict[Key, asyncio.Event] = {}
        self._lines: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(settings.concurrency))
        self._batches = asyncio.Semaphore(settings.concurrency)

    def warn(self, code: str, generation: int, message: str) -> None:
        if code not in self._warned:
            self._warned.add(code)
            self.journal.warn(code, generation, message)
            self._listen(Notice(self.journal.secrets.hide(message), warning=True))

    def warn_of_lost_requests(self, generation: int) -> None:
        """Call it as a run resumes."""
        if self._real.left.keys() - {"trials"} and (lost := self.journal.requests(IN_FLIGHT)):
            self.warn(
                "in_flight",
                generation,
                f"Requests that were in flight when the run stopped ({len(lost)}) may have been billed, so the budget "
                "counts them at the most that they could have cost. The run's totals leave them out.",
            )

    def reply_key(self, owner: Json, model: Model, request: Request) -> str:
        """Covers the request, and the model's settings that shape the reply.

        Release 0.1 left the settings out. Its replies stand until the settings are revised, except for those that only
        show a fault of the settings.
        """
        asked = (owner, model.name, request.system, request.turns, request.max_tokens, request.temperature)
        if (inherited := inherited_key(request.place, model.name)) in self.inherited:
            return inherited
        if not (isinstance(model, MeteredModel) and model.fingerprint):
            return content_id(*asked, request.extra) if request.extra else content_id(*asked)
        if not (model.revised or request.extra):
            old = self.journal.reply(key := content_id(*asked))
            if old and old.finish != "rejected" and (old.finish != "cut_off" or old.text.strip()):
                return key
        return content_id(*asked, model.fingerprint, request.extra)

    async def ask(self, key: str, generation: int, model: Model, request: Request, quota: Quota) -> Reply:
        reply = self.journal.reply(key)
        if reply and (key,) not in self._unbilled:
            return reply
        ceiling = model.ceiling(request)
        if self.pricing and request.place.startswith("trial/"):
            self.pricing.note_ceiling(ceiling)
        await self._take(quota, ceiling)
        try:
            async with self._claim([(key,)]):
                reply = self.journal.reply(key) or await self._buy(key, generation, model, request, quota)
        finally:
            quota.charge(ceiling, times=-1)
        if (key,) in self._unbilled:
            self._unbilled.remove((key,))
            quota.charge(known(reply.usage, ceiling))
        return reply

    async def _buy(self, key: str, generation: int, model: Model, request: Request, quota: Quota) -> Reply:
        meter = CallMeter(
            self._requests,
            quota,
            model,
            keeping=lambda: self.pricing.held if self.pricing else {},
            too_late=lambda: self._landing or self.deadline.passed,
            warn=lambda code, message: self.warn(code, generation, message),
        )

        async def call() -> Reply:
            try:
                async with self.limited():
                    reply = await _complete(model, request, meter)
                self._unbilled.add((key,))
                self.usage += reply.usage
                return meter.settle(key, generation, request, reply)
            finally:
                meter.abandon()
                self.usage += meter.lost

        async with self._lines[model.name]:
            # A call that was sent will be billed, so it outlives a cancelled slot for long enough to be journalled.
            task = asyncio.create_task(call())
            self._calls.add(task)
            reply = await asyncio.shield(task)
            self._calls.remove(task)
            return reply

    @asynccontextmanager
    async def limited(self) -> AsyncIterator[None]:
        """Around work that may hang. Raises BudgetReached where `budget.minutes` cut it off."""
        with self._noting_shortage():
            async with self.deadline.limit():
                yield

    async def _take(self, quota: Quota, cost: Usage, *, timed: bool = False) -> None:
        with self._noting_shortage():
            if timed and self.deadline.passed:
                raise BudgetReached
            await quota.take(cost)

    @contextmanager
    def _noting_shortage(self) -> Iterator[None]:
        try:
            yield
        except BudgetReached:
            self.short = True
            raise

    async def affordable(
        self, scorer: str, batches: Sequence[Sequence[Meeting]], quota: Quota
    ) -> tuple[dict[Meeting, Trial], list[list[Meeting]]]:
        """The trials on record, and the batches of other meetings that the quota has now paid for."""
        wanted = dict.fromkeys(meeting for batch in batches for meeting in batch)
        found = self.journal.recorded(scorer, wanted)
        due = [m for m in wanted if m not in found or _key(scorer, m) in self._unbilled]
        granted = await quota.take_trials(len(due))
        self.short |= granted < len(due)
        for meeting in due[granted:]:
            found.pop(meeting, None)
        new = set()
        for meeting in due[:granted]:
            if meeting in found:
                self._unbilled.discard(_key(scorer, meeting))
                quota.charge(found[meeting].usage)
            else:
                new.add(meeting)
        remaining = []
        for batch in batches:
            if own := [meeting for meeting in dict.fromkeys(batch) if meeting in new]:
                new.difference_update(own)
                remaining.append(own)
        return found, remaining

    async def play(
        self,
        scorer: str,
        generation: int,
        batch: Sequence[Meeting],
        run: Callable[[Sequence[Meeting]], Awaitable[Sequence[Trial]]],
        quota: Quota,
    ) -> dict[Meeting, Trial]:
        """Play and journal a batch whose trials the quota has paid for. What the budget cuts short is left out."""
        keys = [_key(scorer, meeting) for meeting in batch]
        # What a scorer pays for by itself is known only afterwards, so room is kept for the dearest trial so far.
        room, played = self._dearest * len(batch), 0
        trials: dict[Meeting, Trial] = {}
        with suppress(BudgetReached):
            await self._take(quota, room)
            try:
                async with self._claim(keys), quota.holding(self._batches):
                    trials = self.journal.recorded(scorer, batch)
                    if rest := [meeting for meeting in batch if meeting not in trials]:
                        trials |= await self._run(scorer, generation, rest, run, quota)
                        played = len(rest)
            finally:
                quota.charge(room, times=-1)
        quota.charge(Usage(trials=len(batch) - played), times=-1)
        return trials

    async def _run(
        self,
        scorer: str,
        generation: int,
        batch: Sequence[Meeting],
        run: Callable[[Sequence[Meeting]], Awaitable[Sequence[Trial]]],
        quota: Quota,
    ) -> dict[Meeting, Trial]:
        count = Usage(trials=len(batch))
        room = count + self._dearest * len(batch)
        await self._take(self._real, room, timed=True)
        try:
            trials = dict(zip(batch, await run(batch), strict=True))
        finally:
            self._real.charge(room, times=-1)
        paid = FREE
        for trial in trials.values():
            if trial.usage != FREE:
                paid += trial.usage
                self._dearest = larger(self._dearest, trial.usage)
        self.usage += count + paid
        self._real.charge(count + paid)
        quota.charge(paid)
        return self.journal.add_trials(scorer, generation, trials)

    async def remember(self, key: str, compute: Callable[[], Awaitable[Json]]) -> Json:
        async with self._claim([(key,)]):
            return json.loads(self.journal.memo(key) or self.journal.add_memo(key, await compute()))

    @asynccontextmanager
    async def _claim(self, keys: Sequence[Key]) -> AsyncIterator[None]:
        """Wait until nobody else is working on these keys, and keep others off them meanwhile."""
        while other := next((self._busy[key] for key in keys if key in self._busy), None):
            await other.wait()
        done = asyncio.Event()
        self._busy.update(dict.fromkeys(keys, done))
        try:
            yield
        finally:
            for key in keys:
                del self._busy[key]
            done.set()

    async def land(self, seconds: float) -> None:
        """Give the calls in flight this long to arrive and be journalled, then drop them. No more are sent."""
        self._landing = True
        try:
            if self._calls:
                await asyncio.wait(self._calls, timeout=seconds)
        finally:
            await cancel(self._calls)


def _key(scorer: str, meeting: Meeting) -> Key:
    return (scorer, meeting.candidate.id, meeting.opponent, meeting.repeat)


async def _complete(model: Model, request: Request, meter: CallMeter) -> Reply:
    if isinstance(model, MeteredModel):
        return await model.complete_metered(request, meter)
    await meter.reserve(model.ceiling(request))
    try:
        return await model.complete(request)
    except Exception:
        meter.refund()
        raise

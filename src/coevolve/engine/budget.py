"""The budget, shared out so that caps are hard and who gets the last call never depends on timing.

Work that overlaps gets equal shares. A part that outgrows its share waits; once every part has ended or is waiting, the
waiting ones go on one at a time, in order, each with all that is left. Far from a cap nothing ever waits.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from math import ceil
from typing import Any, TypeVar

from coevolve.core.errors import BudgetReached
from coevolve.core.usage import Budget, Usage

T = TypeVar("T")

# Amounts are whole numbers, so that shares add up exactly. Dollars are counted in billionths.
UNITS = {"calls": 1, "trials": 1, "tokens": 1, "dollars": 10**9}


def in_units(name: str, value: float | None) -> int:
    return ceil(round((value or 0) * UNITS[name], 3))


class Quota:
    """`left` holds only what is capped, so an empty mapping is an unlimited quota."""

    def __init__(self, left: Mapping[str, int], parent: "Quota | None" = None) -> None:
        self.left = dict(left)
        self._parent = parent
        self._merged = False
        self.waiting = asyncio.Event()
        self._turn = asyncio.Event()
        self._held: list[asyncio.Semaphore] = []

    @classmethod
    def of(cls, budget: Budget, spent: Usage) -> "Quota":
        caps = {name: getattr(budget, name) for name in UNITS if getattr(budget, name) is not None}
        return cls({name: in_units(name, cap) - in_units(name, getattr(spent, name)) for name, cap in caps.items()})

    def fits(self, cost: Usage, keeping: Mapping[str, int] | None = None) -> bool:
        """Whether this can be paid without touching the amounts in `keeping`."""
        spare = {name: left - (keeping or {}).get(name, 0) for name, left in self.left.items()}
        return all(in_units(name, getattr(cost, name)) <= max(left, 0) for name, left in spare.items())

    def charge(self, cost: Usage, *, times: int = 1) -> None:
        """Count a cost whether it fits or not. `times=-1` gives it back."""
        if self._merged and self._parent:
            return self._parent.charge(cost, times=times)
        for name in self.left:
            self.left[name] -= times * in_units(name, getattr(cost, name))
        return None

    async def take(self, cost: Usage) -> None:
        """Raises BudgetReached if the cost does not fit even with all that is left."""
        holder = await self._holder(cost)
        if not holder.fits(cost):
            raise BudgetReached
        holder.charge(cost)

    async def take_trials(self, wanted: int) -> int:
        """Take as many of these trials as there are left, and say how many that is."""
        holder = await self._holder(Usage(trials=wanted))
        granted = max(0, min(wanted, holder.left.get("trials", wanted)))
        holder.charge(Usage(trials=granted))
        return granted

    async def _holder(self, cost: Usage) -> "Quota":
        """This quota if the cost fits in it; else, when its turn comes, the nearest that holds enough, or the root."""
        if self._parent is None or (not self._merged and self.fits(cost)):
            return self
        while self._held:
            self._held.pop().release()
        self.waiting.set()
        await self._turn.wait()
        return await self._parent._holder(cost)

    @asynccontextmanager
    async def holding(self, seat: asyncio.Semaphore) -> AsyncIterator[None]:
        """Hold a seat while working. It is given up on waiting for a turn, which comes only after the others ran."""
        await seat.acquire()
        self._held.append(seat)
        try:
            yield
        finally:
            if seat in self._held:
                self._held.remove(seat)
                seat.release()

    @property
    def source(self) -> "Quota":
        """The quota that this one spends from."""
        return self._parent.source if self._merged and self._parent else self

    def lend(self, amounts: Mapping[str, int]) -> "Quota":
        source = self.source
        for name in source.left:
            source.left[name] -= amounts.get(name, 0)
        return Quota({name: amounts.get(name, 0) for name in source.left}, self)

    def share(self, ways: int) -> dict[str, int]:
        return {name: max(left, 0) // ways for name, left in self.source.left.items()}

    def merge(self) -> None:
        """Give the parent back what is left here, and spend from the parent from now on."""
        if self._parent and not self._merged:
            self._merged = True
            for name, left in self.left.items():
                self._parent.source.left[name] += left

    def release(self) -> None:
        """Let the work that waits here go on."""
        self.merge()
        self._turn.set()

    async def settled(self, work: "asyncio.Future[T]") -> None:
        """Wait until the work has ended or is waiting for more. Raises what the work raised."""
        waiter = asyncio.ensure_future(self.waiting.wait())
        try:
            await asyncio.wait([work, waiter], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        finally:
            waiter.cancel()
        if work.done():
            work.result()

    async def gather(self, parts: Sequence[Callable[["Quota"], Awaitable[T]]]) -> list[T]:
        """A part's BudgetReached is raised once the others have ended; any other error ends them at once."""
        if len(parts) <= 1:
            return [await part(self) for part in parts]
        share = self.share(len(parts))
        quotas = [self.lend(share) if self.left else self for _ in parts]
        tasks = [asyncio.create_task(_caught(part, quota)) for part, quota in zip(parts, quotas, strict=True)]
        try:
            if self.left:
                await _all_of(quota.settled(task) for quota, task in zip(quotas, tasks, strict=True))
                for quota in quotas:
                    quota.merge()
                for quota, task in zip(quotas, tasks, strict=True):
                    quota.release()
                    await task
            outcomes = await asyncio.gather(*tasks)
        finally:
            await cancel(tasks)
        if any(outcome is None for outcome in outcomes):
            raise BudgetReached
        return [outcome[0] for outcome in outcomes if outcome]


async def _caught(part: Callable[[Quota], Awaitable[T]], quota: Quota) -> tuple[T] | None:
    try:
        return (await part(quota),)
    except BudgetReached:
        return None


async def _all_of(waits: Iterable[Coroutine[Any, Any, None]]) -> None:
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)


async def cancel(tasks: Iterable["asyncio.Future[Any]"]) -> None:
    """End these tasks and wait for them. Their errors are dropped: the caller is already raising the first."""
    tasks = list(tasks)
    if running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running)
    for task in tasks:
        if not task.cancelled():
            task.exception()

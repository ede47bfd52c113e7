"""Quick calls of the anchor that come at about the same time share one process, which costs far more than they do."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from coevolve.core.execution import Call, Outcome

LINGER = 0.04  # Seconds that the first caller waits for others: little beside the model call that came before.
QUICK = 0.005  # Calls that took more CPU seconds than this are better run side by side.


@dataclass
class _Batch:
    calls: list[Call] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class CallPool:
    """Each call is seeded by itself, so its outcome does not depend on its company. If a shared process is killed or
    cannot run, every caller asks again alone, and nobody is blamed for another's call."""

    def __init__(self, run: Callable[[Sequence[Call], int], Awaitable[list[Outcome]]]) -> None:
        self._run = run
        self._open: dict[int, _Batch] = {}
        self._quick = False

    async def call(self, calls: Sequence[Call], seed: int) -> list[Outcome]:
        if not calls:
            return []
        outcomes = (self._quick and await self._shared(calls, seed)) or await self._run(calls, seed)
        self._quick = _finished(outcomes) and sum(outcome.cpu_seconds for outcome in outcomes) < QUICK
        return outcomes

    async def _shared(self, calls: Sequence[Call], seed: int) -> list[Outcome]:
        batch = self._open.setdefault(seed, _Batch())
        start = len(batch.calls)
        batch.calls += calls
        if start == 0:
            await self._lead(batch, seed)
        await batch.done.wait()
        return batch.outcomes[start : start + len(calls)] if _finished(batch.outcomes) else []

    async def _lead(self, batch: _Batch, seed: int) -> None:
        try:
            try:
                await asyncio.sleep(LINGER)
            finally:
                del self._open[seed]
            batch.outcomes = await self._run(batch.calls, seed)
        finally:
            batch.done.set()


def _finished(outcomes: Sequence[Outcome]) -> bool:
    return all(outcome.status in ("ok", "raised") for outcome in outcomes)

"""The one place where calls are tried again, and where the number in flight is bounded. The SDKs retry nothing."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from random import SystemRandom
from typing import TypeVar

from coevolve.core.errors import Outage

T = TypeVar("T")

FIRST_WAIT = 0.5
# A server that asks for a longer wait than this is down for our purposes: a resumable stop serves the user better.
LONGEST_WAIT = 120.0
# Most rate limits are by the minute. A call that meets one goes on trying for this many first waits, 20 s, a retry.
RATE_LIMIT_PATIENCE = 40


class Transient(Exception):
    """A failure that may pass. `wait` is the pause that the server asked for, `crowded` says that it had too much,
    `limited` that this was a rate limit, and `billed` that the request may be paid for all the same."""

    def __init__(
        self,
        message: str,
        *,
        wait: float | None = None,
        crowded: bool = False,
        limited: bool = False,
        billed: bool = False,
    ) -> None:
        super().__init__(message)
        self.wait, self.crowded, self.limited, self.billed = wait, crowded, limited, billed


class Throttle:
    """Admits calls in order of arrival, `limit` at once.

    A crowded server halves the limit, once for all the calls that were in flight together. Each full round of
    successes raises it by one, up to where it began.
    """

    def __init__(self, limit: int) -> None:
        self.limit = self._most = limit
        self._running = self._successes = self._halvings = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def run(self, call: Callable[[], Awaitable[T]]) -> T:
        await self._enter()
        halvings = self._halvings
        try:
            result = await call()
        except Transient as failure:
            if failure.crowded and halvings == self._halvings:
                self.limit, self._successes, self._halvings = max(1, self.limit // 2), 0, halvings + 1
            raise
        else:
            self._successes += 1
            if self._successes >= self.limit:
                self.limit, self._successes = min(self._most, self.limit + 1), 0
            return result
        finally:
            self._leave()

    async def _enter(self) -> None:
        if self._running < self.limit and not self._waiting:
            self._running += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._leave()
            raise

    def _leave(self) -> None:
        self._running -= 1
        while self._waiting and self._running < self.limit:
            turn = self._waiting.popleft()
            if not turn.done():
                self._running += 1
                turn.set_result(None)


async def with_retries(call: Callable[[], Awaitable[T]], *, name: str, retries: int, throttle: Throttle) -> T:
    """The result of `call`, tried again after each Transient. Raises Outage, naming `name`, once retries are spent."""
    started = time.monotonic()
    tries, waited = 0, 0.0
    while True:
        try:
            return await throttle.run(call)
        except Transient as failure:
            tries += 1
            wait = _backoff(tries) if failure.wait is None else failure.wait
            if wait > LONGEST_WAIT:
                raise Outage(f"{name} asks for a wait of {wait:.0f} s: {failure}") from None
            if tries > retries and failure.limited and wait and waited < retries * RATE_LIMIT_PATIENCE * FIRST_WAIT:
                wait = max(wait, _backoff(tries))
            elif tries > retries:
                spent = f"{tries} times in {time.monotonic() - started:.0f} s" if retries else "with no retry allowed"
                raise Outage(f"{name} failed {spent}: {failure}") from None
        waited += wait
        await asyncio.sleep(wait)


def _backoff(tries: int) -> float:
    """Doubling, with jitter so that calls which failed together do not return together."""
    return min(FIRST_WAIT * 2.0 ** min(tries - 1, 16), LONGEST_WAIT / 2) * SystemRandom().uniform(0.75, 1.25)

"""`budget.minutes`: when work may no longer start, and when work that hangs is abandoned."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf

from coevolve.core.errors import BudgetReached

# Work in flight has been paid for, so past the cap it gets the longest of: these seconds, this share of the cap, and
# this many times the longest that any work has taken.
GRACE_SECONDS, GRACE_SHARE, GRACE_TIMES = 4.0, 0.1, 2


class Deadline:
    """The search starts nothing past the cap. The seeds and the verdict do, since a run is worth nothing without them,
    until one piece of their work has to be abandoned."""

    def __init__(self, minutes: float | None) -> None:
        self.began = time.monotonic()
        self._seconds = inf if minutes is None else 60 * minutes
        self._searching = self._abandoned = False
        self._longest = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @property
    def left(self) -> float:
        """Seconds. Infinite with no cap."""
        return self._seconds - self.elapsed

    @property
    def passed(self) -> bool:
        """Whether no more work may start."""
        return self._abandoned or (self._searching and self.elapsed > self._seconds)

    def start_search(self) -> None:
        self._searching = True

    def start_verdict(self) -> None:
        """What hung in the search, such as the model that writes, may play no part in the verdict."""
        self._searching = self._abandoned = False

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Cancels the work, and raises BudgetReached, if it outlasts both the cap and its grace."""
        started = self.elapsed
        grace = max(GRACE_SECONDS, GRACE_SHARE * self._seconds, GRACE_TIMES * self._longest)
        timeout = asyncio.timeout(None if self._seconds == inf else max(self._seconds - started, 0) + grace)
        try:
            async with timeout:
                yield
        except TimeoutError:
            if not timeout.expired():
                raise
            self._abandoned = True
            raise BudgetReached from None
        self._longest = max(self._longest, self.elapsed - started)

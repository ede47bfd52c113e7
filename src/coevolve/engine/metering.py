"""Every request that may be billed counts: one that timed out, and one that was in flight when the process died.

A request is written to the journal at its ceiling before it is sent. Its reply takes that entry's place, and a refusal
that is not billed removes it. Otherwise it stays, and counts against the caps in every resume.
"""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict
from math import inf

from coevolve.core.chat import Model, Reply, Request
from coevolve.core.errors import BudgetReached
from coevolve.core.usage import Usage
from coevolve.engine.budget import Quota
from coevolve.store.journal import Journal

OVERRUNS = "overruns"


class OpenRequests:
    """The requests in flight, whose ceilings are held in `total`: what is left of the whole run's budget.

    A model that has once cost more than its ceiling reserves that much from then on, in every resume.
    """

    def __init__(self, journal: Journal, total: Quota) -> None:
        self.journal, self.total = journal, total
        self._count = 0
        self._overruns = {name: Usage(**cost) for name, cost in (journal.meta(OVERRUNS) or {}).items()}
        self._closed = asyncio.Event()

    def reservation(self, model: str, ceiling: Usage) -> Usage:
        return larger(ceiling, self._overruns[model]) if model in self._overruns else ceiling

    def note_overrun(self, model: str, cost: Usage) -> None:
        self._overruns[model] = self.reservation(model, cost)
        self.journal.set_meta(**{OVERRUNS: {name: asdict(cost) for name, cost in self._overruns.items()}})

    async def open(self, ceiling: Usage, keeping: Mapping[str, int]) -> int:
        """Gives the request's entry. Raises BudgetReached if it does not fit even once the others have ended."""
        while not self.total.fits(ceiling, keeping):
            if not self._count:
                raise BudgetReached
            self._closed.clear()
            await self._closed.wait()
        entry = self.journal.open_request(ceiling)
        self.total.charge(ceiling)
        self._count += 1
        return entry

    def close(self, ceiling: Usage, cost: Usage) -> None:
        self.total.charge(ceiling, times=-1)
        self.total.charge(cost)
        self._count -= 1
        self._closed.set()


class CallMeter:
    """Fits `core.chat.Meter`. `lost` is the cost of the call's requests that gave no reply.

    `quota` has paid for one request. Another may use whatever the run has left, but for what `keeping` gives.
    """

    def __init__(
        self,
        requests: OpenRequests,
        quota: Quota,
        model: Model,
        *,
        keeping: Callable[[], Mapping[str, int]],
        too_late: Callable[[], bool],
        warn: Callable[[str, str], None],
    ) -> None:
        self.lost = Usage()
        self._requests, self._journal, self._quota, self._model = requests, requests.journal, quota, model
        self._keeping, self._too_late, self._warn = keeping, too_late, warn
        self._entry: int | None = None
        self._ceiling = Usage()

    async def reserve(self, ceiling: Usage) -> None:
        if self._too_late():
            raise BudgetReached
        ceiling = self._requests.reservation(self._model.name, ceiling)
        self._entry = await self._requests.open(ceiling, self._keeping() if self.lost.calls else {})
        self._ceiling = ceiling

    def refund(self) -> None:
        if entry := self._close(Usage()):
            self._journal.close_request(entry, None)

    def write_off(self, usage: Usage | None = None) -> None:
        cost = self._ceiling if usage is None else known(usage, self._ceiling)
        if entry := self._close(cost):
            self.lost += cost
            self._quota.charge(cost)
            self._journal.close_request(entry, cost)
        if usage is None:
            self.warn(
                f"unanswered:{self._model.name}",
                f"A request to {self._model.name} gave no reply, but may be billed. Each such request counts as a "
                "call, at the most that it could have cost.",
            )

    def abandon(self) -> None:
        """A request that is still in flight keeps its entry, as it would if the process died."""
        if self._close(self._ceiling):
            self._quota.charge(self._ceiling)

    def settle(self, key: str, generation: int, request: Request, reply: Reply) -> Reply:
        """Journal the reply in place of its request, and give it as a resume would read it."""
        cost = known(reply.usage, self._ceiling)
        if (entry := self._close(cost)) is None:
            self._requests.total.charge(cost)
        return self._journal.add_reply(key, generation, self._model.name, request, reply, cost, closing=entry)

    def warn(self, code: str, message: str) -> None:
        self._warn(code, message)

    def _close(self, cost: Usage) -> int | None:
        entry, self._entry = self._entry, None
        if entry:
            self._requests.close(self._ceiling, cost)
            if (cost.tokens or 0) > (self._ceiling.tokens or inf):
                self._requests.note_overrun(self._model.name, cost)
        return entry


def known(usage: Usage, ceiling: Usage) -> Usage:
    """Unknown is not zero: the budget counts it as the most that it could have been."""
    tokens = ceiling.tokens if usage.tokens is None else usage.tokens
    return Usage(calls=usage.calls, tokens=tokens, dollars=ceiling.dollars if usage.dollars is None else usage.dollars)


def larger(one: Usage, other: Usage) -> Usage:
    """In each unit. An amount is unknown only if both are."""
    tokens = [each.tokens for each in (one, other) if each.tokens is not None]
    dollars = [each.dollars for each in (one, other) if each.dollars is not None]
    return Usage(
        calls=max(one.calls, other.calls), tokens=max(tokens, default=None), dollars=max(dollars, default=None)
    )

"""Telling the budget of each request that a model sends."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from coevolve.core.chat import Meter
from coevolve.core.errors import CoevolveError
from coevolve.core.usage import Usage
from coevolve.models.refusals import Refusal
from coevolve.models.retry import Transient

log = logging.getLogger("coevolve")


@asynccontextmanager
async def metered(meter: Meter, ceiling: Usage) -> AsyncIterator[None]:
    """Around one request. If it succeeds or is cancelled, it stays reserved."""
    await meter.reserve(ceiling)
    try:
        yield
    except (Refusal, Transient) as failure:
        if failure.billed:
            meter.write_off()
        else:
            meter.refund()
        raise
    except CoevolveError:
        meter.refund()
        raise


class Unmetered:
    """The meter for calls outside a run, where there is no budget, and warnings go to the log."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    async def reserve(self, ceiling: Usage) -> None:
        pass

    def refund(self) -> None:
        pass

    def write_off(self, usage: Usage | None = None) -> None:
        pass

    def warn(self, code: str, message: str) -> None:
        if code not in self._warned:
            self._warned.add(code)
            log.warning(message)

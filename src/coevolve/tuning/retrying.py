"""Failures of a service that the pipeline calls with a client of its own. They are no configuration's fault."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from coevolve.core.errors import Outage
from coevolve.core.trial import OK
from coevolve.tuning.invocation import Invocation
from coevolve.tuning.outcome import PipelineOutcome
from coevolve.tuning.scores import last_line
from coevolve.tuning.service_errors import DOWN

# The pause before each retry, in seconds. A longer failure is better served by a stop that can be resumed.
WAITS = (0.1, 0.4, 1.5, 4.0)

Sit = Callable[[Sequence[Invocation]], Awaitable[list[PipelineOutcome]]]


class Retrier:
    """Tries again the calls that failed on a service.

    A failure that lasts may still be the configuration's, if it picks a dead address or too large a request. So a call
    that worked before is repeated as a control: if that works now, the failure stands, and otherwise it is an outage.
    """

    def __init__(self) -> None:
        self._control: Invocation | None = None

    async def sit(self, sit: Sit, invocations: Sequence[Invocation]) -> list[PipelineOutcome]:
        """Raises Outage. An outcome's usage includes that of its earlier tries."""
        outcomes = await sit(invocations)
        self._note(invocations, outcomes)
        for wait in WAITS:
            if not _failing(outcomes):
                return outcomes
            await asyncio.sleep(wait)
            await self._retry(sit, invocations, outcomes)
        if failing := _failing(outcomes):
            first = outcomes[failing[0]]
            if self._control is None:
                if first.service == DOWN:
                    raise _outage(first)
                return outcomes
            [control] = await sit([self._control])
            if control.service:
                raise _outage(first)
            outcomes[failing[0]] = replace(first, usage=first.usage + control.usage)
            # The service may have come back just now.
            await self._retry(sit, invocations, outcomes)
        return outcomes

    async def _retry(self, sit: Sit, invocations: Sequence[Invocation], outcomes: list[PipelineOutcome]) -> None:
        failing = _failing(outcomes)
        for place, outcome in zip(failing, await sit([invocations[place] for place in failing]), strict=True):
            outcomes[place] = replace(outcome, usage=outcomes[place].usage + outcome.usage)
        self._note(invocations, outcomes)

    def _note(self, invocations: Sequence[Invocation], outcomes: Sequence[PipelineOutcome]) -> None:
        for invocation, outcome in zip(invocations, outcomes, strict=True):
            if outcome.status == OK:
                self._control = invocation


def _failing(outcomes: Sequence[PipelineOutcome]) -> list[int]:
    return [place for place, outcome in enumerate(outcomes) if outcome.service]


def _outage(outcome: PipelineOutcome) -> Outage:
    return Outage(
        f"A service that the pipeline calls failed {len(WAITS) + 1} times in a row: {last_line(outcome.feedback)}. "
        "No configuration was blamed for it. Run again when it is back."
    )

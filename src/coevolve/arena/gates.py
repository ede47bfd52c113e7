"""What the gates of both tracks share."""

from collections.abc import Awaitable, Callable

from coevolve.arena.briefs import Fault
from coevolve.core.context import Context
from coevolve.core.identity import Json


async def remembered_gate(
    scope: str, source: str, examine: Callable[[], Awaitable[Fault | None]], context: Context
) -> Fault | None:
    """A fault goes into the next request to the model. It is journalled, so that a resume asks the same question even
    where a time limit decided it."""

    async def compute() -> Json:
        fault = await examine()
        return None if fault is None else [fault.cause, fault.message]

    found = await context.remember(["gate", scope, source], compute)
    return None if found is None else Fault(*found)

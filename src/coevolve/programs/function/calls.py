"""Making many calls in the sandbox, some of which may be killed."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.execution import Call, Execution, Outcome, Sandbox

PATIENCE = 3
SKIPPED = Outcome("skipped", message="it was not run, since smaller cases had already passed a limit")
_SLOW_DEATHS = ("timeout", "memory")


class NotLoaded(Exception):
    """The source did not load, or lacks a function that was called."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(ending(outcome))
        self.outcome = outcome


async def run_calls(
    sandbox: Sandbox, execution: Execution, calls: Sequence[Call], *, patience: int = PATIENCE
) -> list[Outcome]:
    """An outcome for each call, in order. Raises NotLoaded.

    The smallest inputs run first. Running out of time or memory is slow, so after `patience` such deaths the larger
    inputs are skipped.
    """
    waiting = sorted(range(len(calls)), key=lambda at: len(calls[at].args))
    outcomes = [SKIPPED] * len(calls)
    while waiting and patience:
        batch = [calls[at] for at in waiting]
        executed = await sandbox.execute(replace(execution, calls=batch, stop_at_kill=True))
        if not executed.load.ok:
            raise NotLoaded(executed.load)
        made = [outcome for outcome in executed.outcomes if outcome.status != "skipped"]
        for at, outcome in zip(waiting, made, strict=False):
            outcomes[at] = outcome
        waiting = waiting[len(made) :] if made else []
        patience -= sum(outcome.status in _SLOW_DEATHS for outcome in made)
    return outcomes


def ending(outcome: Outcome) -> str:
    """How a call that gave no value ended, in a few words."""
    message = outcome.message.strip()
    if outcome.exception and not message.startswith(outcome.exception):
        return f"{outcome.exception}: {message}" if message else outcome.exception
    return message or outcome.status

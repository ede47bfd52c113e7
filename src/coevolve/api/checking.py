"""What `coevolve check` finds out about a task without running it."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from coevolve.api.assembly import RunRequest, assembled
from coevolve.core.context import Context
from coevolve.core.errors import BudgetReached, InputError
from coevolve.core.usage import Usage
from coevolve.engine.budget import Quota
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.events import Event, Notice
from coevolve.engine.forecast import Forecast, forecast, repriced
from coevolve.engine.replay import Replay
from coevolve.models.probe import REQUEST, probe
from coevolve.models.roles import Roles
from coevolve.store.journal import Journal


@dataclass(frozen=True)
class CheckResult:
    seen: list[str]
    warnings: list[str]
    forecast: Forecast
    spent: Usage


async def check(request: RunRequest, *, run_pipeline: bool) -> CheckResult:
    """Raises InputError for what would stop a run."""
    warnings = [ignored] if (ignored := request.ignored_warning()) else []

    def listen(event: Event) -> None:
        if isinstance(event, Notice):
            warnings.append(event.message)

    with request.source.locating(), tempfile.TemporaryDirectory() as scratch, Journal(Path(scratch)) as journal:
        async with assembled(request, journal, None) as (job, resources):
            forecast(job.estimate(), resources.settings, resources.budget)  # Refuses a budget before any is spent.
            replay = Replay(journal, resources.settings, resources.budget, listen, -1)
            place = RunContext(replay, Quota.of(resources.budget, Usage()), RunHistory(journal, {}, -1), 0, "check")
            try:
                seen = await _probe_models(resources.roles, place) if run_pipeline else []
                seen += await job.check(place, run_pipeline=run_pipeline)
            except BudgetReached:
                raise InputError("The budget does not cover trying the seeds. Raise it.", key=["budget"]) from None
            estimate = repriced(job.estimate(), _cost_of_trials(journal), resources.budget)
            outlook = forecast(estimate, resources.settings, resources.budget)
            seen += [
                f"The {track.info.name} track is idle: {track.info.idle}" for track in job.tracks if track.info.idle
            ]
            warnings += [f"{name} is not set, and a run needs that key." for name in resources.roles.missing_keys()]
            if outlook.cap and outlook.generations < 2:
                warnings.append(f"The budget leaves little for the search: {outlook.describe()}")
            return CheckResult(seen, warnings, outlook, replay.usage)


async def _probe_models(roles: Roles, context: Context) -> list[str]:
    seen = []
    for model in roles.specified():
        try:
            seen.append(await probe(model, context.ask))
        except BudgetReached:
            most = model.ceiling(REQUEST)
            raise InputError(
                f"The budget does not cover a call to {model.name}"
                + (f", which reserves {most.tokens:,} tokens" if most.tokens else "")
                + ". Raise it, or lower the model's max_tokens.",
                key=["budget"],
            ) from None
    return seen


def _cost_of_trials(journal: Journal) -> Usage:
    """The journal's sums take an unknown amount for 0."""
    spent, _ = journal.spent_on_trials(0, replies=True)
    total = journal.usage()
    return replace(spent, tokens=total.tokens and spent.tokens, dollars=total.dollars and spent.dollars)

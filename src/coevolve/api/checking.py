"""What `coevolve check` finds out about a task without running it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from coevolve.api.assembly import RunRequest, assembled
from coevolve.core.errors import BudgetReached, InputError
from coevolve.core.usage import Usage
from coevolve.engine.budget import Quota
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.events import Event, Notice
from coevolve.engine.forecast import Forecast, forecast
from coevolve.engine.replay import Replay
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
            outlook = forecast(job.estimate(), resources.settings, resources.budget)
            replay = Replay(journal, resources.settings, resources.budget, listen, -1)
            place = RunContext(replay, Quota.of(resources.budget, Usage()), RunHistory(journal, {}, -1), 0, "check")
            try:
                seen = list(await job.check(place, run_pipeline=run_pipeline))
            except BudgetReached:
                raise InputError("The budget does not cover trying the seeds. Raise it.", key=["budget"]) from None
            seen += [
                f"The {track.info.name} track is idle: {track.info.idle}" for track in job.tracks if track.info.idle
            ]
            warnings += [f"{name} is not set, and a run needs that key." for name in resources.roles.missing_keys()]
            if outlook.cap and outlook.generations < 2:
                warnings.append(f"The budget leaves little for the search: {outlook.describe()}")
            return CheckResult(seen, warnings, outlook, replay.usage)

"""What `coevolve check` finds out about a task without running it."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from coevolve.api.assembly import Order, assembled
from coevolve.core.errors import BudgetReached, InputError
from coevolve.core.usage import Usage
from coevolve.engine.events import Event, Notice
from coevolve.engine.forecast import Forecast, forecast
from coevolve.engine.ledger import Ledger
from coevolve.engine.place import Past, Place
from coevolve.engine.purse import Purse
from coevolve.store.journal import Journal


@dataclass(frozen=True)
class Findings:
    seen: list[str]
    warnings: list[str]
    forecast: Forecast
    spent: Usage


async def check(order: Order, *, run_pipeline: bool) -> Findings:
    """Raises InputError for what would stop a run."""
    warnings = [ignored] if (ignored := order.ignored_warning()) else []

    def listen(event: Event) -> None:
        if isinstance(event, Notice):
            warnings.append(event.message)

    with order.source.locating(), tempfile.TemporaryDirectory() as scratch, Journal(Path(scratch)) as journal:
        async with assembled(order, journal, None) as (job, workshop):
            outlook = forecast(job.estimate(), workshop.settings, workshop.budget)
            ledger = Ledger(journal, workshop.settings, workshop.budget, listen, -1)
            place = Place(ledger, Purse.of(workshop.budget, Usage()), Past(journal, {}, -1), 0, "check")
            try:
                seen = list(await job.check(place, run_pipeline=run_pipeline))
            except BudgetReached:
                raise InputError("The budget does not cover trying the seeds. Raise it.", key=["budget"]) from None
            seen += [
                f"The {track.info.name} track is idle: {track.info.idle}" for track in job.tracks if track.info.idle
            ]
            warnings += [f"{name} is not set, and a run needs that key." for name in workshop.roles.missing_keys()]
            if outlook.cap and outlook.generations < 2:
                warnings.append(f"The budget leaves little for the search: {outlook.describe()}")
            return Findings(seen, warnings, outlook, ledger.usage)

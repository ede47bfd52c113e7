"""One run, from its order to its folder."""

import asyncio
from contextlib import chdir, suppress
from pathlib import Path

from coevolve.api import log
from coevolve.api.assembly import RunRequest, assembled
from coevolve.api.run_folder import LOG, REPORT, occupied, write_atomically, write_best
from coevolve.core.errors import CoevolveError, Outage
from coevolve.engine.events import Event, Listener, Notice
from coevolve.engine.loop import Loop
from coevolve.report.page import page
from coevolve.store.journal import Journal


async def execute(request: RunRequest, out: Path, listen: Listener) -> None:
    """Run or resume. A run that stops early leaves a report of how far it got.

    A pipeline in this process may change the working folder, so `out` is fixed now, and the folder is put back after.
    """
    with chdir(Path.cwd()):
        await _execute(request, out.absolute(), listen)


async def _execute(request: RunRequest, out: Path, listen: Listener) -> None:
    def tell(event: Event) -> bool | None:
        log.to_file(out / LOG, event)
        return listen(event)

    title = request.source.folder.name
    with request.source.locating(), occupied(out) as journal:
        earlier = journal.conclusion()
        journal.retract("ignored_keys")
        if warning := request.ignored_warning():
            journal.warn("ignored_keys", 0, warning)
            tell(Notice(warning, warning=True))
        try:
            async with assembled(request, journal, out) as (job, resources):
                loop = Loop(job, journal, resources.settings, resources.budget, tell)
                await loop.run(title=title, recorded=resources.recorded)
        except (Outage, asyncio.CancelledError) as error:
            with suppress(CoevolveError):
                _leave_unfinished(journal, error)
            raise
        if conclusion := journal.conclusion():
            write_best(out, conclusion.files, previous=earlier.files if earlier else {})
        write_atomically(out / REPORT, page(journal))


def _leave_unfinished(journal: Journal, error: BaseException) -> None:
    if journal.meta("lead") and journal.conclusion() is None:
        journal.set_meta(stop_reason="outage" if isinstance(error, Outage) else "interrupted")
        write_atomically(journal.path.with_name(REPORT), page(journal))

"""Progress on standard error: a live display on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from coevolve.api.log import lines, standing, tried
from coevolve.cli.output import say
from coevolve.core.generation import GenerationStats
from coevolve.engine.budget import UNITS
from coevolve.engine.events import Committed, Event, Listener, Started, Stopped
from coevolve.report.words import duration, plain, spend

if TYPE_CHECKING:
    from rich.console import RenderableType

# Quick generations would flood a log. run.log has every one.
SECONDS_BETWEEN_LINES = 1.0


class Pace:
    """How far the run is toward its nearest limit. Patience or a target may end it sooner."""

    def __init__(self) -> None:
        self.started: Started | None = None
        self.event: Committed | None = None
        self.stopped = False
        self._first: GenerationStats | None = None

    def observe(self, event: Event) -> None:
        if isinstance(event, Started):
            self.started = event
        elif isinstance(event, Committed):
            self.event = event
            self._first = self._first or event.steps[-1].stats
        elif isinstance(event, Stopped):
            self.stopped = True

    def done(self, stats: GenerationStats) -> float:
        if self.started is None:
            return 0.0
        budget = self.started.budget
        used = [(stats.generation, self.started.max_generations), (stats.seconds / 60, budget.minutes)]
        used += [(getattr(stats.usage, name) or 0, getattr(budget, name)) for name in UNITS]
        return float(min(1.0, max((amount / cap for amount, cap in used if cap), default=1.0)))

    def time_left(self) -> str:
        """Empty until there is a rate to go by."""
        if self._first is None or self.event is None:
            return ""
        now = self.event.steps[-1].stats
        if (advance := self.done(now) - self.done(self._first)) <= 0 or self.done(now) == 1:
            return ""
        return f"up to {duration((1 - self.done(now)) * (now.seconds - self._first.seconds) / advance)} left"


@contextmanager
def progress() -> Iterator[Listener]:
    if sys.stderr.isatty():
        with _live(Pace()) as listen:
            yield listen
    else:
        yield PlainLines()


class PlainLines:
    def __init__(self) -> None:
        self._pace = Pace()
        self._held: Committed | None = None
        self._last = -SECONDS_BETWEEN_LINES

    def __call__(self, event: Event) -> None:
        self._pace.observe(event)
        if isinstance(event, Committed):
            self._held = event
            if time.monotonic() - self._last < SECONDS_BETWEEN_LINES:
                return
        if self._held:
            say("; ".join(filter(None, [*lines(self._held), self._pace.time_left()])), aside=True)
            self._held, self._last = None, time.monotonic()
        if not isinstance(event, Committed):
            for line in lines(event):
                say(line, aside=True)


@contextmanager
def _live(pace: Pace) -> Iterator[Listener]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    console, spinner = Console(stderr=True), Spinner("dots")

    def listen(event: Event) -> None:
        pace.observe(event)
        if not isinstance(event, Committed | Stopped):
            for line in lines(event):
                console.print(Text(line, style="yellow" if line.startswith("Warning") else ""))

    def picture() -> "RenderableType":
        spinner.update(text=_picture(pace))
        return spinner

    with Live(console=console, get_renderable=picture, refresh_per_second=6, transient=True):
        yield listen


def _picture(pace: Pace) -> "RenderableType":
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    if pace.event is None:
        return Text("Scoring the seeds" if pace.started else "Starting")
    now = pace.event.steps[-1].stats
    title = "Judging the champion" if pace.stopped else f"Generation {now.generation}"
    top = Table.grid(padding=(0, 2))
    top.add_row(title, ProgressBar(total=1, completed=pace.done(now), width=30), pace.time_left())
    said = [Text(plain(line[0].upper() + line[1:])) for line in (*standing(pace.event), tried(pace.event)) if line]
    return Group(top, *said, Text(f"{spend(now.usage)}, {duration(now.seconds)}", style="dim"))

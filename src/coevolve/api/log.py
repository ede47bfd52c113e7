"""The engine's events as lines of text, for run.log and for Python's logging."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from coevolve.core.generation import Step
from coevolve.engine.events import Committed, Event, Notice, Started, Stopped
from coevolve.report.words import STOP_REASONS, number, plain, spend

logger = logging.getLogger("coevolve")


def lines(event: Event) -> Iterator[str]:
    match event:
        case Started():
            if event.resumed_at is not None:
                yield f"Resuming after generation {event.resumed_at}."
            yield from (f"The {track.name} track is idle: {track.idle}" for track in event.tracks if track.idle)
        case Committed():
            parts = [*map(_step, event.steps), spend(event.steps[-1].stats.usage)]
            yield f"generation {event.generation}: {'; '.join(parts)}"
        case Notice():
            yield plain(f"Warning: {event.message}" if event.warning else event.message)
        case Stopped():
            yield f"Stopped: {STOP_REASONS[event.reason]}"


def _step(step: Step) -> str:
    stats = step.stats
    holdout = "" if stats.holdout_fitness is None else f", holdout {number(stats.holdout_fitness)}"
    counts = {"new": stats.new, "duplicate": stats.duplicates, "failed": stats.failed}
    made = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
    return f"{stats.track} best {number(stats.best_fitness)}{holdout}" + (f" ({made})" if made else "")


def to_logging(event: Event) -> None:
    if isinstance(event, Notice) and event.warning:
        logger.warning("%s", plain(event.message))
    elif logger.isEnabledFor(logging.INFO):
        for line in lines(event):
            logger.info("%s", line)


def to_file(path: Path, event: Event) -> None:
    """The journal is the record, so a log that cannot be written stops nothing."""
    with suppress(OSError), path.open("a", encoding="utf-8") as log:
        log.writelines(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}\n" for line in lines(event))

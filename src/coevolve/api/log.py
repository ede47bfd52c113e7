"""The engine's events as lines of text, for run.log and for Python's logging."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from coevolve.engine.events import Committed, Event, Notice, Started, Stopped
from coevolve.report.measures import measure_of
from coevolve.report.words import STOP_REASONS, counted, plain, spend

logger = logging.getLogger("coevolve")


def lines(event: Event) -> Iterator[str]:
    match event:
        case Started():
            if event.resumed_at is not None:
                yield f"Resuming after generation {event.resumed_at}."
            yield from (f"The {track.name} track is idle: {track.idle}" for track in event.tracks if track.idle)
        case Committed():
            parts = [*standing(event), tried(event), spend(event.steps[-1].stats.usage)]
            yield plain(f"generation {event.generation}: {'; '.join(filter(None, parts))}")
        case Notice():
            yield plain(f"Warning: {event.message}" if event.warning else event.message)
        case Stopped():
            yield f"Stopped: {STOP_REASONS[event.reason]}"


def standing(event: Committed) -> Iterator[str]:
    """How good the best is, and what the tests have become. Other tracks' scores tell only someone who knows them."""
    lead = event.lead
    measure, best = measure_of(lead.info), lead.stats.best_fitness
    if best is None:
        yield f"no valid {measure.member} yet"
    else:
        yield f"best {measure.on_both(best, lead.stats.holdout_fitness)}"
    for step in event.steps:
        if cases := int(step.stats.notes.get("panel_cases", 0)):
            found = counted(len(step.assessment.counter_examples), "counter-example")
            yield f"{counted(cases, 'test')}, with {found}"


def tried(event: Committed) -> str:
    """Such as "tried 12 programs (2 unusable), 4 evaluators"."""
    parts = []
    for step in event.steps:
        stats = step.stats
        if count := stats.new + stats.duplicates + stats.failed:
            wasted = {"unusable": stats.failed, "seen before": stats.duplicates}
            aside = ", ".join(f"{amount} {why}" for why, amount in wasted.items() if amount)
            parts.append(counted(count, measure_of(step.info).member) + (f" ({aside})" if aside else ""))
    return f"tried {', '.join(parts)}" if parts else ""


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

"""How a run ended, in a few lines for a terminal or one object for a program."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from coevolve.core.conclusion import Conclusion
from coevolve.core.identity import Json
from coevolve.core.text import clipped
from coevolve.report.candidates import best_id, changed_values
from coevolve.report.changes import changes, delivered
from coevolve.report.words import STOP_REASONS, change, counted, duration, headline, spend, tone
from coevolve.store.reader import Reader

MOST_LINES, MOST_EXAMPLES, VALUE_CHARACTERS = 40, 3, 160


def summary(reader: Reader) -> dict[str, Json]:
    """The object of `coevolve run --json`."""
    lead, conclusion = reader.meta("lead"), reader.conclusion()
    latest, best = reader.latest(lead), best_id(reader, lead)
    standing = reader.standing(reader.candidate(best)) if best else None
    objectives = conclusion.objectives if conclusion else standing.fitness.objectives if standing else {}
    return {
        "stop_reason": reader.meta("stop_reason"),
        "verdict": conclusion.verdict.kind if conclusion else "unverified",
        "generations": latest.generation if latest else 0,
        "best": {"id": best, "objectives": dict(objectives)} if best else None,
        "tracks": {
            info.name: {"candidates": reader.count(info.name), "best": best_id(reader, info.name), "idle": info.idle}
            for info in reader.tracks()
        },
        "usage": asdict(reader.usage()),
        "evidence": asdict(conclusion.verdict) if conclusion else None,
        "baseline": conclusion.extras.get("baseline") if conclusion else None,
        "warnings": list(reader.warnings().values()),
        "out": str(reader.path.parent),
    }


def ending(reader: Reader, folder: Path) -> Iterator[tuple[str, str]]:
    """Each line's kind (a verdict's kind, "added", "removed", "heading" or "") and its text."""
    conclusion, latest = reader.conclusion(), reader.latest(reader.meta("lead"))
    if conclusion is None or latest is None:
        return
    verdict = conclusion.verdict
    yield tone(verdict), ": ".join(filter(None, [headline(verdict), change(verdict)]))
    yield "", verdict.reason
    if isinstance(baseline := conclusion.extras.get("baseline"), dict):
        figures = "{measure} {quality:.4g}, against {baseline_quality:.4g}"
        yield "", ("Beside {name}: " + figures + " on the same cases.").format_map(baseline)
    if verdict.untried:
        yield "heading", "Not tried"
        yield from (("", f"  {line}") for line in verdict.untried)
    if conclusion.counter_examples:
        yield "heading", f"Counter-examples ({len(conclusion.counter_examples)})"
    for each in conclusion.counter_examples[:MOST_EXAMPLES]:
        call, got, expected = (clipped(text, VALUE_CHARACTERS) for text in (each.call, each.got, each.expected))
        yield "", f"  {call} gave {got}, expected {expected}"
    if lines := list(_changes(reader, conclusion)):
        yield "heading", "What changed" if conclusion.start else "The best, written with no seed"
        yield from lines[:MOST_LINES]
        if len(lines) > MOST_LINES:
            yield "", f"  and {counted(len(lines) - MOST_LINES, 'more line')} in the report"
    reason = STOP_REASONS[reader.meta("stop_reason")]
    yield "heading", f"Stopped after {counted(latest.generation, 'generation')}: {reason}"
    yield "", f"Cost:   {spend(reader.usage())}, and {duration(latest.seconds)} of search"
    if conclusion.files:
        yield "", f"Best:   {folder / 'best'} ({', '.join(conclusion.files)})"
    yield "", f"Report: {folder / 'report.html'}"


def _changes(reader: Reader, conclusion: Conclusion) -> Iterator[tuple[str, str]]:
    start, best = (reader.candidate(each) if each else None for each in (conclusion.start, conclusion.best))
    if start and best and best.normalised is None:
        for name, old, new in changed_values(start, best):
            yield "", f"  {name}: {clipped(old, VALUE_CHARACTERS)} → {clipped(new, VALUE_CHARACTERS)}"
        return
    changed = delivered(conclusion.files) or changes(start, best, finished=True)
    yield from (("", f"  {line}") for line in changed.text.splitlines())
    for _, diff in changed.diffs:
        yield from (({"+": "added", "-": "removed"}.get(line[:1], ""), f"  {line}") for line in diff.split("\n")[2:])

"""`coevolve eval`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from coevolve.cli.output import AsJson, Changes, TaskFolder, exit_status, failure, prints_aside, say
from coevolve.core.errors import InputError, Outage
from coevolve.core.text import clipped
from coevolve.report.words import change, counted, number, spend

if TYPE_CHECKING:
    from coevolve.tuning.evaluating import Evaluation
    from coevolve.tuning.results import CaseResult

MOST_REGRESSIONS, FEEDBACK_CHARACTERS = 10, 160


def evaluate(
    folder: TaskFolder,
    config: Annotated[str, typer.Option(metavar="A", help="A run folder, or a JSON configuration.")],
    against: Annotated[
        str | None, typer.Option(metavar="B", help="Another to compare it with. Default: the task's baseline.")
    ] = None,
    changes: Changes = None,
    as_json: AsJson = False,
) -> None:
    """Score a configuration on a task's cases, or compare two. Exits 1 if A is shown to be worse than B."""
    from coevolve.api.engine import prepare
    from coevolve.api.evaluating import evaluation_of
    from coevolve.core.blocking import wait_for

    try:
        with prints_aside():
            evaluation = wait_for(evaluation_of(prepare(folder, {}, changes=changes or ()), config, against))
    except (InputError, Outage) as error:
        failure(error)
        if as_json:
            print(json.dumps({"error": str(error)}))
        raise typer.Exit(exit_status(error)) from None
    for kind, line in _lines(evaluation):
        say(line, kind, aside=as_json)
    if as_json:
        print(json.dumps(_document(evaluation)))
    raise typer.Exit(int(evaluation.worse))


def _lines(evaluation: "Evaluation") -> Iterator[tuple[str, str]]:
    interval = f" (95% interval {number(evaluation.low)} to {number(evaluation.high)})" * (evaluation.low is not None)
    cases = evaluation.baseline.cases if evaluation.baseline else sum(e.score is not None for e in evaluation.results)
    yield "heading", f"{evaluation.measure} {number(evaluation.score)}{interval} on {counted(cases, 'case')}"
    yield from (("", f"{name} {number(v)}") for name, v in evaluation.objectives.items() if name != evaluation.measure)
    if verdict := evaluation.evidence:
        yield "removed" if evaluation.worse else verdict.kind, verdict.reason
        yield "", change(verdict)
    if regressions := evaluation.regressions:
        yield "heading", f"{counted(len(regressions), 'case')} got worse"
        yield from (("", _regression(*pair)) for pair in regressions[:MOST_REGRESSIONS])
        if len(regressions) > MOST_REGRESSIONS:
            yield "", f"  and {len(regressions) - MOST_REGRESSIONS:,} more, which --json lists"
    yield from (("warning", f"Warning: {warning}") for warning in evaluation.warnings)
    yield "", f"Cost: {spend(evaluation.usage)}"


def _regression(after: "CaseResult", before: "CaseResult") -> str:
    now = after.status if after.score is None else number(after.score)
    why = clipped(after.feedback.strip().rpartition("\n")[2], FEEDBACK_CHARACTERS)
    return f"  {after.case}: {number(before.score)} → {now}  {why}".rstrip()


def _document(evaluation: "Evaluation") -> dict[str, object]:
    """Each result stands once, so a regression is just a case's name and its two scores."""
    document = asdict(evaluation)
    if document["baseline"]:
        del document["baseline"]["results"]
    pairs = evaluation.regressions
    return document | {"regressions": [{"case": a.case, "before": b.score, "after": a.score} for a, b in pairs]}

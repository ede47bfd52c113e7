"""`coevolve check`."""

from typing import Annotated

import typer

from coevolve.cli.output import Changes, TaskFolder, prints_aside, say
from coevolve.core.usage import Usage
from coevolve.report.words import spend


def check(
    folder: TaskFolder,
    run_pipeline: Annotated[
        bool,
        typer.Option("--try", help="Also call each model once, and your pipeline on a few cases. This may cost money."),
    ] = False,
    changes: Changes = None,
) -> None:
    """Validate a task, try its seeds, and estimate calls and cost."""
    from coevolve.api import checking
    from coevolve.api.engine import prepare
    from coevolve.core.blocking import wait_for

    with prints_aside():
        findings = wait_for(checking.check(prepare(folder, {}, changes=changes or ()), run_pipeline=run_pipeline))
    for line in findings.seen:
        say(line)
    say(f"Estimate: {findings.forecast.describe()} That is about {spend(findings.forecast.usage)}.")
    if bound := findings.forecast.bound():
        say(bound)
    if findings.spent != Usage(trials=findings.spent.trials):
        say(f"This check used {spend(findings.spent)}.")
    for warning in findings.warnings:
        say(f"Warning: {warning}", "warning")
    say(f"The task is valid. Run it with: coevolve run {folder}", "heading")

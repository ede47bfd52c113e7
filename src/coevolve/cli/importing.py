"""`coevolve import`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from coevolve.cli.output import say


def import_task(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder with the program and its evaluator.")],
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The settings, if DIR has several.")] = None,
    program: Annotated[Path | None, typer.Option(metavar="FILE", help="The seed, if it has another name.")] = None,
    evaluator: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The evaluator, if it has another name.")
    ] = None,
) -> None:
    """Write a task file for an OpenEvolve or ShinkaEvolve folder."""
    from coevolve.api.importing.folder import import_folder

    imported = import_folder(folder, config, program=program, evaluator=evaluator)
    say(f"Wrote {imported.path}, from a task of {imported.tool}.", "heading")
    for theirs, ours in imported.mapped:
        say(f"  {theirs} -> {ours}")
    if imported.unmapped:
        say(f"Not mapped: {', '.join(imported.unmapped)}.", "warning")
    for warning in imported.warnings:
        say(f"Warning: {warning}", "warning")
    if imported.files:
        say(f"Programs may also read: {', '.join(imported.files)}. Take out of `files` what they should not see.")
    if not imported.has_model:
        say("No model is set, so only built-in edits will run. Name one under `models`.")
    say(f"Next: coevolve check {shlex.quote(str(folder))}", "heading")

"""`coevolve init`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from coevolve.cli.output import say
from coevolve.core.errors import InputError


class Kind(StrEnum):
    program = "program"
    tune = "tune"
    memory = "memory"
    calibrate = "calibrate"


def init(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help="program, tune, memory or calibrate.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the task.")],
    function: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE.py:FUNCTION", help="Make this function faster, and keep it right."),
    ] = None,
) -> None:
    """Write a task that runs as it is, to edit."""
    from coevolve.api.starting import write_starter

    if function and kind != Kind.program:
        raise InputError(f"--from makes a program task, not a {kind} task. Write: coevolve init program DIR --from ...")
    names = write_starter(kind, folder, function=function, tell=say)
    say(f"Wrote {', '.join(names)} in {folder}.")
    say(f"Next: coevolve run {shlex.quote(str(folder))}", "heading")

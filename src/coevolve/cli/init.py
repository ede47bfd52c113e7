"""`coevolve init`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coevolve.cli.output import say
from coevolve.core.errors import InputError

if TYPE_CHECKING:
    from coevolve.api.from_repository import RepositoryRequest

HOT_SPOTS_SHOWN, NOTES_SHOWN = 10, 12


class Kind(StrEnum):
    repository = "repository"
    program = "program"
    tune = "tune"
    memory = "memory"
    calibrate = "calibrate"


class Goal(StrEnum):
    fast = "fast"
    tests = "tests"


def init(
    kind: Annotated[Kind, typer.Argument(metavar="KIND", help="repository, program, tune, memory or calibrate.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the task.")],
    function: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE.py:FUNCTION", help="The function. In a repository, Class.method too."),
    ] = None,
    goal: Annotated[Goal | None, typer.Option(help="For a repository: a faster function (default), or tests.")] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The repository. Default: the one around here.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The repository's interpreter. Default: the active one.")
    ] = None,
    tests: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="The repository's tests. Default: all.")
    ] = None,
    workload: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A script to time. Without --from, lists where its time goes.")
    ] = None,
) -> None:
    """Write a task that runs as it is, to edit."""
    from coevolve.api.starting import write_files, write_starter

    if kind == Kind.repository:
        from coevolve.api.from_repository import RepositoryRequest

        request = RepositoryRequest(repo, python, tests or (), workload)
        if function is None:
            _list_hot_spots(request)
            return
        files, notes = request.files(folder, function, "tests" if goal == Goal.tests else "fast")
        names = write_files(folder, files)
        for note in notes[:NOTES_SHOWN] + [f"And {len(notes) - NOTES_SHOWN} more."] * (len(notes) > NOTES_SHOWN):
            say(note)
    else:
        options = {"--goal": goal, "--repo": repo, "--python": python, "--tests": tests, "--workload": workload}
        if given := [name for name, value in options.items() if value]:
            raise InputError(
                f"{given[0]} is for a repository, not a {kind} task. Write: coevolve init repository DIR ..."
            )
        if function and kind != Kind.program:
            raise InputError(
                f"--from makes a program task, not a {kind} task. Write: coevolve init program DIR --from ..."
            )
        names = write_starter(kind, folder, function=function, tell=say)
    say(f"Wrote {', '.join(names)} in {folder}.")
    say(f"Next: coevolve run {shlex.quote(str(folder))}", "heading")


def _list_hot_spots(request: "RepositoryRequest") -> None:
    if request.workload is None:
        raise InputError(
            "Name the function with --from FILE:NAME, or give --workload a script, to see where its time goes."
        )
    if not (spots := request.hot_spots()[:HOT_SPOTS_SHOWN]):
        raise InputError(f"{request.workload} calls no function of the repository's package. Make it use the package.")
    say(f"{'Own time':>8}  {'With callees':>12}  {'Calls':>9}  Function", "heading")
    for spot in spots:
        say(f"{spot.own:8.0%}  {spot.share:12.0%}  {spot.calls:9,}  {spot.target}")
    say(f"Nothing was written. Next: the same command, with --from {shlex.quote(spots[0].target)}", "heading")

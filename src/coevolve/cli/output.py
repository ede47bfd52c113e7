"""Text for the terminal, which is shown and never obeyed, and exit statuses."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from coevolve.core.atomic import replacing
from coevolve.core.errors import InputError, Outage
from coevolve.report.words import plain

TaskFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The task folder, or its task file.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The run folder.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the task file, for this time.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Track = Annotated[str | None, typer.Option(help="config, or prompt, program or evaluator. Default: the leading one.")]

COLOURS = {"improved": "green", "unverified": "yellow", "warning": "yellow", "added": "green", "removed": "red"}
BOLD = ("improved", "no_gain_shown", "unverified", "heading")


def say(text: str = "", kind: str = "", *, aside: bool = False) -> None:
    """An aside goes to standard error."""
    typer.secho(plain(text), fg=COLOURS.get(kind), bold=kind in BOLD or None, err=aside)


def failure(error: BaseException) -> None:
    say(f"{'Error' if isinstance(error, InputError) else 'Stopped'}: {error}", "removed", aside=True)


def exit_status(error: BaseException) -> int:
    return 2 if isinstance(error, InputError) else 3 if isinstance(error, Outage) else 130


@contextmanager
def prints_aside() -> Iterator[None]:
    """Send what the user's code prints, and the programs that it starts, to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


@contextmanager
def destination(path: Path | None) -> Iterator[IO[str]]:
    """Standard output, or a file that appears whole or not at all."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    if path.name.startswith("run.db"):
        raise InputError(f"{path} is the name of a run's database. Choose another file.")
    # A pipe or a device is written to, never replaced.
    place = nullcontext(path) if path.exists() and not path.is_file() else replacing(path)
    try:
        with place as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place with --out.") from None
    say(f"Wrote {path}", aside=True)

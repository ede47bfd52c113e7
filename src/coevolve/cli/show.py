"""`coevolve show`."""

from enum import StrEnum
from typing import Annotated

import typer

from coevolve.cli.output import RunFolder, Track, say
from coevolve.core.errors import InputError


class Sort(StrEnum):
    score = "score"
    generation = "generation"


def show(
    folder: RunFolder,
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="An id, the start of one, `best`, or a failed attempt.")
    ] = None,
    track: Track = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print the candidate's change from its parent.")] = False,
    ancestry: Annotated[bool, typer.Option("--ancestry", help="List the candidate's ancestors.")] = False,
    generation: Annotated[int | None, typer.Option(metavar="N", help="List only this generation.")] = None,
    status: Annotated[str | None, typer.Option(help="List only this status, such as ok, dropped or timeout.")] = None,
    operator: Annotated[str | None, typer.Option(help="List only what this operator made.")] = None,
    contains: Annotated[str | None, typer.Option(metavar="TEXT", help="List only those that hold this text.")] = None,
    sort: Annotated[Sort, typer.Option(help="Best first, or in order of discovery.")] = Sort.score,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="How many to list; 0 for all.")] = 20,
) -> None:
    """List a track's candidates, or print one with its failures, its diff or its ancestry."""
    from coevolve.report import listing
    from coevolve.report.candidates import find, parent_diff, track_named
    from coevolve.store.reader import Reader

    wanted = listing.Filter(generation, status, operator, contains)
    if (name or diff or ancestry) and wanted != listing.Filter():
        raise InputError("--generation, --status, --operator and --contains filter the list. Leave out the id.")
    with Reader.open(folder) as reader, reader.snapshot():
        if not (name or diff or ancestry):
            say(listing.listed(reader, track_named(reader, track), wanted, by_score=sort == Sort.score, limit=limit))
            return
        if not (ancestry or diff):
            say(listing.described(reader, name or "best", track))
            return
        candidate = find(reader, name or "best", track)
        if ancestry:
            say(listing.ancestry(reader, candidate))
        if diff:
            for line in (parent_diff(reader, candidate) or "It has no parent to differ from.").split("\n"):
                say(line, {"+": "added", "-": "removed"}.get(line[:1], ""))

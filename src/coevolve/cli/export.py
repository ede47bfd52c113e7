"""`coevolve export`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from coevolve.cli.output import RunFolder, Track, destination
from coevolve.report.words import plain


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


def export(
    folder: RunFolder,
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Export this candidate: an id, the start of one, or `best`.")
    ] = None,
    track: Track = None,
    trials: Annotated[Format | None, typer.Option(help="Export trials instead: all, or those of ID.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Export a candidates file for `run --seeds`, one candidate, or trials."""
    from coevolve.api.configs import candidates_text, config_of
    from coevolve.api.result import EvolutionResult
    from coevolve.report.candidates import find
    from coevolve.report.trials import write_csv, write_jsonl
    from coevolve.store.reader import Reader

    with Reader.open(folder) as reader, reader.snapshot(), destination(out) as file:
        candidate = find(reader, name or "best", track) if name or track else None
        if trials:
            (write_csv if trials == Format.csv else write_jsonl)(reader, file, candidate)
        elif candidate is None:
            file.write(candidates_text(EvolutionResult(folder).candidates()))
        elif candidate.normalised is None:
            file.write(json.dumps(config_of(reader, candidate).config, indent=2) + "\n")
        else:
            file.write(plain(candidate.text) if file.isatty() else candidate.text)

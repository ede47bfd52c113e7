"""`coevolve run`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from coevolve.cli.output import AsJson, Changes, TaskFolder, exit_status, failure, prints_aside, say
from coevolve.core.errors import CoevolveError, InputError, Outage


def run(
    folder: TaskFolder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="The run folder; the same one resumes. Default: a new one in runs/."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The random seed.")] = None,
    changes: Changes = None,
    seeds: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from a file of `coevolve export`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a task, or resume it."""
    from coevolve.api.engine import prepare
    from coevolve.api.run_folder import fresh_folder
    from coevolve.api.running import execute
    from coevolve.cli.progress import progress
    from coevolve.core.blocking import wait_for

    try:
        with prints_aside():
            request = prepare(
                folder, {} if seed is None else {"seed": seed}, seeds=_seeds(seeds), changes=changes or ()
            )
            out = out or fresh_folder(request.source.folder.name)
            with progress() as listen:
                wait_for(execute(request, out, listen))
    except (InputError, Outage, KeyboardInterrupt) as error:
        _stopped(error, out, as_json=as_json)
        raise typer.Exit(exit_status(error)) from None
    _finished(out, as_json=as_json)


def _seeds(path: Path | None) -> list[dict[str, object]]:
    from coevolve.api.configs import load_candidate_configs

    return [each.config for each in load_candidate_configs(path)] if path else []


def _finished(out: Path, *, as_json: bool) -> None:
    from coevolve.report.summary import ending, summary
    from coevolve.store.reader import Reader

    with Reader.open(out) as reader:
        for kind, line in ending(reader, out):
            say(line if kind in ("", "added", "removed") else f"\n{line}", kind, aside=as_json)
        if as_json:
            print(json.dumps(summary(reader)))


def _stopped(error: BaseException, out: Path | None, *, as_json: bool) -> None:
    from coevolve.report.summary import summary
    from coevolve.store.reader import Reader

    reason = {2: "bad_input", 3: "outage", 130: "interrupted"}[exit_status(error)]
    if reason == "interrupted":
        say("Interrupted.", aside=True)
    else:
        failure(error)
    so_far = {}
    if out and reason != "bad_input":
        say(f"Nothing is lost. To resume, run the same command with --out {shlex.quote(str(out))}", aside=True)
        try:
            with Reader.open(out) as reader:
                so_far = summary(reader)
        except CoevolveError:
            pass  # It stopped before it had a journal.
    if as_json:
        print(json.dumps(so_far | {"stop_reason": reason, "error": str(error) or reason}))

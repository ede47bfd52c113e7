"""The `coevolve` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from coevolve import __version__
from coevolve.cli import (
    check,
    diff,
    doctor,
    embedding,
    evaluate,
    export,
    importing,
    init,
    memory,
    report,
    run,
    schema,
    show,
)
from coevolve.cli.output import exit_status, failure
from coevolve.core.errors import CoevolveError

app = typer.Typer(
    help="Improve programs, prompts and pipeline settings by evolution, and evolve the tests against them.",
    epilog="Exit status: 0 finished, 2 bad input, 3 stopped early and can be resumed, 130 interrupted.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(diff.diff)
for command in (init.init, check.check, run.run, show.show, report.report, report.view, export.export):
    app.command()(command)
app.command("eval")(evaluate.evaluate)
app.command("import")(importing.import_task)
app.command()(embedding.embedding)
app.command()(doctor.doctor)
app.command()(schema.schema)
app.add_typer(memory.app, name="memory")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"coevolve {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A user's modules are imported from the task folder, and a run leaves nothing there.
    sys.dont_write_bytecode = True
    # The SDKs hold many objects and no garbage. Searching them, above all at exit, takes a fifth of a short command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # A job scheduler's request to end is as orderly a stop as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="coevolve")
    except CoevolveError as error:
        failure(error)
        sys.exit(exit_status(error))

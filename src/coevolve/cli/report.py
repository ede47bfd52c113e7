"""`coevolve report` and `coevolve view`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from coevolve.cli.output import RunFolder, destination, say


def report(
    folder: RunFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write only this file: .html, .md, or - to print Markdown.")
    ] = None,
) -> None:
    """Write a run's report.html and report.md, finished or not."""
    from coevolve.report.markdown import markdown
    from coevolve.report.page import page
    from coevolve.store.reader import Reader

    with Reader.open(folder) as reader:
        for path in [out] if out else [reader.path.with_name("report.html"), reader.path.with_name("report.md")]:
            text = page(reader) if path.suffix.lower() in (".html", ".htm") else markdown(reader)
            with destination(path) as file:
                file.write(text)


def view(
    folder: RunFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: a free one.")] = 0,
) -> None:
    """Serve a run's report on this machine, and keep it current."""
    from coevolve.report.server import LiveView

    with LiveView(folder, port) as server, suppress(KeyboardInterrupt):
        say(f"Open {server.address} to follow the run. Ctrl-C stops this.")
        server.serve_forever()

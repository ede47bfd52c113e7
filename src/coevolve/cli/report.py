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
    """Write report.html and report.md for a run, finished or not, or for a diff."""
    for path in [out] if out else [_beside(folder, "report.html"), _beside(folder, "report.md")]:
        text = _rendered(folder, html=path.suffix.lower() in (".html", ".htm"))
        with destination(path) as file:
            file.write(text)


def _beside(folder: Path, name: str) -> Path:
    """A run may be named by its database."""
    return folder.with_name(name) if folder.is_file() else folder / name


def _rendered(folder: Path, *, html: bool) -> str:
    from coevolve.report.differences import SUMMARY, diff_report, read_summary
    from coevolve.report.markdown import markdown
    from coevolve.report.page import page
    from coevolve.store.reader import Reader

    if (folder / SUMMARY).is_file() and not (folder / "run.db").exists():
        return diff_report(read_summary(folder), html=html)
    with Reader.open(folder) as reader:
        return page(reader) if html else markdown(reader)


def view(
    folder: RunFolder,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: a free one.")] = 0,
) -> None:
    """Serve a run's report on this machine, and keep it current."""
    from coevolve.report.server import LiveView

    with LiveView(folder, port) as server, suppress(KeyboardInterrupt):
        say(f"Open {server.address} to follow the run. Ctrl-C stops this.")
        server.serve_forever()

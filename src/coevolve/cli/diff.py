"""`coevolve diff`."""

import json
import shlex
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from coevolve.cli.output import AsJson, say

SHOWN_TESTS = 5
_STATUSES = {
    "differs": ("differs", "removed"),
    "no_difference_found": ("no difference found", ""),
    "not_reached": ("not reached", "warning"),
    "added": ("added", ""),
}


def diff(
    base: Annotated[str, typer.Argument(metavar="[BASE]", help="The revision to compare with.")] = "HEAD",
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the repository around this folder.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The project's interpreter. Default: the active environment's.")
    ] = None,
    tests: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Take calls from these tests only. May be repeated.")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="CPU time for the search.")] = 30,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed tries other inputs.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="The run folder. Default: a temporary one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find calls on which the working tree behaves differently from BASE. Exits 1 if there is one."""
    from coevolve.api.diffing import compare

    summary = compare(
        base,
        repo=repo,
        python=python,
        tests=tests or (),
        seconds=seconds,
        seed=seed,
        out=out,
        on_finding=lambda finding: _show_finding(finding, base, aside=as_json),
    )
    if as_json:
        print(json.dumps(summary))
    else:
        _show_summary(summary)
    raise typer.Exit(1 if summary["findings"] else 0)


def _show_finding(finding: dict[str, Any], base: str, *, aside: bool = False) -> None:
    from coevolve.report.differences import around_the_difference

    names = ", ".join(finding["functions"])
    heading = f"{names} differs, but {finding['apart']}:" if finding["apart"] else f"{names} differs:"
    say(heading, "warning" if finding["apart"] else "heading", aside=aside)
    say(textwrap.indent(finding["script"], "    "), aside=aside)
    if not finding["script"].endswith(f"\n{finding['call']}"):
        say(f"  At {finding['call']}", aside=aside)
    width = max(len(base), len("working tree")) + 1
    before, after = around_the_difference(finding["before"], finding["after"])
    say(f"  {base + ':':{width}} {before}", "added", aside=aside)
    say(f"  {'working tree:':{width}} {after}\n", "removed", aside=aside)


def _show_summary(summary: dict[str, Any]) -> None:
    from coevolve.report.differences import effort, evidence, headline, label

    if not summary["functions"] and not summary["inputs"]:
        say(f"The package's code is as in {summary['base']}, apart from comments, docstrings and annotations.")
        return
    for finding in summary["apart"]:
        _show_finding(finding, summary["base"])
    for function in summary["functions"]:
        status, colour = _STATUSES[function["status"]]
        tried = evidence(function)
        say(f"{status:20} {label(function)}" + (f" ({tried})" if tried else ""), colour)
    for test, reason in list(summary["set_aside"].items())[:SHOWN_TESTS]:
        say(f"Set aside: {test} {reason.splitlines()[0]}")
    if len(summary["set_aside"]) > SHOWN_TESTS:
        say(f"Set aside: {len(summary['set_aside']) - SHOWN_TESTS} more tests, which --json lists.")
    for note in summary["notes"]:
        say(f"Warning: {note}", "warning")
    comma = "," if summary["apart"] and not summary["findings"] else ""
    say(f"\n{headline(summary)}{comma} in {effort(summary)}.", "heading")
    if summary["tests"]:
        say(f"To replay, at the repository's root: pytest {shlex.quote(summary['tests'])}")
    if summary["report"]:
        say(f"Report: {summary['report']}")

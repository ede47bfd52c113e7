"""`coevolve diff`."""

import json
import shlex
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from coevolve.cli.output import AsJson, say

SHOWN_CHARACTERS, SHOWN_TESTS, SHOWN_LINES = 300, 5, 8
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
    names = ", ".join(finding["functions"])
    heading = f"{names} differs, but {finding['apart']}:" if finding["apart"] else f"{names} differs:"
    say(heading, "warning" if finding["apart"] else "heading", aside=aside)
    say(textwrap.indent(finding["script"], "    "), aside=aside)
    if not finding["script"].endswith(f"\n{finding['call']}"):
        say(f"  At {finding['call']}", aside=aside)
    width = max(len(base), len("working tree")) + 1
    before, after = _around_the_difference(finding["before"], finding["after"])
    say(f"  {base + ':':{width}} {before}", "added", aside=aside)
    say(f"  {'working tree:':{width}} {after}\n", "removed", aside=aside)


def _around_the_difference(before: str, after: str) -> list[str]:
    """Long results are cut so that the place where they part is in view."""
    parting = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    start, texts = next(parting, min(len(before), len(after))) - SHOWN_CHARACTERS // 3, (before, after)
    cut = [text if start < SHOWN_CHARACTERS // 2 else f"{text[:30]} ... {text[start:]}" for text in texts]
    return [text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]} ..." for text in cut]


def _show_summary(summary: dict[str, Any]) -> None:
    if not summary["functions"] and not summary["inputs"]:
        say(f"The package's code is as in {summary['base']}, apart from comments, docstrings and annotations.")
        return
    for finding in summary["apart"]:
        _show_finding(finding, summary["base"])
    for function in summary["functions"]:
        status, colour = _STATUSES[function["status"]]
        label = ":".join(filter(None, (function["path"], function["name"])))
        say(f"{status:20} {label}{_evidence(function)}", colour)
    for test, reason in list(summary["set_aside"].items())[:SHOWN_TESTS]:
        say(f"Set aside: {test} {reason.splitlines()[0]}")
    if len(summary["set_aside"]) > SHOWN_TESTS:
        say(f"Set aside: {len(summary['set_aside']) - SHOWN_TESTS} more tests, which --json lists.")
    for note in summary["notes"]:
        say(f"Warning: {note}", "warning")
    count = len(summary["findings"])
    verdict = f"Found {count} difference{'s' * (count > 1)}" if count else "No difference found"
    if summary["apart"] and not count:
        verdict += " that counts,"
    effort = f"{summary['inputs']:,} inputs, grown from {summary['recorded']:,} recorded cases"
    say(f"\n{verdict} in {effort}, in {summary['seconds']:.0f} CPU seconds.", "heading")
    if summary["tests"]:
        say(f"To replay, at the repository's root: pytest {shlex.quote(summary['tests'])}")


def _evidence(function: dict[str, Any]) -> str:
    if function["status"] != "no_difference_found":
        return ""
    evidence = f"{function['inputs']:,} inputs"
    if function["changed_lines"]:
        evidence += f"; {function['changed_lines_run']} of {function['changed_lines']} changed lines run"
    if missed := function["lines_not_run"]:
        evidence += f", not {', '.join(map(str, missed[:SHOWN_LINES]))}{' ...' * (len(missed) > SHOWN_LINES)}"
    return f" ({evidence})"

"""The result of `coevolve diff` in words, and as a report. Its summary is the object in diff.json."""

import json
from pathlib import Path

from coevolve.core.errors import InputError
from coevolve.core.identity import Json
from coevolve.report.markdown import fenced, inline
from coevolve.report.page import environment
from coevolve.report.words import counted

SUMMARY, FORMAT = "diff.json", 1
SHOWN_CHARACTERS, SHOWN_LINES = 300, 8


def read_summary(folder: Path) -> Json:
    path = folder / SUMMARY
    try:
        summary = json.loads(path.read_bytes())
        version = summary["format"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Run `coevolve diff` again.") from None
    if version != FORMAT:
        raise InputError(f"{path} has format {version}, but this coevolve reads {FORMAT}. Upgrade coevolve.")
    return summary


def diff_report(summary: Json, *, html: bool) -> str:
    """One HTML file with no script, or Markdown for a pull request."""
    template = environment(html=html).get_template("diff.html.jinja" if html else "diff.md.jinja")
    helpers = {"label": label, "evidence": evidence, "around_the_difference": around_the_difference}
    return template.render(
        diff=summary, headline=headline(summary), effort=effort(summary), text=inline, fenced=fenced, **helpers
    )


def headline(summary: Json) -> str:
    if summary["findings"]:
        return f"Found {counted(len(summary['findings']), 'difference')}"
    return "No difference found that counts" if summary["apart"] else "No difference found"


def effort(summary: Json) -> str:
    grown = f"{counted(summary['inputs'], 'input')}, grown from {counted(summary['recorded'], 'recorded case')}"
    return f"{grown}, in {counted(round(summary['seconds']), 'CPU second')}"


def label(function: Json) -> str:
    return ":".join(filter(None, (function["path"], function["name"])))


def evidence(function: Json) -> str:
    """How hard a function was tried in which no difference was found."""
    if function["status"] != "no_difference_found":
        return ""
    text = counted(function["inputs"], "input")
    if function["changed_lines"]:
        text += f"; {function['changed_lines_run']} of {function['changed_lines']} changed lines run"
    if missed := function["lines_not_run"]:
        text += f", not {', '.join(map(str, missed[:SHOWN_LINES]))}{' ...' * (len(missed) > SHOWN_LINES)}"
    return text


def around_the_difference(before: str, after: str) -> list[str]:
    """Long results are cut so that the place where they part is in view."""
    parting = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    start, texts = next(parting, min(len(before), len(after))) - SHOWN_CHARACTERS // 3, (before, after)
    cut = [text if start < SHOWN_CHARACTERS // 2 else f"{text[:30]} ... {text[start:]}" for text in texts]
    return [text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]} ..." for text in cut]

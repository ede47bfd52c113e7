"""The description of a patch, fit for a pull request."""

import re
from collections.abc import Sequence

from coevolve.core.conclusion import CounterExample
from coevolve.programs.repository.task.fast.audit import Audited
from coevolve.programs.repository.task.patch import changed_lines
from coevolve.programs.repository.task.pieces import pieces
from coevolve.programs.repository.task.target import Target

EXAMPLES_SHOWN = 5


def summary(target: Target, source: str, audited: Audited, broke_others: Sequence[CounterExample]) -> str:
    """As Markdown. `source` is the new version of the target's file."""
    verdict, (went, came) = audited.verdict, changed_lines(target.source, source)
    speed = verdict.reason.partition(f" {audited.evidence[0]}")[0]
    lines = [
        f"# Speed up {_code(target.name)}",
        "",
        f"{speed} The time goes from {verdict.before:.3g} ms to {verdict.after:.3g} ms.",
        "",
        "## What changes",
        "",
        f"In {_code(target.path)}, {len(came)} lines are added and {len(went)} removed.",
        "",
        *_functions(target, source),
        "",
        "## How it was checked",
        "",
        *(f"- {each}" for each in audited.evidence),
        "- That is a search, not a proof.",
    ]
    if broke_others:
        lines += ["- It matches the original on these calls, which other rewrites got wrong:"]
        lines += [f"  - {_code(each.call)}" for each in broke_others[:EXAMPLES_SHOWN]]
    if verdict.untried:
        lines += ["", "## For the reviewer", ""]
        lines += [_noted(each) for each in verdict.untried]
    return "\n".join(lines) + "\n"


def _functions(target: Target, source: str) -> list[str]:
    old, new = ({each.key: each for each in found if each.is_function} for found in (target.pieces, pieces(source)))
    fates = {key: "is rewritten" for key in old if key in new and old[key].text != new[key].text}
    fates |= {key: "is new" for key in new if key not in old} | {key: "is removed" for key in old if key not in new}
    return [f"- {_code(key)} {fate}." for key, fate in fates.items()]


def _noted(sentence: str) -> str:
    words, colon, code = sentence.partition(": ")
    return f"- {words}{colon}{_code(code) if code else ''}"


def _code(text: str) -> str:
    """A code span that nothing inside it can close."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * (len(ticks) > 1)
    return f"{ticks}{space}{' '.join(text.splitlines())}{space}{ticks}"

"""How numbers, costs and outcomes read, the same in every output."""

import math
import re

from coevolve.core.conclusion import Verdict
from coevolve.core.usage import Usage

STOP_REASONS = {
    "target": "the target was reached.",
    "budget": "the budget was reached.",
    "exhausted": "nothing new was left to try.",
    "converged": "the best had stopped gaining.",
    "generations": "the last generation was reached.",
    "callback": "the callback asked for it.",
    "outage": "something outside failed. The run can be resumed.",
    "interrupted": "it was interrupted. The run can be resumed.",
}
VERDICTS = {"improved": "Improved", "no_gain_shown": "No gain shown", "unverified": "Unverified"}
# What a terminal would obey, or would draw in another order than it was written; and lone surrogates.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """The text with its control characters spelt out, all but tabs and line ends."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def number(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def rough(value: float | None, digits: int = 2) -> str:
    return number(None if value is None else float(f"{value:.{digits}g}"))


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def spend(usage: Usage) -> str:
    parts = [counted(usage.trials, "trial")]
    if usage.calls or usage.tokens != 0 or usage.dollars != 0:
        parts += [
            counted(usage.calls, "call"),
            "tokens unknown" if usage.tokens is None else counted(usage.tokens, "token"),
            "cost unknown" if usage.dollars is None else f"${usage.dollars:,.{4 if 0 < usage.dollars < 0.1 else 2}f}",
        ]
    return ", ".join(parts)


def headline(verdict: Verdict) -> str:
    """Such as "Improved, but 3 of 280 cases still fail"."""
    word = VERDICTS[verdict.kind]
    if not verdict.caveat:
        return word
    return f"{word}, but {verdict.caveat}" if verdict.kind == "improved" else f"{word} ({verdict.caveat})"


def tone(verdict: Verdict) -> str:
    """The kind of verdict whose colour the headline takes. A gain with a caveat is not shown as a plain success."""
    return "unverified" if verdict.caveat else verdict.kind


def change(verdict: Verdict) -> str:
    """Such as "recall 0.61 → 0.78, gain 0.17 (95% interval 0.09 to 0.25)". Empty where nothing was measured."""
    if verdict.before is None or verdict.after is None:
        return ""
    text = f"{verdict.measure} {number(verdict.before)} → {number(verdict.after)}".strip()
    if verdict.gain is not None:
        text += f", gain {number(verdict.gain)}"
    if verdict.low is not None and verdict.high is not None:
        text += f" (95% interval {number(verdict.low)} to {number(verdict.high)})"
    return text


def cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    return number(value) if isinstance(value, float) else "" if value is None else str(value)

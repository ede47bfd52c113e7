"""Reading what a sandboxed process reports. Every byte may have been written by untrusted code.

A line is `[report, value]` in JSON, with the effects as a third item where they were asked for. Forging one gains
nothing: it can say only what the code could have brought about by its own doing, and CPU time is never taken from it.
"""

import json
from typing import Any

from coevolve.core.execution import Outcome
from coevolve.sandbox import codec

_REPORTABLE = frozenset({"ok", "raised", "unsendable", "steps", "memory", "output", "exit"})
_TEXTS = ("status", "exception", "message", "traceback", "printed")
_FIELDS: dict[str, type] = {**dict.fromkeys(_TEXTS, str), "truncated": bool, "steps": int, "arcs": list}
_EFFECTS = {"form": str, "after": tuple, "yielded": list, "truncated": bool, "shared": bool, "printed": str}
_LONGEST_TEXT = 4096
_LARGEST_COUNT = 1 << 62


class Garbage(ValueError):
    """The line is not a report."""


def read_outcome(line: bytes) -> Outcome:
    try:
        parts = json.loads(line)
        if type(parts) is not list or len(parts) not in (2, 3) or type(parts[0]) is not dict:
            raise Garbage("It is not a report and a value.")
        effects = _effects(codec.decode(parts[2])) if len(parts) == 3 else {}
        return Outcome(value=codec.decode(parts[1]), effects=effects, **_checked(parts[0]))
    except (ValueError, RecursionError) as error:
        raise Garbage(str(error)[:200]) from None


def _effects(effects: Any) -> dict[str, Any]:
    if type(effects) is not dict or any(type(value) is not _EFFECTS.get(name) for name, value in effects.items()):
        raise Garbage("It has an unknown effect, or one of the wrong type.")
    return effects


def _checked(report: dict[str, Any]) -> dict[str, Any]:
    for name, value in report.items():
        if type(value) is not _FIELDS.get(name):
            raise Garbage("It has an unknown field, or one of the wrong type.")
        if isinstance(value, str):  # A lone surrogate could be neither stored nor shown.
            report[name] = value[:_LONGEST_TEXT].encode(errors="replace").decode()
    if report.get("status", "ok") not in _REPORTABLE or not 0 <= report.get("steps", 0) < _LARGEST_COUNT:
        raise Garbage("It has an unknown status, or an impossible count.")
    if "arcs" in report:
        flat = report["arcs"]
        if not all(type(number) is int and abs(number) < _LARGEST_COUNT for number in flat):
            raise Garbage("Its arcs are not whole numbers.")
        report["arcs"] = dict(zip(zip(flat[::3], flat[1::3], strict=True), flat[2::3], strict=True))
    return report

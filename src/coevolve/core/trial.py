"""Meetings between a candidate and an opponent, and their records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from coevolve.core.candidate import Candidate
from coevolve.core.identity import Json
from coevolve.core.usage import Usage

OK = "ok"
FREE = Usage()
# The line after a traceback's last frame, and an exception's name where a text has no traceback.
AFTER_FRAMES = re.compile(r'^  File ".*\n(?:[ \t].*\n)*([\w.<>]+)(?::|$)', re.MULTILINE)
EXCEPTION_NAME = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b|^[A-Z]\w*(?=: | \(line |$)")


class Meeting(NamedTuple):
    """`opponent` is the content id of a case, or the id of an evaluator."""

    candidate: Candidate
    opponent: str
    repeat: int = 0


@dataclass(frozen=True, slots=True)
class Trial:
    """What happened at one meeting.

    `status` is "ok", or a short word for the cause of a failure, such as "error" or "timeout". Metrics are finite.
    `usage` is what the scorer paid for by itself; calls through the context are counted where they are made.
    `detail` is whatever else the track wants back when the trial is read from the journal.
    """

    status: str = OK
    metrics: Mapping[str, float] = field(default_factory=dict)
    feedback: str = ""
    usage: Usage = FREE
    seconds: float = 0.0
    detail: Json = None

    @property
    def ok(self) -> bool:
        return self.status == OK


def cause_of(status: str, feedback: str) -> str:
    """What failures are grouped by: the class of the exception where one was raised, and otherwise the status."""
    if status not in ("error", "raised", "load"):
        return status
    names = AFTER_FRAMES.findall(feedback)[-1:] or EXCEPTION_NAME.findall(feedback)
    return names[0].rpartition(".")[2] if names else status

"""Meetings between a candidate and an opponent, and their records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from coevolve.core.candidate import Candidate
from coevolve.core.identity import Json
from coevolve.core.usage import Usage

OK = "ok"
FREE = Usage()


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

"""An error from a model server, and what its status and its words say."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from coevolve.core.identity import Json

OUT_OF_CREDIT = re.compile(r"insufficient_quota|billing_\w+|spend.limit|credit balance|usage limits", re.IGNORECASE)
BLOCKED = re.compile(
    r"content.(filter|policy|management|exists risk)|invalid_prompt|moderation|flagged|guardrail|prohibited.content"
    r"|data_inspection_failed|safety.(filter|system|polic|reason|violation)|blocked.{0,30}safety",
    re.IGNORECASE,
)
UNSUPPORTED = re.compile(r"support|unknown|unrecogni|unexpected|not (permitted|allowed)|extra|deprecated", re.I)
WAIT_IN_BODY = re.compile(r"""(?:(?:retry|try again) (?:in|after) |retryDelay\W+)((?:[\d.]+ ?(?:ms|h|m|s))+)""", re.I)
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# A gateway that gave up waiting says nothing of whether the model went on, and was paid.
TIMED_OUT = (408, 504, 524)
# An error inside an answer of status 200 may have only a name.
STATUS_BY_NAME = {"invalid": 400, "validation": 400, "rate_limit": 429, "throttling": 429, "overloaded": 529}


class Refusal(Exception):
    """The server answered with an error. `body` is its whole answer, and `reason` the part for a reader.

    `wait` is the pause that it asked for. `billed` says that the request may be paid for all the same.
    """

    def __init__(self, status: int, body: str, headers: Mapping[str, str] | None = None, *, billed: bool = False):
        self.status, self.body, self.reason = status, body, _reason(body)
        super().__init__(f"HTTP {status}, {self.reason}")
        self.wait = _wait(headers or {}, body)
        self.billed = billed or status in TIMED_OUT

    @property
    def blocks_the_prompt(self) -> bool:
        return self.status in (400, 403, 422, 451) and bool(BLOCKED.search(self.body))

    def names(self, field: str) -> bool:
        return self.status in (400, 422) and bool(re.search(rf"\b{re.escape(field)}\b", self.reason))

    def does_not_know(self, field: str) -> bool:
        return self.names(field) and bool(UNSUPPORTED.search(self.reason))


def status_within(error: Json) -> int:
    """The HTTP status that an error inside a stream, or inside an answer of status 200, stands for."""
    while isinstance(error, dict) and isinstance(error.get("error"), dict):
        error = error["error"]
    fields = error if isinstance(error, dict) else {}
    if re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        return int(fields["code"])
    name = f"{fields.get('type')} {fields.get('code')}".lower()
    by_name = (status for word, status in STATUS_BY_NAME.items() if word in name)
    return next(by_name, 400 if BLOCKED.search(str(error)) or "context_length" in name else 500)


def _reason(body: str) -> str:
    try:
        found = json.loads(body)
    except ValueError:
        found = body
    if isinstance(found, list) and len(found) == 1:  # Gemini wraps its error in a list.
        found = found[0]
    for field in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(field):
            # OpenRouter says only "Provider returned error", and passes the provider's words on beside that.
            passed_on = found.get("metadata")
            found = passed_on["raw"] if isinstance(passed_on, dict) and passed_on.get("raw") else found[field]
    return " ".join(str(found).split())[:400] or "no reason given"


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    """Retry-After comes as seconds or as a date. Gemini and others state the wait in the body."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(header, "")):
            return float(headers[header]) * unit
    if stated := WAIT_IN_BODY.search(body):
        parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", stated[1].lower())
        return sum(float(amount) * SECONDS[unit] for amount, unit in parts)
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None

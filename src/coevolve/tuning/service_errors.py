"""Whether an exception says that a service failed. Clients are known by their errors' shape, and none is imported."""

import re
import socket
from collections.abc import Iterator
from typing import Literal, TypeAlias

ServiceFault: TypeAlias = Literal["", "down", "doubtful"]
"""A service is "down" if it cannot be reached or turns callers away. A timeout or an internal error is "doubtful":
the request itself may be the cause."""
DOWN: ServiceFault = "down"

DOWN_STATUSES, DOUBTFUL_STATUSES = (429, 502, 503, 529), (408, 500, 504)
DOWN_NAMES = re.compile(
    r"Connect(ion)?(Error|Timeout|Failure)|ClientConnector|LMTransport|RateLimit|Unavailable|Overloaded"
)
DOUBTFUL_NAMES = re.compile(r"Timeout|InternalServer|RemoteProtocol|ServerDisconnected|IncompleteRead|ReadError")
DOWN_TEXTS = re.compile(
    r"service unavailable|too many requests|bad gateway|connection (refused|reset)"
    r"|(^|\b(http|status|code|error|returned)\W{1,3})(429|502|503|529)\b",
    re.IGNORECASE,
)


def service_fault(error: BaseException) -> ServiceFault:
    """Going by the error and those that led to it. An HTTP status decides, so a 400 or a 404 is no such fault."""
    for each in _chain(error):
        if status := _status(each):
            return DOWN if status in DOWN_STATUSES else "doubtful" if status in DOUBTFUL_STATUSES else ""
        names = " ".join(kind.__name__ for kind in type(each).__mro__)
        if isinstance(each, socket.gaierror) or DOWN_NAMES.search(names) or _says_down(each):
            return DOWN
        if DOUBTFUL_NAMES.search(names):
            return "doubtful"
    return ""


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    for owner in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            if isinstance(status := getattr(owner, name, None), int) and 400 <= status < 600:
                return status
    return None


def _says_down(error: BaseException) -> bool:
    """The text of a ValueError or a KeyError quotes data, which may hold any number."""
    if isinstance(error, ValueError | LookupError | AssertionError):
        return False
    return any(isinstance(part, str) and DOWN_TEXTS.search(part) for part in error.args)

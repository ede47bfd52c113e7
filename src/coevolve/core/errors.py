"""What can go wrong that is not a candidate's fault. A candidate's failure is a status, never an exception."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class CoevolveError(Exception):
    """Base of the errors that coevolve raises on purpose."""


class InputError(CoevolveError, ValueError):
    """The user's input cannot be used. The message names the place, the value, the rule and the fix.

    `key` is the path to the value within the task, such as ("search", "patience"). Where the task came from a file,
    the front door turns it into the file's name and line.
    """

    def __init__(self, message: str, *, key: Sequence[str | int] = ()) -> None:
        super().__init__(message)
        self.key = tuple(key)


class Outage(CoevolveError):
    """Something outside failed after every retry: a server, a quota, the disk. The run can be resumed."""


class BudgetReached(CoevolveError):
    """The next call would pass a cap of the budget. The engine catches this; users never see it."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or lists them all when none is near."""
    options = sorted(known)
    near = get_close_matches(name, options, n=1)
    return f"Did you mean {near[0]}?" if near else f"Choose from: {', '.join(options)}."

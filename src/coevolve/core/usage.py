"""What work costs, and the caps on it."""

from dataclasses import dataclass, fields
from math import inf

from coevolve.core.errors import InputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """Tokens and dollars are None when unknown, and a sum with an unknown part is unknown."""

    calls: int = 0
    trials: int = 0
    tokens: int | None = 0
    dollars: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            trials=self.trials + other.trials,
            tokens=None if self.tokens is None or other.tokens is None else self.tokens + other.tokens,
            dollars=None if self.dollars is None or other.dollars is None else self.dollars + other.dollars,
        )

    def __mul__(self, times: int) -> "Usage":
        return Usage(
            calls=self.calls * times,
            trials=self.trials * times,
            tokens=None if self.tokens is None else self.tokens * times,
            dollars=None if self.dollars is None else self.dollars * times,
        )


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Hard caps on a whole run, over all its resumes. None is no cap."""

    dollars: float | None = None
    calls: int | None = None
    tokens: int | None = None
    trials: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for cap in fields(self):
            value = getattr(self, cap.name)
            if value is not None and not 0 <= value < inf:
                raise InputError(
                    f"budget.{cap.name} is {value}, but a cap is finite, and 0 or more. Leave it out for no cap.",
                    key=("budget", cap.name),
                )

    @property
    def caps_calls(self) -> bool:
        """Whether it limits model calls: their number, their tokens or their price."""
        return (self.calls, self.tokens, self.dollars) != (None, None, None)

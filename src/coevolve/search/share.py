"""A supporting track earns its model calls: exponential backoff while they gain nothing."""

from collections.abc import Mapping

from coevolve.core.identity import Json

# A track that gains nothing is still heard this often, since what it answers to keeps changing.
LEAST = 1 / 8


class Share:
    """Up to `slots` proposals in a generation. Unless it is `fixed`, the rate halves after each generation whose
    proposals gained nothing, and a gain restores it."""

    def __init__(self, slots: int, *, fixed: bool = False) -> None:
        self.slots, self._fixed = slots, fixed
        self._rate, self._due = 1.0, float(slots)

    def count(self) -> int:
        return self.slots if self._fixed else int(self._due)

    def settle(self, proposed: int, *, gained: bool) -> None:
        """Call it once in each generation."""
        if gained:
            self._rate = 1.0
        elif proposed:
            self._rate = max(LEAST, self._rate / 2)
        self._due = min(self.slots, max(0.0, self._due - proposed) + self._rate * self.slots)

    def save(self) -> dict[str, Json]:
        return {"share": [self._rate, self._due]}

    def restore(self, state: Mapping[str, Json]) -> None:
        self._rate, due = state.get("share", (1.0, self.slots))
        self._due = min(due, self.slots)

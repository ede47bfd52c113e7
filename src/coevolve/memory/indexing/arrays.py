"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Scores = NDArray[np.float32]


class GrowingArray:
    """Extending takes constant time on average, so an index costs the same built at once or a source at a time."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._room: NDArray[Any] = np.zeros((0, *width), dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, rows: ArrayLike) -> None:
        added = np.asarray(rows, self._room.dtype).reshape(-1, *self._room.shape[1:])
        used, needed = len(self), len(self) + len(added)
        if needed > len(self._room):
            self._room = np.zeros((max(needed, 2 * used), *self._room.shape[1:]), self._room.dtype)
            self._room[:used] = self.values
        self._room[used:needed] = added
        self.values = self._room[:needed]

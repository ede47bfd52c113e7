"""Functions packed for travel, each once."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import cloudpickle


class PickleCache:
    def __init__(self) -> None:
        # The function is kept so that its id is not given to another.
        self._packed: dict[int, tuple[Callable[..., Any], str, bytes]] = {}

    def pack(self, function: Callable[..., Any]) -> tuple[str, bytes]:
        """A name for the function, and its pickle."""
        if id(function) not in self._packed:
            pickled = cloudpickle.dumps(function)
            self._packed[id(function)] = (function, blake2b(pickled, digest_size=16).hexdigest(), pickled)
        return self._packed[id(function)][1:]

"""The harness blocks, so a run calls it in threads."""

import ast
import asyncio
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    if sys.version_info < (3, 11, 8) or (3, 12) <= sys.version_info < (3, 12, 2):
        _parse_in_turn()
    return await asyncio.to_thread(work, *args, **kwargs)


@cache
def _parse_in_turn() -> None:
    """In these Pythons, two threads inside `ast.parse` share one count of depth, and one ends with a SystemError. Every
    caller must take the lock, the standard library's included, so it goes round the function itself."""
    lock, parse = threading.RLock(), ast.parse

    @wraps(parse)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return parse(*args, **kwargs)

    ast.parse = locked

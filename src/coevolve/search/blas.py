"""Small matrices on one thread. More only wait for each other, and on a busy machine take several times as long."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401  A controller knows only the libraries that are loaded.
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For the whole process, so nothing may wait or yield inside."""
    with _controller().limit(limits=1, user_api="blas"):
        yield

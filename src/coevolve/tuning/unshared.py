"""A context in which the model's replies are bought anew, because their latency is what is being measured."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from coevolve.core.chat import Model, Reply, Request
from coevolve.core.context import Context

T = TypeVar("T")


def unshared(context: Context, occasion: str) -> Context:
    """Equal requests still share a reply within the occasion, but none with the rest of the run."""
    return cast(Context, _Unshared(context, occasion))


class _Unshared:
    def __init__(self, context: Context, occasion: str) -> None:
        self._context, self._occasion = context, occasion

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    async def ask(self, model: Model, request: Request, *, shared_as: str | None = None, **options: Any) -> Reply:
        tag = None if shared_as is None else f"{self._occasion}/{shared_as}"
        return await self._context.ask(model, request, shared_as=tag, **options)

    async def gather(self, parts: Sequence[Callable[[Context], Awaitable[T]]]) -> list[T]:
        def start(part: Callable[[Context], Awaitable[T]], context: Context) -> Awaitable[T]:
            return part(unshared(context, self._occasion))

        return await self._context.gather([partial(start, part) for part in parts])

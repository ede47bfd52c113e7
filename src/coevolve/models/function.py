"""A Python callable as a chat model."""

import asyncio
import inspect
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from coevolve.core.chat import Reply, Request
from coevolve.core.errors import CoevolveError, InputError
from coevolve.core.usage import Usage
from coevolve.models.dialects import messages
from coevolve.models.retry import Throttle, Transient, with_retries
from coevolve.models.served import spoken

UNKNOWN_COST = Usage(calls=1, tokens=None, dollars=None)
RETRIES = 2
TIMEOUT = 600.0


class FunctionModel:
    """The function, plain or async, returns the reply's text. It is given the conversation as one string, or as a list
    of {"role", "content"} if its first parameter is named `messages`."""

    def __init__(self, function: Callable[..., Any], throttle: Throttle) -> None:
        self.name = f"python:{getattr(function, '__name__', type(function).__name__)}"
        self._function = function
        self._throttle = throttle
        try:
            self._takes_messages = next(iter(inspect.signature(function).parameters), "") == "messages"
        except ValueError:
            self._takes_messages = False

    def ceiling(self, request: Request) -> Usage:
        return UNKNOWN_COST

    async def complete(self, request: Request) -> Reply:
        return await with_retries(lambda: self._try(request), name=self.name, retries=RETRIES, throttle=self._throttle)

    async def _try(self, request: Request) -> Reply:
        argument = messages(request) if self._takes_messages else _transcript(request)
        started = time.monotonic()
        try:
            async with asyncio.timeout(TIMEOUT):
                text = await self._call(argument)
        except CoevolveError:
            raise
        except Exception as error:
            raise Transient(f"{type(error).__name__}: {error}") from error
        if not isinstance(text, str):
            raise InputError(f"The model {self.name} returned {type(text).__name__}. Return the reply as a string.")
        return spoken(text, UNKNOWN_COST, time.monotonic() - started)

    async def _call(self, argument: Any) -> Any:
        if inspect.iscoroutinefunction(self._function):
            return await self._function(argument)
        done: Future[Any] = Future()

        def work() -> None:
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(self._function(argument))
                except StopIteration:  # A future cannot carry this one.
                    done.set_exception(RuntimeError("the function raised StopIteration"))
                except Exception as error:
                    done.set_exception(error)

        # Python waits for a pool's threads at exit, so a hung call there would outlast Ctrl-C.
        threading.Thread(target=work, daemon=True).start()
        result = await asyncio.wrap_future(done)
        return await result if inspect.isawaitable(result) else result


def _transcript(request: Request) -> str:
    first, *later = request.turns
    labelled = [f"[{'User' if index % 2 else 'Your reply'}]\n{turn}" for index, turn in enumerate(later)]
    return "\n\n".join(filter(None, [request.system, first, *labelled]))

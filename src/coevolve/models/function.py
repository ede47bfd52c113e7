"""A Python callable as a chat model, and what it shares with a command."""

import asyncio
import inspect
import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from coevolve.core.chat import Meter, Reply, Request
from coevolve.core.errors import CoevolveError, InputError
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.models.dialects.base import JSON_ONLY, messages, settings_in
from coevolve.models.fields import IgnoredSettings
from coevolve.models.metering import Unmetered, metered
from coevolve.models.reasoning import spoken
from coevolve.models.retry import Throttle, Transient, with_retries

UNKNOWN_COST = Usage(calls=1, tokens=None, dollars=None)
RETRIES = 2
TIMEOUT = 600.0


class TextModel(ABC):
    """A model that takes only text, and tells nothing of its cost. Fits `core.chat.Model` and `MeteredModel`."""

    fingerprint, revised = "", False

    def __init__(self, name: str, throttle: Throttle, *, timeout: float = TIMEOUT, retries: int = RETRIES) -> None:
        self.name, self.retries = name, retries
        self._throttle, self._timeout = throttle, timeout
        self._ignored, self._unmetered = IgnoredSettings(name), Unmetered()

    @abstractmethod
    async def _answer(self, request: Request) -> str:
        """Raises Transient for a failure that may pass."""

    def ceiling(self, request: Request) -> Usage:
        return UNKNOWN_COST

    async def complete(self, request: Request) -> Reply:
        return await self.complete_metered(request, self._unmetered)

    async def complete_metered(self, request: Request, meter: Meter) -> Reply:
        if request.temperature is not None:
            self._ignored.note(meter, "temperature", request.temperature, only_if_varied=True)
        settings = settings_in(request)
        if form := settings.pop("response_format", None):
            request = _asking_for(form, request)
        for name, value in settings.items():
            self._ignored.note(meter, name, value)
        return await with_retries(
            lambda: self._try(request, meter), name=self.name, retries=self.retries, throttle=self._throttle
        )

    async def _try(self, request: Request, meter: Meter) -> Reply:
        async with metered(meter, UNKNOWN_COST):
            started = time.monotonic()
            try:
                async with asyncio.timeout(self._timeout):
                    text = await self._answer(request)
            except TimeoutError:
                raise Transient(f"no answer in {self._timeout:g} s.", billed=True) from None
        return spoken(text, UNKNOWN_COST, time.monotonic() - started)


class FunctionModel(TextModel):
    """The function, plain or async, returns the reply's text. It is given the conversation as one string, or as a list
    of {"role", "content"} if its first parameter is named `messages`."""

    def __init__(self, function: Callable[..., Any], throttle: Throttle) -> None:
        super().__init__(f"python:{getattr(function, '__name__', type(function).__name__)}", throttle)
        self._function = function
        try:
            self._takes_messages = next(iter(inspect.signature(function).parameters), "") == "messages"
        except ValueError:
            self._takes_messages = False

    async def _answer(self, request: Request) -> str:
        try:
            text = await self._call(messages(request) if self._takes_messages else transcript(request))
        except CoevolveError:
            raise
        except Exception as error:
            raise Transient(f"{type(error).__name__}: {error}", billed=True) from error
        if not isinstance(text, str):
            raise InputError(f"The model {self.name} returned {type(text).__name__}. Return the reply as a string.")
        return text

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


def transcript(request: Request) -> str:
    first, *later = request.turns
    labelled = [f"[{'User' if index % 2 else 'Your reply'}]\n{turn}" for index, turn in enumerate(later)]
    return "\n\n".join(filter(None, [request.system, first, *labelled]))


def _asking_for(form: Json, request: Request) -> Request:
    """Structured output, asked for in words."""
    if form.get("type") == "text":
        return request
    schema = form.get("json_schema", {}).get("schema")
    wish = JSON_ONLY + (f" It must fit this schema: {json.dumps(schema)}" if schema else "")
    return Request(request.turns, "\n\n".join(filter(None, [request.system, wish])))

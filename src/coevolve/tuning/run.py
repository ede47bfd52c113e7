"""What a pipeline with a third argument is given: randomness, the task's models, and a way to report its spending."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from random import Random
from typing import Any

from coevolve.core.chat import Model, Reply, Request
from coevolve.core.context import Context
from coevolve.core.errors import CoevolveError, InputError, did_you_mean
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.embeddings.embedder import Embedder
from coevolve.models.conversation import with_tool_calls
from coevolve.models.roles import CHAT_ROLES, Roles, names_of
from coevolve.tuning.trace import ModuleCall


@dataclass(eq=False)
class PendingCall:
    ask: Callable[[Context], Awaitable[Reply]]
    reply: Reply | None = None


class ModelAccess:
    """One trial's way to the task's models. Make it on the engine's loop.

    `halt` keeps what must stop the trial, such as an outage, even if the pipeline catches it. A reply from the journal
    counts with the cost and the latency that it first had. Calls may overlap. Where the budget is `capped`, those that
    wait go together, and later ones after them, so that who gets the last call does not depend on timing.
    """

    def __init__(self, roles: Roles, context: Context, repeat: int, *, capped: bool) -> None:
        self.loop = asyncio.get_running_loop()
        self.halt: CoevolveError | None = None
        self.usage = Usage()
        self.latency_owed = 0.0
        self._roles, self._context, self._repeat, self._capped = roles, context, repeat, capped
        self._asked: Counter[tuple[str, Request]] = Counter()
        self._turn = asyncio.Lock()
        self._pending: list[PendingCall] = []
        self._calls: list[ModuleCall] = []
        self._overlapped = False
        self._last_reply_at = 0.0

    @property
    def trace(self) -> list[ModuleCall]:
        """The calls in order. Those that overlapped have no order that would repeat, and are sorted."""
        return sorted(self._calls, key=astuple) if self._overlapped else self._calls

    async def ask(self, role: str, request: Request) -> str:
        with self._halting():
            model = self._model(role)
            reply = await self._exchange(model, request)
        if reply.finish in ("refused", "rejected"):
            raise RuntimeError(f"The request to {model.name} was {reply.finish}: {reply.text[:300]}")
        return reply.text

    async def serve(self, path: str, body: Json) -> list[Reply]:
        """Answer an HTTP request of `run.client`."""
        from coevolve.tuning.client.transport import request_to

        with self._halting():
            request, model = request_to(path, body), self._model_named(str(body.get("model")))
            return [await self._exchange(model, request) for _ in range(body.get("n") or 1)]

    @contextmanager
    def _halting(self) -> Iterator[None]:
        try:
            yield
        except CoevolveError as error:
            self.halt = error
            raise

    async def _exchange(self, model: Model, request: Request) -> Reply:
        started = time.perf_counter() + self.latency_owed
        # Equal requests share a reply across the run, but a trial that asks five times wants five replies.
        self._asked[model.name, request] += 1
        tag = f"{self._repeat}/{self._asked[model.name, request]}"
        reply = await self._reply(PendingCall(lambda context: context.ask(model, request, shared_as=tag)))
        self.usage += reply.usage
        self._last_reply_at = max(self._last_reply_at, started + reply.seconds)
        self.latency_owed = self._last_reply_at - time.perf_counter()
        output = with_tool_calls(reply.text, reply.extra.get("tool_calls"))
        self._calls.append(ModuleCall(input="\n\n".join([request.system, *request.turns]).strip(), output=output))
        return reply

    async def _reply(self, call: PendingCall) -> Reply:
        self._overlapped |= bool(self._pending)
        self._pending.append(call)
        try:
            await asyncio.sleep(0)  # Lets the calls that were gathered with this one arrive.
            if not self._capped:
                return await call.ask(self._context)
            async with self._turn:
                if self.halt:
                    raise self.halt
                if call.reply is None:
                    waiting = [each for each in self._pending if each.reply is None]
                    replies = await self._context.gather([each.ask for each in waiting])
                    for each, reply in zip(waiting, replies, strict=True):
                        each.reply = reply
            assert call.reply
            return call.reply
        finally:
            self._pending.remove(call)

    def _model(self, role: str) -> Model:
        if role not in CHAT_ROLES:
            raise InputError(f"run.ask was given the role {role}. {did_you_mean(role, CHAT_ROLES)}", key=("pipeline",))
        if len(models := self._roles.chat(role)) != 1:
            raise InputError(
                f"The pipeline asks the {role} model, but the task has {len(models) or 'none'}. Set models.{role}.",
                key=("models",),
            )
        return models[0]

    def _model_named(self, name: str) -> Model:
        """By role, or by name with or without the provider. Any other name stands for the `answer` model."""
        if name in CHAT_ROLES:
            return self._model(name)
        for model in (*self._roles.chat("answer"), *(model for _, model in self._roles.named())):
            if name in names_of(model):
                return model
        model = self._model("answer")
        self._context.warn(
            f"other_model:{name}",
            f"The pipeline asks run.client for {name}, which the task does not name, so {model.name} answers. "
            "To have that model answer, list it under models.answer.",
        )
        return model


class Run:
    """One trial's share of the run. `seed` and `rng` depend only on the run's seed, the configuration, the case and
    `repeat`, which counts from 0 to below `search.repeats`."""

    def __init__(self, seed: int, repeat: int, access: ModelAccess | None, embedder: Callable[[], Embedder]) -> None:
        self.seed, self.repeat = seed, repeat
        self._access, self._open_embedder = access, embedder
        self._reported = Usage()

    @cached_property
    def rng(self) -> Random:
        return Random(self.seed)

    @cached_property
    def embedder(self) -> Embedder:
        """The task's embedding model, at this configuration's `embedding.max_tokens`."""
        return self._open_embedder()

    def ask(
        self,
        prompt: str,
        *,
        system: str = "",
        role: str = "answer",
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Any:
        """The text of a model's reply, as far as `max_tokens` lets it go. In an async pipeline, await it."""
        access = self._models("run.ask", role)
        if not isinstance(prompt, str) or not isinstance(system, str):
            raise TypeError("run.ask takes the prompt, and the system prompt, as text.")
        return _on_loop(access.loop, access.ask(role, Request((prompt,), system, max_tokens, temperature)))

    @property
    def client(self) -> Any:
        """An `openai.OpenAI`, or in async code an `openai.AsyncOpenAI`, whose `chat.completions` and `responses` go
        to the task's models as `ask` does, on any provider. Its `model` is a role, or the name of such a model."""
        from coevolve.tuning.client.transport import async_client, plain_client

        access = self._models("run.client", "answer")
        if _running_loop():
            return async_client(access.serve, partial(_on_loop, access.loop))
        return plain_client(access.serve, partial(_blocking_on, access.loop))

    def _models(self, member: str, role: str) -> ModelAccess:
        if self._access is None:
            raise InputError(
                f"The pipeline calls {member}, but the task has no model. Set models.{role}.", key=("models",)
            )
        return self._access

    def report(self, *, calls: int = 1, tokens: int | None = None, dollars: float | None = None) -> None:
        """Count calls that the pipeline paid for by itself, toward the budget and `cost`. None is unknown, not 0."""
        if not all(0 <= amount < math.inf for amount in (calls, tokens or 0, dollars or 0)):
            raise ValueError(f"run.report takes finite amounts of 0 or more, not {calls=}, {tokens=}, {dollars=}.")
        self._reported += Usage(
            calls=int(calls),
            tokens=None if tokens is None else int(tokens),
            dollars=None if dollars is None else float(dollars),
        )

    @property
    def spent(self) -> Usage:
        """What this trial has paid for, besides `ask` and `client`."""
        return self._reported + self.embedder.spent if "embedder" in vars(self) else self._reported


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _on_loop(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any]) -> Any:
    """Run the work on `loop`. Gives its result, or in async code an awaitable of it."""
    running = _running_loop()
    if running is None:
        return _blocking_on(loop, work)
    return work if running is loop else asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


def _blocking_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, Any]) -> Any:
    if _running_loop() is loop:
        work.close()
        raise RuntimeError("A plain client would block the run here. Read run.client in the async code, and await it.")
    return asyncio.run_coroutine_threadsafe(work, loop).result()

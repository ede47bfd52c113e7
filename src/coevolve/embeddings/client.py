"""Blocking calls to a server. Embedding is synchronous, and may be asked for from inside a running event loop."""

import asyncio
import os
import threading
from collections.abc import Callable
from functools import cache

from coevolve.core.identity import Json
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.endpoint import Endpoint
from coevolve.models.refusals import Refusal
from coevolve.models.retry import Throttle, with_retries
from coevolve.models.spec import ModelSpec

CALLS_AT_ONCE = 8


class SyncClient:
    """Holds no connection and no key, so it can be sent to a worker. Keys and retries are those of chat models."""

    def __init__(self, spec: EmbeddingSpec) -> None:
        self.spec = spec

    def send(self, path: str, body: Json = None, *, expected: Callable[[Refusal], bool]) -> Json:
        """One request, tried again while it fails in passing. A refusal that is `expected` is raised as it is, with no
        retry. Any other failure becomes an Outage or an InputError."""
        call = asyncio.run_coroutine_threadsafe(self._send(path, body, expected), _loop(os.getpid()))
        try:
            return call.result()
        finally:
            call.cancel()

    def optional(self, path: str, body: Json = None) -> Json:
        """What a route says, or None where the server lacks it. A server that is loading or busy is waited for."""
        try:
            return self.send(path, body, expected=lambda refusal: refusal.status not in (429, 503))
        except Refusal:
            return None

    async def _send(self, path: str, body: Json, expected: Callable[[Refusal], bool]) -> Json:
        spec = self.spec
        key = os.environ.get(spec.api_key_env or ("" if spec.base_url else "OPENAI_API_KEY"))
        endpoint, throttle = _connection(spec.base_url, spec.api_key_env, spec.timeout, hash(key), os.getpid())

        async def once() -> Json:
            try:
                return await endpoint.send(path, body)
            except Refusal as refusal:
                raise (refusal if expected(refusal) else endpoint.meaning(refusal, spec.model)) from None

        return await with_retries(once, name=spec.model, retries=spec.retries, throttle=throttle)


@cache
def _connection(
    url: str | None, variable: str | None, timeout: float, key: int, process: int
) -> tuple[Endpoint, Throttle]:
    """`key` and `process` only tell connections apart: a key may be replaced, and a socket may not cross a fork."""
    spec = ModelSpec(name="openai:embedding", base_url=url, api_key_env=variable, timeout=timeout)
    return Endpoint(spec, key=("models", "embedding")), Throttle(CALLS_AT_ONCE)


_loops: dict[int, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def _loop(process: int) -> asyncio.AbstractEventLoop:
    with _starting:
        if process not in _loops:
            _loops[process] = asyncio.new_event_loop()
            threading.Thread(target=_loops[process].run_forever, name="embedding calls", daemon=True).start()
        return _loops[process]

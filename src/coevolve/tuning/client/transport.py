"""The SDK's clients, on a transport that asks the task's models and opens no connection."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

import httpx2
import openai

from coevolve.core.chat import Reply, Request
from coevolve.core.errors import CoevolveError, InputError
from coevolve.core.identity import Json
from coevolve.tuning.client import chat, responses

# Given the path and the JSON body of an HTTP request, the replies to it: one for each choice.
Serve: TypeAlias = Callable[[str, Json], Awaitable[Sequence[Reply]]]

ADDRESS = "http://run.invalid/v1"
APIS = {chat.PATH: chat, responses.PATH: responses}
# The engine retries, and times out, each request by the settings of the task's model.
SETTINGS: dict[str, Any] = {"api_key": "none", "base_url": ADDRESS, "max_retries": 0, "timeout": None}


def plain_client(serve: Serve, wait: Callable[[Any], httpx2.Response]) -> openai.OpenAI:
    """`wait` runs a coroutine on the engine's loop, and blocks until it ends."""
    transport = httpx2.MockTransport(lambda sent: wait(_respond(serve, sent)))
    return openai.OpenAI(http_client=httpx2.Client(transport=transport, trust_env=False), **SETTINGS)


def async_client(serve: Serve, wait: Callable[[Any], Any]) -> openai.AsyncOpenAI:
    """`wait` runs a coroutine on the engine's loop, and gives an awaitable of the caller's loop."""
    transport = httpx2.MockTransport(lambda sent: wait(_respond(serve, sent)))
    return openai.AsyncOpenAI(http_client=httpx2.AsyncClient(transport=transport, trust_env=False), **SETTINGS)


def request_to(path: str, body: Json) -> Request:
    """Raises InputError for what is not served."""
    if path not in APIS:
        raise InputError(
            f"The pipeline asks run.client for {path}, but it serves only chat.completions and responses. Use "
            "run.embedder, or a client of your own with run.report.",
            key=("pipeline",),
        )
    request: Request = APIS[path].request(body)
    return request


async def _respond(serve: Serve, sent: httpx2.Request) -> httpx2.Response:
    path = sent.url.path
    body = json.loads(sent.content) if path in APIS and sent.content else {}
    try:
        replies = await serve(path, body)
    except CoevolveError as error:
        return _error(str(error) or "The run's budget is spent.")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return _error(f"The request is malformed ({type(error).__name__}: {error}).")
    if rejected := [reply for reply in replies if reply.finish == "rejected"]:
        return _error(rejected[0].text)
    answer = APIS[path].answer(body, replies)
    if not body.get("stream"):
        return httpx2.Response(200, json=answer)
    chunks = chat.chunks(answer, with_usage=bool((body.get("stream_options") or {}).get("include_usage")))
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})


def _error(message: str) -> httpx2.Response:
    """Status 400, which no client tries again."""
    return httpx2.Response(400, json={"error": {"message": message, "type": "invalid_request_error"}})

"""`run.client`: the `openai` SDK's own client, whose transport asks the task's models and opens no connection."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

import httpx2
import openai

from coevolve.core.chat import Reply, Request
from coevolve.core.errors import CoevolveError
from coevolve.core.identity import Json, content_id
from coevolve.models.conversation import request_of

# Given the path and the JSON body of an HTTP request, the replies to it: one for each choice.
Serve: TypeAlias = Callable[[str, Json], Awaitable[Sequence[Reply]]]

ADDRESS = "http://run.invalid/v1"
CHAT_PATH = "/v1/chat/completions"
FINISH_REASONS = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}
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


def chat_request(body: Json) -> Request:
    """The engine sends each request by itself, in its own way, so the fields about delivery are left out."""
    fields = {name: value for name, value in body.items() if value is not None}
    for name in ("model", "n", "stream", "stream_options"):
        fields.pop(name, None)
    limit = fields.pop("max_completion_tokens", fields.pop("max_tokens", None))
    return request_of(fields.pop("messages"), limit, fields.pop("temperature", None), fields)


async def _respond(serve: Serve, sent: httpx2.Request) -> httpx2.Response:
    body = json.loads(sent.content) if sent.url.path == CHAT_PATH and sent.content else {}
    try:
        replies = await serve(sent.url.path, body)
    except (CoevolveError, ValueError) as error:
        return _error(str(error) or "The run's budget is spent.")
    if rejected := [reply for reply in replies if reply.finish == "rejected"]:
        return _error(rejected[0].text)
    completion = _completion(body["model"], replies)
    if not body.get("stream"):
        return httpx2.Response(200, json=completion)
    chunks = _chunks(completion, with_usage=bool((body.get("stream_options") or {}).get("include_usage")))
    events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
    return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})


def _error(message: str) -> httpx2.Response:
    """Status 400, which no client tries again."""
    return httpx2.Response(400, json={"error": {"message": message, "type": "invalid_request_error"}})


def _completion(model: str, replies: Sequence[Reply]) -> Json:
    choices = [_choice(index, reply) for index, reply in enumerate(replies)]
    total = sum(reply.usage.tokens or 0 for reply in replies)
    read = sum(reply.extra.get("prompt_tokens", 0) for reply in replies)
    return {
        "id": f"chatcmpl-{content_id(choices)}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": choices,
        "usage": {"prompt_tokens": read, "completion_tokens": total - read, "total_tokens": total},
    }


def _choice(index: int, reply: Reply) -> Json:
    message: dict[str, Json] = {"role": "assistant", "content": reply.text}
    reason = FINISH_REASONS[reply.finish]
    if reply.finish == "refused":
        message |= {"content": None, "refusal": reply.text or reason}
    elif calls := reply.extra.get("tool_calls"):
        message |= {"content": reply.text or None, "tool_calls": calls}
        reason = "tool_calls" if reason == "stop" else reason
    return {"index": index, "message": message, "finish_reason": reason, "logprobs": reply.extra.get("logprobs")}


def _chunks(completion: Json, *, with_usage: bool) -> list[Json]:
    """A reply is journalled whole, so its stream is one piece of text, and then its end."""
    head = completion | {"object": "chat.completion.chunk", "usage": None}
    chunks = []
    for choice in completion["choices"]:
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
        piece = {"index": choice["index"], "delta": delta, "finish_reason": None, "logprobs": choice["logprobs"]}
        end = {"index": choice["index"], "delta": {}, "finish_reason": choice["finish_reason"]}
        chunks += [head | {"choices": [piece]}, head | {"choices": [end]}]
    if with_usage:
        chunks.append(head | {"choices": [], "usage": completion["usage"]})
    return chunks

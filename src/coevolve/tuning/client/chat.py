"""Requests to `chat.completions`, and its answers."""

from collections.abc import Sequence

from coevolve.core.chat import Reply, Request
from coevolve.core.identity import Json, content_id
from coevolve.models.conversation import request_of

PATH = "/v1/chat/completions"
FINISH_REASONS = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}


def request(body: Json) -> Request:
    """The engine sends each request by itself, in its own way, so the fields about delivery are left out."""
    fields = {name: value for name, value in body.items() if value is not None}
    for name in ("model", "n", "stream", "stream_options"):
        fields.pop(name, None)
    limit = fields.pop("max_completion_tokens", fields.pop("max_tokens", None))
    return request_of(fields.pop("messages"), limit, fields.pop("temperature", None), fields)


def answer(body: Json, replies: Sequence[Reply]) -> Json:
    choices = [_choice(index, reply) for index, reply in enumerate(replies)]
    total = sum(reply.usage.tokens or 0 for reply in replies)
    read = sum(reply.extra.get("prompt_tokens", 0) for reply in replies)
    return {
        "id": f"chatcmpl-{content_id(choices)}",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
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


def chunks(completion: Json, *, with_usage: bool) -> list[Json]:
    """A reply is journalled whole, so its stream is one piece of text, and then its end."""
    head = completion | {"object": "chat.completion.chunk", "usage": None}
    events = []
    for choice in completion["choices"]:
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [{"index": index, **call} for index, call in enumerate(delta["tool_calls"])]
        piece = {"index": choice["index"], "delta": delta, "finish_reason": None, "logprobs": choice["logprobs"]}
        end = {"index": choice["index"], "delta": {}, "finish_reason": choice["finish_reason"]}
        events += [head | {"choices": [piece]}, head | {"choices": [end]}]
    if with_usage:
        events.append(head | {"choices": [], "usage": completion["usage"]})
    return events

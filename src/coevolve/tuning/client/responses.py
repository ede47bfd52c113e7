"""Requests to the Responses API, said in the fields of the chat API, and its answers."""

from collections.abc import Sequence

from coevolve.core.chat import Reply, Request
from coevolve.core.errors import InputError
from coevolve.core.identity import Json, content_id
from coevolve.models.dialects.base import tool_call
from coevolve.tuning.client import chat

PATH = "/v1/responses"
# Each needs a server that streams events, or keeps state, and a journalled reply does neither.
UNSERVED = ("stream", "previous_response_id", "conversation", "background", "prompt")
# These say only what such a server should keep, or send back.
IDLE = ("store", "include", "truncation")
INCOMPLETE = {"cut_off": "max_output_tokens", "refused": "content_filter"}


def request(body: Json) -> Request:
    fields = {name: value for name, value in body.items() if value is not None and name not in IDLE}
    unserved = [name for name in UNSERVED if fields.pop(name, None)]
    unserved += [f"the tool {tool['type']}" for tool in fields.get("tools", ()) if tool["type"] != "function"]
    if unserved:
        raise InputError(
            f"run.client does not serve {unserved[0]} in the Responses API. Leave it out, or use chat.completions.",
            key=("pipeline",),
        )
    system = [{"role": "system", "content": text}] if (text := fields.pop("instructions", None)) else []
    fields["messages"] = system + _messages(fields.pop("input", []))
    fields["max_tokens"] = fields.pop("max_output_tokens", None)
    fields["reasoning_effort"] = fields.pop("reasoning", {}).get("effort")
    fields["tools"] = [_nested(tool) for tool in fields.get("tools", ())] or None
    if isinstance(fields.get("tool_choice"), dict):
        fields["tool_choice"] = _nested(fields["tool_choice"])
    if form := fields.pop("text", {}).get("format"):
        fields["response_format"] = _nested(form)
    return chat.request(fields)


def answer(body: Json, replies: Sequence[Reply]) -> Json:
    (reply,) = replies
    part: Json = {"type": "output_text", "text": reply.text, "annotations": []}
    if reply.finish == "refused":
        part = {"type": "refusal", "refusal": reply.text}
    calls = reply.extra.get("tool_calls", ())
    output = [{"type": "message", "role": "assistant", "content": [part]}] if reply.text or not calls else []
    output += [{"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls]
    total, read, reason = reply.usage.tokens or 0, reply.extra.get("prompt_tokens", 0), INCOMPLETE.get(reply.finish)
    return {
        "id": f"resp_{content_id(output)}",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": [item | {"id": content_id(item), "status": "completed"} for item in output],
        "usage": {"input_tokens": read, "output_tokens": total - read, "total_tokens": total},
    }


def _nested(flat: Json) -> Json:
    """{"type": T, ...} is {"type": T, T: {...}} in chat."""
    rest = {name: value for name, value in flat.items() if name != "type"}
    return {"type": flat["type"], flat["type"]: rest} if rest else flat


def _messages(items: Json) -> list[Json]:
    messages: list[Json] = []
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        if item.get("type") == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            call = tool_call(item["call_id"], item["name"], item["arguments"])
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": _content(item["output"])})
        elif "role" in item:
            messages.append({"role": item["role"], "content": _content(item["content"])})
    return messages


def _content(content: Json) -> Json:
    return content if isinstance(content, str) else [_part(part) for part in content]


def _part(part: Json) -> Json:
    if part["type"] == "input_image":
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    if part["type"] == "input_file":
        return _nested(part | {"type": "file"})
    return {"type": "text", "text": part.get("text") or part.get("refusal") or ""}

"""OpenAI's Responses API, the only one that some of its models speak."""

from collections.abc import Iterator, Mapping, Sequence

from coevolve.core.chat import Request
from coevolve.core.identity import Json
from coevolve.models.dialects.base import (
    Answer,
    Unfinished,
    count,
    messages,
    openai_tokens,
    settings_in,
    text_of,
    tier_in,
    tool_call,
)

ENDINGS = ("response.completed", "response.incomplete", "response.failed")
SAME_AS_IN_CHAT = ("top_p", "parallel_tool_calls", "service_tier", "user", "metadata", "prompt_cache_key")


class OpenAIResponses:
    path = "/responses"
    limit_fields: tuple[str, ...] = ("max_output_tokens",)
    streaming: Mapping[str, Json] = {"stream": True}

    def write(self, request: Request) -> tuple[dict[str, Json], list[str]]:
        given = settings_in(request)
        body: dict[str, Json] = {"input": [item for each in messages(request) for item in _items(each)], "store": False}
        body |= {name: given.pop(name) for name in SAME_AS_IN_CHAT if name in given}
        if tools := given.pop("tools", None):
            body["tools"] = [{"strict": False, **_flat(tool)} for tool in tools]
        if choice := given.pop("tool_choice", None):
            body["tool_choice"] = choice if isinstance(choice, str) else _flat(choice)
        if form := given.pop("response_format", None):
            body["text"] = {"format": _flat(form)}
        if effort := given.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        return body, list(given)

    def join(self, events: Sequence[Json]) -> Json:
        for event in reversed(events):
            if event.get("type") in ENDINGS:
                return event["response"]
            if event.get("type") == "error":
                raise Unfinished(event)
        raise Unfinished

    def read(self, answer: Json) -> Answer:
        status, items, usage = answer.get("status"), answer["output"], answer.get("usage")
        if status not in (None, "completed", "incomplete"):
            raise Unfinished(answer.get("error") or f"the answer ended as {status}")
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
        blocked = (answer.get("incomplete_details") or {}).get("reason") == "content_filter"
        calls = [tool_call(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call"]
        return Answer(
            refusal or text_of(parts),
            "refused" if refusal or blocked else "cut_off" if status == "incomplete" else "complete",
            openai_tokens(usage, "input_tokens", "output_tokens"),
            reasoned=bool(count(usage, "output_tokens_details", "reasoning_tokens")),
            extra={"tool_calls": calls} if calls else {},
            tier=tier_in(answer),
        )


def _flat(nested: Json) -> Json:
    """Chat's {"type": T, T: {...}} is {"type": T, ...} here."""
    return {"type": nested["type"], **nested.get(nested["type"], {})}


def _items(message: Json) -> Iterator[Json]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text_of(content)}
    elif content and role == "user" and not isinstance(content, str):
        yield {"role": role, "content": [_part(part) for part in content]}
    elif content:
        yield {"role": role, "content": text_of(content)}
    for call in message.get("tool_calls") or ():
        function = call["function"]
        yield {
            "type": "function_call",
            "call_id": call["id"],
            "name": function["name"],
            "arguments": function["arguments"],
        }


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"]}
    return (
        {"type": "input_file", **part["file"]} if part["type"] == "file" else part | {"type": f"input_{part['type']}"}
    )

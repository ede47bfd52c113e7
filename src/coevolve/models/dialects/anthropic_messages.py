"""Anthropic's Messages API."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from coevolve.core.chat import Request
from coevolve.core.identity import Json
from coevolve.models.dialects.base import (
    JSON_ONLY,
    SYSTEM_ROLES,
    Answer,
    Unfinished,
    count,
    messages,
    settings_in,
    text_of,
    tier_in,
    tool_call,
)
from coevolve.models.prices import Tokens

WHOLE = ("end_turn", "stop_sequence", "tool_use")


class AnthropicMessages:
    path = "/v1/messages"
    limit_fields: tuple[str, ...] = ("max_tokens",)
    streaming: Mapping[str, Json] = {"stream": True}

    def write(self, request: Request) -> tuple[dict[str, Json], list[str]]:
        given, conversation = settings_in(request), messages(request)
        system = [text_of(each["content"]) for each in conversation if each["role"] in SYSTEM_ROLES]
        body: dict[str, Json] = {"messages": [_turn(each) for each in conversation if each["role"] not in SYSTEM_ROLES]}
        body |= {name: given.pop(name) for name in ("top_p", "top_k", "thinking") if name in given}
        body |= _tools(given.pop("tools", None), given.pop("tool_choice", None), given.pop("parallel_tool_calls", True))
        if stop := given.pop("stop", None):
            body["stop_sequences"] = [stop] if isinstance(stop, str) else stop
        form = given.pop("response_format", {})
        if form.get("type") == "json_schema":
            from anthropic import transform_schema

            schema = transform_schema(form["json_schema"]["schema"])
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        elif form.get("type") == "json_object":
            system.append(JSON_ONLY)
        return body | ({"system": "\n\n".join(system)} if system else {}), list(given)

    def join(self, events: Sequence[Json]) -> Json:
        whole: dict[str, Json] = {}
        blocks: dict[int, Json] = {}
        pieces: dict[int, list[str]] = defaultdict(list)
        for event in events:
            if event["type"] == "message_start":
                whole = dict(event["message"])
            elif event["type"] == "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            elif event["type"] == "content_block_delta":
                pieces[event["index"]].append(event["delta"].get("text") or event["delta"].get("partial_json") or "")
            elif event["type"] == "message_delta":
                counts = {name: value for name, value in (event.get("usage") or {}).items() if value is not None}
                whole |= event["delta"] | {"usage": (whole.get("usage") or {}) | counts}
        if not whole.get("stop_reason"):
            raise Unfinished
        for index, block in blocks.items():
            if block["type"] == "text":
                block["text"] = block.get("text", "") + "".join(pieces[index])
            elif block["type"] == "tool_use":
                block["arguments"] = "".join(pieces[index])
        return whole | {"content": list(blocks.values())}

    def read(self, answer: Json) -> Answer:
        content, reason, usage = answer["content"], answer.get("stop_reason"), answer.get("usage") or {}
        text, blocks = text_of(content), content if isinstance(content, list) else []
        if reason == "refusal":
            text = (answer.get("stop_details") or {}).get("explanation") or text
        calls = [
            tool_call(block["id"], block["name"], block.get("arguments") or json.dumps(block["input"]))
            for block in blocks
            if block.get("type") == "tool_use"
        ]
        return Answer(
            text,
            "complete" if reason in WHOLE else "refused" if reason == "refusal" else "cut_off",
            _tokens(usage),
            reasoned=any("thinking" in str(block.get("type")) for block in blocks),
            extra={"tool_calls": calls} if calls else {},
            tier=tier_in(usage),
        )


def _tokens(usage: Json) -> Tokens | None:
    fresh, written = count(usage, "input_tokens"), count(usage, "output_tokens")
    if fresh is None or written is None:
        return None
    cache_read = count(usage, "cache_read_input_tokens") or 0
    cache_write = count(usage, "cache_creation_input_tokens") or 0
    for_an_hour = min(cache_write, count(usage, "cache_creation", "ephemeral_1h_input_tokens") or 0)
    return Tokens(fresh + cache_read + cache_write, written, cache_read, cache_write, for_an_hour)


def _turn(message: Json) -> Json:
    """The server joins turns of one role that follow each other, as the results of several tools do."""
    role, content = message["role"], message.get("content")
    if role == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text_of(content)}
        return {"role": "user", "content": [result]}
    if isinstance(content, str) and not message.get("tool_calls"):
        return {"role": role, "content": content}
    parts = [{"type": "text", "text": content}] if content and isinstance(content, str) else content or []
    blocks = [_block(part) for part in parts]
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"] or "{}")
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {"role": role, "content": blocks}


def _block(part: Json) -> Json:
    if part["type"] != "image_url":
        return part
    url = part["image_url"]["url"]
    if inline := re.match(r"data:([^;]+);base64,", url):
        return {"type": "image", "source": {"type": "base64", "media_type": inline[1], "data": url[inline.end() :]}}
    return {"type": "image", "source": {"type": "url", "url": url}}


def _tools(tools: Json, choice: Json, parallel: bool) -> dict[str, Json]:
    if not tools:
        return {}
    offered = [
        {
            "name": function["name"],
            "description": function.get("description") or "",
            "input_schema": function.get("parameters") or {"type": "object"},
        }
        for function in (tool["function"] for tool in tools)
    ]
    chosen: dict[str, Json]
    if isinstance(choice, dict):
        chosen = {"type": "tool", "name": choice["function"]["name"]}
    else:
        chosen = {"type": "any" if choice == "required" else choice or "auto"}
    if not parallel and choice != "none":
        chosen["disable_parallel_tool_use"] = True
    return {"tools": offered, "tool_choice": chosen}

"""What the wire formats have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from coevolve.core.chat import Request
from coevolve.core.identity import Json
from coevolve.models.prices import Tokens

SYSTEM_ROLES = ("system", "developer")
JSON_ONLY = "Reply with one JSON object and nothing else."


class Unfinished(Exception):
    """The server began an answer and failed before its end. `error` is what it said of that."""

    def __init__(self, error: Json = "the answer broke off") -> None:
        super().__init__(error)
        self.error = error


@dataclass(frozen=True, slots=True)
class Answer:
    """`tokens` is None where the server reported none. `reasoned` says that the model was seen to think first.

    `extra` is as in `Reply`. `tier` holds what else the price depends on, and `dollars` is the cost, if stated.
    """

    text: str
    finish: Literal["complete", "cut_off", "refused"]
    tokens: Tokens | None
    reasoned: bool = False
    extra: Mapping[str, Json] = field(default_factory=dict)
    tier: Mapping[str, str] = field(default_factory=dict)
    dollars: float | None = None


class Dialect(Protocol):
    """`join` and `read` raise Unfinished, and LookupError, TypeError or AttributeError for data of another shape."""

    path: str
    limit_fields: tuple[str, ...]
    """The names that servers know for the longest reply."""
    streaming: Mapping[str, Json]
    """The fields that ask for a stream."""

    def write(self, request: Request) -> tuple[dict[str, Json], list[str]]:
        """The conversation and `request.extra` as fields, and the names in `extra` that this format cannot carry."""

    def join(self, events: Sequence[Json]) -> Json:
        """The whole answer that a stream's events add up to."""

    def read(self, answer: Json) -> Answer: ...


def messages(request: Request) -> list[dict[str, Json]]:
    """Chat messages, the system's first. Servers refuse a blank turn, which an empty reply would leave behind."""
    if "messages" in request.extra:
        return list(request.extra["messages"])
    system = [{"role": "system", "content": request.system}] if request.system else []
    return system + [
        {"role": "assistant" if index % 2 else "user", "content": turn if turn.strip() else "(empty)"}
        for index, turn in enumerate(request.turns)
    ]


def settings_in(request: Request) -> dict[str, Json]:
    return {name: value for name, value in request.extra.items() if name != "messages"}


def text_of(content: Json) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(block["text"] for block in content if block.get("type") in ("text", "input_text", "output_text"))


def tool_call(call_id: str, name: str, arguments: str) -> dict[str, Json]:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def count(usage: Any, *path: str) -> int | None:
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return usage if type(usage) is int and usage >= 0 else None


def tier_in(fields: Mapping[str, Json]) -> dict[str, str]:
    return {name: fields[name] for name in ("service_tier", "speed") if isinstance(fields.get(name), str)}


def openai_tokens(usage: Json, prompt: str, completion: str) -> Tokens | None:
    """xAI and Gemini leave reasoning out of the completion's count, and bill it. It shows in the total."""
    read, written = count(usage, prompt), count(usage, completion)
    total, reasoning = count(usage, "total_tokens"), count(usage, f"{completion}_details", "reasoning_tokens") or 0
    if not read or (written is None and total is None):
        return None
    written = written or 0
    written = max(written + reasoning * (reasoning > written), (total or 0) - read)
    cached = min(
        read, count(usage, f"{prompt}_details", "cached_tokens") or count(usage, "prompt_cache_hit_tokens") or 0
    )
    stored = min(read - cached, count(usage, f"{prompt}_details", "cache_write_tokens") or 0)
    return Tokens(read, written, cached, stored)

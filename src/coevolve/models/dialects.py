"""The two wire formats for chat: how a request is written, and how an answer is read."""

from dataclasses import dataclass
from typing import Any, Literal, Protocol

from coevolve.core.chat import Request
from coevolve.core.identity import Json
from coevolve.models.prices import Tokens


@dataclass(frozen=True, slots=True)
class Answer:
    """`tokens` is None where the server reported none."""

    text: str
    finish: Literal["complete", "cut_off", "refused"]
    tokens: Tokens | None


class Dialect(Protocol):
    path: str
    limit_fields: tuple[str, ...]
    """The names that servers know for the longest reply."""

    def conversation(self, request: Request) -> dict[str, Json]: ...

    def read(self, answer: Json) -> Answer:
        """Raises LookupError, TypeError or AttributeError for an answer of another shape."""


class OpenAIChat:
    path = "/chat/completions"
    limit_fields: tuple[str, ...] = ("max_tokens", "max_completion_tokens")

    def conversation(self, request: Request) -> dict[str, Json]:
        return {"messages": messages(request)}

    def read(self, answer: Json) -> Answer:
        choice = answer["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        text, tokens = _text(message.get("content")), self._tokens(answer.get("usage") or {})
        if message.get("refusal") or reason == "content_filter":
            return Answer(str(message.get("refusal") or text), "refused", tokens)
        # Compatible servers have many words for a natural end, and few for a forced one.
        forced = reason in ("length", "model_length", "max_tokens", "abort", "error")
        return Answer(text, "cut_off" if forced else "complete", tokens)

    def _tokens(self, usage: Json) -> Tokens | None:
        read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        if not read or written is None:
            return None
        cached = _count((usage.get("prompt_tokens_details") or {}).get("cached_tokens")) or 0
        return Tokens(read, written, min(cached, read))


class AnthropicMessages:
    path = "/v1/messages"
    limit_fields: tuple[str, ...] = ("max_tokens",)

    def conversation(self, request: Request) -> dict[str, Json]:
        turns = [message for message in messages(request) if message["role"] != "system"]
        return {"messages": turns} | ({"system": request.system} if request.system else {})

    def read(self, answer: Json) -> Answer:
        text, reason = _text(answer["content"]), answer.get("stop_reason")
        tokens = self._tokens(answer.get("usage") or {})
        if reason in ("end_turn", "stop_sequence"):
            return Answer(text, "complete", tokens)
        return Answer(text, "refused" if reason == "refusal" else "cut_off", tokens)

    def _tokens(self, usage: Json) -> Tokens | None:
        fresh, written = _count(usage.get("input_tokens")), _count(usage.get("output_tokens"))
        if fresh is None or written is None:
            return None
        cache_read = _count(usage.get("cache_read_input_tokens")) or 0
        cache_write = _count(usage.get("cache_creation_input_tokens")) or 0
        return Tokens(fresh + cache_read + cache_write, written, cache_read, cache_write)


DIALECTS: dict[str, Dialect] = {"openai": OpenAIChat(), "anthropic": AnthropicMessages()}


def messages(request: Request) -> list[dict[str, str]]:
    """Chat messages, the system's first. Servers refuse a blank turn, which an empty reply would leave behind."""
    system = [{"role": "system", "content": request.system}] if request.system else []
    return system + [
        {"role": "assistant" if index % 2 else "user", "content": turn if turn.strip() else "(empty)"}
        for index, turn in enumerate(request.turns)
    ]


def _text(content: Json) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(block["text"] for block in content if block.get("type") == "text")


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None

"""OpenAI's chat completions, which most other servers speak too."""

from collections.abc import Mapping, Sequence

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
)

# Compatible servers have many words for a natural end, and few for any other.
CUT_OFF = ("length", "model_length", "max_tokens", "abort")
BLOCKED = (
    "content_filter",
    "safety",
    "prohibited_content",
    "recitation",
    "blocklist",
    "spii",
    "sensitive",
    "guardrail",
)
FAILED = ("error", "insufficient_system_resource", "network_error")
REASONING = ("reasoning_content", "reasoning")


class OpenAIChat:
    path = "/chat/completions"
    limit_fields: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    streaming: Mapping[str, Json] = {"stream": True, "stream_options": {"include_usage": True}}

    def write(self, request: Request) -> tuple[dict[str, Json], list[str]]:
        return {"messages": messages(request), **settings_in(request)}, []

    def join(self, events: Sequence[Json]) -> Json:
        whole: dict[str, Json] = {}
        choices = [choice for event in events for choice in event.get("choices") or ()]
        for event in events:
            whole |= {name: value for name, value in event.items() if value}
        reasons = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
        if not reasons:
            raise Unfinished
        deltas = [choice.get("delta") or {} for choice in choices]
        message: dict[str, Json] = {
            name: "".join(text_of(delta.get(name)) for delta in deltas) for name in ("content", "refusal", *REASONING)
        }
        message["tool_calls"] = _joined_calls([part for delta in deltas for part in delta.get("tool_calls") or ()])
        odds = [each for choice in choices for each in (choice.get("logprobs") or {}).get("content") or ()]
        choice = {"message": message, "finish_reason": reasons[-1], "logprobs": odds and {"content": odds}}
        return whole | {"choices": [choice]}

    def read(self, answer: Json) -> Answer:
        choice, usage = answer["choices"][0], answer.get("usage")
        reason = str(choice.get("finish_reason")).lower()
        if reason in FAILED:
            raise Unfinished(choice.get("error") or f"the answer ended on {reason}")
        blocked = reason.startswith(BLOCKED)
        message = choice.get("message") or {} if blocked or reason in CUT_OFF else choice["message"]
        text, refusal = text_of(message.get("content")), message.get("refusal")
        tokens = openai_tokens(usage, "prompt_tokens", "completion_tokens")
        unseen = tokens is not None and tokens.output > (count(usage, "completion_tokens") or 0)
        counted = count(usage, "completion_tokens_details", "reasoning_tokens")
        extra = {"tool_calls": message.get("tool_calls"), "logprobs": choice.get("logprobs")}
        cost = usage.get("cost") if isinstance(usage, dict) and not usage.get("is_byok") else None
        return Answer(
            str(refusal or text or (choice["finish_reason"] if blocked else "")),
            "refused" if blocked or refusal else "cut_off" if reason in CUT_OFF else "complete",
            tokens,
            reasoned=bool(unseen or counted or any(message.get(name) for name in REASONING)),
            extra={name: value for name, value in extra.items() if value},
            tier=tier_in(answer),
            dollars=cost if isinstance(cost, int | float) and 0 <= cost < 1e6 else None,
        )


def _joined_calls(parts: Sequence[Json]) -> list[Json]:
    """Gemini sends whole calls with no index, and with a signature that must be sent back, so other fields are kept."""
    calls: list[Json] = []
    latest: dict[Json, Json] = {}
    for part in parts:
        call = latest.get(part.get("index"))
        if call is None or (part.get("id") and part["id"] != call.get("id")):
            call = latest[part.get("index")] = {"type": "function", "function": {"name": "", "arguments": ""}}
            calls.append(call)
        function = part.get("function") or {}
        call |= {name: value for name, value in part.items() if value and name not in ("index", "function")}
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
    return calls

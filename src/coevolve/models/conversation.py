"""Messages of OpenAI's chat API as a request, and as text."""

from collections.abc import Mapping, Sequence

from coevolve.core.chat import Request
from coevolve.core.identity import Json
from coevolve.models.dialects.base import SYSTEM_ROLES, text_of


def request_of(
    messages: Sequence[Json], max_tokens: int | None, temperature: float | None, fields: Mapping[str, Json]
) -> Request:
    """The messages themselves are kept only where plain turns would lose something, so that the same conversation is
    the same request however it was written. Raises ValueError for anything but a list of messages."""
    if not (messages and isinstance(messages, list) and all(isinstance(m, dict) and "role" in m for m in messages)):
        raise ValueError('messages must be a list such as [{"role": "user", "content": "Hello"}].')
    messages = [{name: value for name, value in each.items() if value not in (None, [])} for each in messages]
    system = "\n\n".join(text_of(each.get("content")) for each in messages if each["role"] in SYSTEM_ROLES)
    turns = _turns([each for each in messages if each["role"] not in SYSTEM_ROLES])
    plain = [{"role": "system", "content": system}] if system else []
    plain += [{"role": "assistant" if index % 2 else "user", "content": turn} for index, turn in enumerate(turns)]
    extra = dict(fields) if messages == plain else {**fields, "messages": messages}
    return Request(turns, system, max_tokens, temperature, extra=extra)


def with_tool_calls(text: str, calls: Sequence[Json] | None) -> str:
    functions = [call.get("function") or {} for call in calls or ()]
    lines = [f"[Calls {function.get('name')} with {function.get('arguments')}]" for function in functions]
    return "\n".join(filter(None, [text, *lines]))


def _turns(messages: Sequence[Json]) -> tuple[str, ...]:
    """They alternate, and begin and end with the user, whose side a tool's result is on."""
    turns: list[list[str]] = [[]]
    for message in messages:
        models_turn = len(turns) % 2 == 0
        if (message["role"] == "assistant") != models_turn:
            turns.append([])
        text = with_tool_calls(text_of(message.get("content")), message.get("tool_calls"))
        turns[-1].append(f"[Result] {text}" if message["role"] == "tool" else text)
    if len(turns) % 2 == 0:
        turns.append([])
    return tuple("\n\n".join(parts) for parts in turns)

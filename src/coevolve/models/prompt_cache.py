"""Where to ask Anthropic's API to cache a prompt. Other providers cache by themselves.

Writing to the cache costs a quarter more than plain input, and reading it a tenth as much. So a prefix is marked only
once it has been seen twice: what came twice is likely to come again, and a prompt that is used once costs no more.
"""

import os
from collections import deque

from coevolve.core.identity import Json

# Nothing shorter than 1,024 tokens is cached.
SHORTEST = 4096
REMEMBERED = 64
MARK = {"cache_control": {"type": "ephemeral"}}


class PromptCache:
    """What one model has been sent of late. A prefix is the system prompt and whole lines of the first turn."""

    def __init__(self) -> None:
        self._seen: deque[tuple[str, str]] = deque(maxlen=REMEMBERED)
        self._marked: deque[tuple[str, str]] = deque(maxlen=REMEMBERED)

    def marked(self, body: dict[str, Json]) -> dict[str, Json]:
        """The body of a request, with at most one mark. The text that the model reads stays the same."""
        system, turns = body.get("system", ""), body["messages"]
        opening = turns[0]["content"] if turns and isinstance(turns[0]["content"], str) else ""
        shared = self._shared(system, opening)
        self._seen.append((system, opening))
        if shared is None:
            return body
        if not shared:
            return body | {"system": [{"type": "text", "text": system, **MARK}]}
        blocks: list[Json] = [{"type": "text", "text": shared, **MARK}]
        if shared != opening:
            blocks.append({"type": "text", "text": opening[len(shared) :]})
        return body | {"messages": [turns[0] | {"content": blocks}, *turns[1:]]}

    def _shared(self, system: str, opening: str) -> str | None:
        """The start of the opening at which to mark. The cache matches only at a mark, so an earlier one is kept to,
        unless much more is shared now."""
        common = [_common_lines(opening, other) for same, other in self._seen if same == system]
        if not common:
            return None
        longest = max(common, key=len)
        if len(longest) < SHORTEST // 8:  # A few shared lines are chance, and would move the mark for nothing.
            longest = ""
        kept = [start for same, start in self._marked if same == system and longest.startswith(start)]
        if kept and len(longest) - len(best := max(kept, key=len)) < SHORTEST:
            return best
        if len(system) + len(longest) < SHORTEST:
            return None
        self._marked.append((system, longest))
        return longest


def _common_lines(text: str, other: str) -> str:
    """The server refuses a blank block, so one is not left over."""
    common = os.path.commonprefix([text, other])  # noqa: RUF071 (texts, not paths)
    lines = common if text == other else common[: common.rfind("\n") + 1]
    return (lines if text[len(lines) :].strip() else text) if lines.strip() else ""

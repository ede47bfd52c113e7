"""Reasoning that a server leaves inside a reply's text."""

import re

from coevolve.core.chat import Finish, Reply
from coevolve.core.usage import Usage

TAG = r"(?:think|thinking|reasoning)"
OPENING = re.compile(rf"\s*<({TAG})>")
# Some chat templates write the opening tag themselves. A closing tag then ends a line, outside any fence.
FENCE_OR_CLOSING = re.compile(r"^[ \t]*(```|<<<<<<<|>>>>>>>)|</think>[ \t\r]*$|^</think>", re.MULTILINE)


def spoken(text: str, usage: Usage, seconds: float, *, finish: Finish = "complete") -> Reply:
    """A reply with its reasoning removed. Reasoning that never ends is a reply cut off, whatever the server says."""
    answer = without_reasoning(text := encodable(text))
    return Reply(text, "cut_off", usage, seconds) if answer is None else Reply(answer, finish, usage, seconds)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def without_reasoning(text: str) -> str | None:
    """The answer that follows the reasoning, or None where the reasoning never ends."""
    if opened := OPENING.match(text):
        _, closed, answer = text.partition(f"</{opened[1]}>")
        return answer.lstrip("\r\n") if closed else None
    if "</think>" not in text:
        return text
    fenced = False
    for found in FENCE_OR_CLOSING.finditer(text):
        if found[1]:
            fenced = not fenced
        elif not fenced:
            return text if "<think>" in text[: found.start()] else text[found.end() :].lstrip("\r\n")
    return text

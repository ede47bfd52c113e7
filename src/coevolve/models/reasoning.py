"""Reasoning that a server leaves inside a reply's text."""

import re

TAG = r"(?:think|thinking|reasoning)"
OPENING = re.compile(rf"\s*<({TAG})>")
# Some chat templates write the opening tag themselves. A closing tag then ends a line, outside any fence.
FENCE_OR_CLOSING = re.compile(r"^[ \t]*(```|<<<<<<<|>>>>>>>)|</think>[ \t\r]*$|^</think>", re.MULTILINE)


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

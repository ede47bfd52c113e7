"""Shortening text for a request or a page."""

from difflib import unified_diff


def clipped(text: object, limit: int = 2000) -> str:
    """The start and the end of a long text, where a traceback has its cause, and how much was left out."""
    whole = str(text)
    if len(whole) <= limit:
        return whole
    return f"{whole[: limit - limit // 2]} [... {len(whole) - limit} characters ...] {whole[len(whole) - limit // 2 :]}"


def diff(old: str, new: str, *, context: int = 2) -> str:
    """The hunks of a unified diff, with so many lines of `context`."""
    return "\n".join(list(unified_diff(old.splitlines(), new.splitlines(), n=context, lineterm=""))[2:])

"""Shortening text for a request or a page."""


def clipped(text: object, limit: int = 2000) -> str:
    """The start and the end of a long text, where a traceback has its cause, and how much was left out."""
    whole = str(text)
    if len(whole) <= limit:
        return whole
    return f"{whole[: limit - limit // 2]} [... {len(whole) - limit} characters ...] {whole[len(whole) - limit // 2 :]}"

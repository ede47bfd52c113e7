"""Fitting text into a given room."""


def shorten(text: str, width: int, ending: str = "...") -> str:
    """The text in at most `width` characters, cut between words."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    kept = ""
    for word in text.split():
        longer = f"{kept} {word}".strip()
        if len(longer) + len(ending) > width:
            break
        kept = longer
    return kept + ending

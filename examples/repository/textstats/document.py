"""A text as a sequence of words."""

import re

WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")


class Document:
    def __init__(self, text: str) -> None:
        self.words = WORD.findall(text.lower())

    def keywords(self, count: int = 3, *, shortest: int = 4) -> list[tuple[str, int]]:
        """The commonest words of at least `shortest` letters, each with how often it occurs."""
        words = [word for word in self.words if len(word) >= shortest]
        counted = [(word, words.count(word)) for word in _distinct(words)]
        # The sort is stable, so of two words that are as common the earlier comes first.
        counted.sort(key=lambda pair: -pair[1])
        return counted[:count]


def _distinct(words: list[str]) -> list[str]:
    seen = []
    for word in words:
        if word not in seen:
            seen.append(word)
    return seen

"""Measuring how much of a text a model really accepts and reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from coevolve.core.errors import InputError
from coevolve.embeddings.backend import Backend, Encoded, TooLong
from coevolve.embeddings.split import MOST_BYTES_PER_ESTIMATED_TOKEN
from coevolve.models.embedding_spec import MIN_TOKENS

Outcome: TypeAlias = Literal["reads", "refuses", "cuts"]

# A longer probe takes minutes on a processor. Beyond it, texts are checked one by one as they come.
LONGEST_PROBE = 8192
# Unit vectors of one text differ by about 1e-7 in a batch. One word in 8,192 moves them by more than 1e-4.
ROUNDING = 1e-5


@dataclass(frozen=True, slots=True)
class Reach:
    """The model was seen to read `tokens` to the end. `beyond` is what it does with more, where that was seen."""

    tokens: int
    beyond: Outcome = "reads"


class Probe:
    """Sends twins: two texts that differ only in their last word. Equal vectors mean that the end was not read."""

    def __init__(self, backend: Backend, encode: Callable[[Sequence[str]], Encoded]) -> None:
        self._backend, self._encode = backend, encode
        self._hints: list[int] = []
        self._per_word, self._overhead, self.noise = 1, 0, ROUNDING
        self._calibrate()

    def _calibrate(self) -> None:
        """Learn what a probe's words count for, and how far two vectors of one text lie apart."""
        short, twice = self._encode([_text(1)]), self._encode([_text(2)])
        again = self._encode([_text(2)])
        self.noise = max(ROUNDING, 4 * float(np.linalg.norm(twice.vectors - again.vectors)))
        self._billed = one, two = short.tokens or 0, twice.tokens or 0
        if self._backend.exact:
            one, two = (self._backend.count(_text(words)) + self._backend.overhead for words in (1, 2))
        if two > one > 0:
            self._per_word, self._overhead = two - one, max(0, 2 * one - two)

    def reach(self, claimed: int) -> Reach:
        """How far the model reads, up to the claimed length or somewhat past it."""
        length = min(claimed, LONGEST_PROBE)
        outcome = self._try(length)
        if outcome != "reads":
            return self._search(length, outcome)
        further = min(length * MOST_BYTES_PER_ESTIMATED_TOKEN, LONGEST_PROBE + 64)
        if self._backend.exact or claimed > length:
            return Reach(length)
        # Estimated counts may be too low, so it matters what happens to a longer text.
        outcome = self._try(further)
        return Reach(further) if outcome == "reads" else Reach(length, outcome)

    def _search(self, high: int, beyond: Outcome) -> Reach:
        """Bisect, but try first the numbers that the server named, and the powers of two."""
        low, guessed = 0, False
        while high - low > self._per_word:
            hints = sorted({hint for hint in self._hints if low < hint < high}, reverse=True)
            powers = [2**power for power in range(3, 14) if low < 2**power < high]
            if hints or powers:
                length, guessed = hints[0] if hints else powers[len(powers) // 2], True
            else:
                length, guessed = low + self._per_word if guessed else (low + high) // 2, False
            outcome = self._try(length)
            if outcome == "reads":
                low = length
            else:
                high, beyond = length, outcome
        if low < MIN_TOKENS:
            raise InputError(
                f"{self._backend.name} {beyond} even a text of {MIN_TOKENS} tokens. Check that it is an embedding "
                "model, and that the server's context and batch sizes are not tiny.",
                key=("models", "embedding"),
            )
        return Reach(low, beyond)

    def _try(self, tokens: int) -> Outcome:
        words = max(1, (tokens - self._overhead) // self._per_word)
        try:
            # One request for each twin, so that a limit on a whole request is not taken for a limit on a text.
            first, second = self._encode([_text(words)]), self._encode([_text(words, "dog")])
        except TooLong as refusal:
            self._hints.extend(refusal.numbers)
            return "refuses"
        # A cut that takes only the closing special token shows in the usage alone.
        one, two = self._billed
        short = two > one and 0 < (first.tokens or 0) < one + (words - 1) * (two - one)
        if not short and np.linalg.norm(first.vectors - second.vectors) > self.noise:
            return "reads"
        self._hints.append(first.tokens or 0)
        return "cuts"


def _text(words: int, last: str = "cat") -> str:
    """Each of these words is one token to every common tokenizer."""
    return "the " * (words - 1) + last

"""Getting pieces of text through a model whole: batches, the ceiling, and what is learnt of both on the way."""

import logging
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from coevolve.core.errors import InputError, Outage
from coevolve.core.usage import Usage
from coevolve.embeddings.backend import Backend, Encoded, Prefixes, TooLong, Vectors, unit
from coevolve.embeddings.identity import CANARY, ModelIdentity
from coevolve.embeddings.probe import Probe, Reach
from coevolve.embeddings.settings import Value
from coevolve.embeddings.split import halve

BYTES_PER_REQUEST = 280_000  # OpenAI takes 300,000 tokens a request, and a token is at least a byte.
TWIN_ENDING = " dog"

log = logging.getLogger("coevolve")

Pay = Callable[[Usage], None]


class CeilingDropped(Exception):
    """The pieces in hand were split for a limit that no longer holds."""


class Warnings(list[str]):
    def say(self, message: str) -> None:
        """Log a message, the first time only."""
        if message not in self:
            self.append(message)
            log.warning(message)


class PieceEncoder:
    """One model, shared by all the embedders that differ only in `max_tokens`."""

    def __init__(
        self, backend: Backend, claimed: Value, warnings: Warnings, prefixes: Prefixes, *, trusted: bool
    ) -> None:
        """A `trusted` ceiling is not probed until a text is refused."""
        self.backend, self.ceiling, self.warnings = backend, claimed, warnings
        self.prefixes = prefixes
        self._batch_size, self._reach, self._noise = backend.batch_size, Reach(claimed.value), 0.0
        self._refused_pieces = 0
        try:
            canary = backend.encode([CANARY])
        except TooLong as error:
            raise InputError(
                f"{backend.name} fails on a text of two words ({error}). Check that it is an embedding model.",
                key=("models", "embedding", "name"),
            ) from None
        self.identity, self.opening = ModelIdentity.of(backend.name, canary.vectors[0].tolist()), [canary.usage]
        if not trusted:
            self._measure(self.opening.append)
        self.first_ceiling = self.ceiling.value

    def _measure(self, pay: Pay) -> None:
        try:
            probe = Probe(self.backend, lambda texts: self._encode(texts, pay))
        except TooLong as error:
            raise Outage(f"{self.backend.name} now fails on a text of two words: {error}") from None
        self._reach, self._noise = probe.reach(self.ceiling.value), probe.noise
        if self._reach.beyond != "reads" and self._reach.tokens < self.ceiling.value:
            self._lower(self._reach.tokens, "silently cuts" if self._reach.beyond == "cuts" else "refuses")

    def _lower(self, tokens: int, does: str) -> None:
        was, seen = self.ceiling, f"{does} text above {tokens} tokens"
        self.ceiling = Value(tokens, "measured", f"the model {seen}")
        self.warnings.say(
            f"{self.backend.name} {seen}, so the ceiling is {tokens} and not {was.value} ({was.reason}). "
            "Longer text is split to fit. To allow more, raise the server's context and batch sizes."
        )

    def _encode(self, texts: Sequence[str], pay: Pay) -> Encoded:
        answer = self.backend.encode(texts)
        pay(answer.usage)
        if answer.vectors.shape[1] != self.identity.dimension:
            raise Outage(
                f"{self.backend.name} now gives vectors of {answer.vectors.shape[1]} numbers, not "
                f"{self.identity.dimension}. Put the first model back on the server, and run again."
            )
        return answer

    def read(self, pieces: Sequence[str], pay: Pay) -> Iterator[dict[str, Vectors]]:
        """The vectors of pieces that already have their prefix, a batch at a time so that each can be saved as it
        arrives. Raises CeilingDropped."""
        waiting, ceiling, measured = sorted(pieces, key=len, reverse=True), self.ceiling.value, False

        def measure_once() -> None:
            nonlocal measured
            if not measured:
                measured = True
                self._measure(pay)
            if self.ceiling.value < ceiling:
                raise CeilingDropped

        start = 0
        while start < len(waiting):
            batch = _first_batch(waiting[start : start + self._batch_size])
            yield dict(zip(batch, self._whole(batch, pay, measure_once), strict=True))
            start += len(batch)

    def _whole(self, batch: Sequence[str], pay: Pay, on_doubt: Callable[[], None]) -> list[Vectors]:
        """A refused batch is halved, down to the piece at fault, which is halved and pooled in turn."""
        try:
            vectors = list(self._encode(batch, pay).vectors)
        except TooLong as refusal:
            return self._after_refusal(batch, refusal, pay, on_doubt)
        doubtful = [row for row, piece in enumerate(batch) if self._may_be_cut(piece)]
        if not doubtful:
            return vectors
        try:
            twins = self._encode([batch[row] + TWIN_ENDING for row in doubtful], pay).vectors
        except TooLong:  # A model that refuses long text does not cut it.
            return vectors
        for row, twin in zip(doubtful, twins, strict=True):
            if np.linalg.norm(vectors[row] - twin) <= self._noise:
                on_doubt()
                vectors[row] = self._in_halves(batch[row], pay, on_doubt)
        return vectors

    def _after_refusal(
        self, batch: Sequence[str], refusal: TooLong, pay: Pay, on_doubt: Callable[[], None]
    ) -> list[Vectors]:
        if len(batch) == 1:
            on_doubt()
            if len(batch[0]) - len(self._prefix_of(batch[0])) < 2:
                raise Outage(f"{self.backend.name} refuses even the text {batch[0]!r}: {refusal}")
            if self.backend.exact or self._reach.tokens < self.ceiling.value:
                self._believe(refusal)
            return [self._in_halves(batch[0], pay, on_doubt)]
        half, before = (len(batch) + 1) // 2, self._refused_pieces
        vectors = self._whole(batch[:half], pay, on_doubt) + self._whole(batch[half:], pay, on_doubt)
        if self._refused_pieces == before:  # Every piece was fine by itself, so the batch was too large.
            self._batch_size = min(self._batch_size, half)
        return vectors

    def _believe(self, refusal: TooLong) -> None:
        """Above the longest probe, a limit is known only from the refusal that names it."""
        if named := [n for n in refusal.numbers if self._reach.tokens <= n < self.ceiling.value]:
            self._lower(min(named), "refuses")
            raise CeilingDropped

    def _in_halves(self, piece: str, pay: Pay, on_doubt: Callable[[], None]) -> Vectors:
        self._refused_pieces += 1
        prefix = self._prefix_of(piece)
        if len(piece) - len(prefix) < 2:
            raise Outage(f"{self.backend.name} does not read even the text {piece!r} to its end. Shorten the prefix.")
        halves = [half for half in halve(piece.removeprefix(prefix)) if half.strip()]
        vectors = [self._whole([prefix + half], pay, on_doubt)[0] for half in halves]
        return pool(vectors, [self.backend.count(half) for half in halves])

    def _prefix_of(self, piece: str) -> str:
        return max((prefix for prefix in self.prefixes if piece.startswith(prefix)), key=len, default="")

    def _may_be_cut(self, piece: str) -> bool:
        """Whether the piece might be longer than the model was seen to read, with no refusal to say so."""
        if self._reach.beyond == "refuses" or len(piece.encode()) + self.backend.overhead <= self._reach.tokens:
            return False
        if self.backend.exact:
            return self.ceiling.value > self._reach.tokens < self.backend.count(piece) + self.backend.overhead
        return True


def pool(vectors: Sequence[Vectors], tokens: Sequence[int]) -> Vectors:
    """The mean of the pieces, each weighted by its tokens."""
    return unit(np.average(vectors, axis=0, weights=np.maximum(tokens, 1)))


def _first_batch(pieces: Sequence[str]) -> Sequence[str]:
    sizes = np.cumsum([len(piece.encode()) for piece in pieces])
    return pieces[: max(1, int(np.searchsorted(sizes, BYTES_PER_REQUEST, side="right")))]

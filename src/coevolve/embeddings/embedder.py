"""The embedder: any text in, one unit vector out, under the resolved settings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.core.usage import Usage
from coevolve.embeddings.backend import Prefixes, Vectors
from coevolve.embeddings.cache import VectorCache
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.index import Index, index_for
from coevolve.embeddings.reader import CeilingDropped, PieceEncoder, pool
from coevolve.embeddings.settings import Resolved, Value
from coevolve.embeddings.split import split
from coevolve.models.embedding_spec import MIN_TOKENS


class Embedder:
    """Built by `open_embedder`. It can be pickled, and used from several threads.

    `spent` is what this object has paid to a server; vectors from the cache cost nothing.
    """

    def __init__(
        self,
        reader: PieceEncoder,
        cache: VectorCache,
        wanted: Value | None,
        dimension: Value,
        *,
        paid: Sequence[Usage] = (),
    ) -> None:
        self._reader, self._cache, self._wanted, self._dimension = reader, cache, wanted, dimension
        self._payments = list(paid)

    @property
    def settings(self) -> Resolved:
        """As they stand now: a refusal in mid-run lowers the ceiling, and `max_tokens` with it."""
        ceiling, wanted = self._reader.ceiling, self._wanted
        return Resolved(wanted if wanted and wanted.value <= ceiling.value else ceiling, ceiling, self._dimension)

    @property
    def max_tokens(self) -> int:
        """The most tokens in one input to the model, special tokens included."""
        return self.settings.max_tokens.value

    @property
    def ceiling(self) -> int:
        return self._reader.ceiling.value

    @property
    def dimension(self) -> int:
        return self._dimension.value

    @property
    def identity(self) -> ModelIdentity:
        return self._reader.identity

    @property
    def key(self) -> str:
        """Equal for two embedders that give the same vectors: it covers the model, its pooling, the prefixes and
        `max_tokens`."""
        return content_id(self._cache.model_id, self.max_tokens, *(self.prefixes if any(self.prefixes) else ()))

    @property
    def prefixes(self) -> Prefixes:
        return self._reader.prefixes

    @property
    def warnings(self) -> Sequence[str]:
        return tuple(self._reader.warnings)

    @property
    def spent(self) -> Usage:
        return sum(self._payments, Usage())

    def with_max_tokens(self, max_tokens: int) -> "Embedder":
        """The same model and cache under another limit, with nothing spent yet."""
        if not MIN_TOKENS <= max_tokens <= self._reader.first_ceiling:
            raise InputError(
                f"embedding.max_tokens is {max_tokens}, but {self.identity.name} takes from {MIN_TOKENS} to "
                f"{self.ceiling} ({self._reader.ceiling.reason}). Choose a value in that range."
            )
        kept = self.settings.max_tokens
        wanted = kept if kept.value == max_tokens else replace(kept, value=max_tokens, source="setting", reason="given")
        return Embedder(self._reader, self._cache, wanted, self._dimension)

    def count_tokens(self, text: str) -> int:
        """Without special tokens. An estimate where a server offers no tokenizer."""
        return self._reader.backend.count(_encodable(text))

    def split(self, text: str) -> list[str]:
        """Pieces that each fit `max_tokens` as a document, and that join to the text."""
        return self._split(text, self.prefixes.document)

    def _split(self, text: str, prefix: str) -> list[str]:
        room = self.max_tokens - self._reader.backend.overhead - (self.count_tokens(prefix) if prefix else 0)
        # An instruction may be longer than a small max_tokens. It then gets the room that the ceiling has to spare.
        room = max(1, room, min(self.max_tokens // 2, room + self.ceiling - self.max_tokens))
        if len(text.encode(errors="replace")) <= room:
            return [text] if text else []
        return split(text, room, self.count_tokens)

    def embed(self, texts: Iterable[str]) -> Vectors:
        """A unit row for each document, in order. A long text is split and pooled; a blank one is a row of zeros."""
        return self._embed_with(self.prefixes.document, texts)

    def embed_queries(self, texts: Iterable[str]) -> Vectors:
        """Like `embed`, for texts to search documents with. The two differ only for a model that has prefixes."""
        return self._embed_with(self.prefixes.query, texts)

    def _embed_with(self, prefix: str, texts: Iterable[str]) -> Vectors:
        given = [_encodable(text) for text in checked_texts(texts)]
        while True:
            with suppress(CeilingDropped):
                return self._embed(given, prefix)

    def _embed(self, texts: Sequence[str], prefix: str) -> Vectors:
        pieces = {
            text: [prefix + piece.strip() for piece in self._split(text, prefix) if piece.strip()]
            for text in dict.fromkeys(texts)
        }
        needed = list(dict.fromkeys(piece for parts in pieces.values() for piece in parts))
        known = self._cache.get(needed)
        for vectors in self._reader.read([piece for piece in needed if piece not in known], self._payments.append):
            self._cache.put(vectors)
            known.update(vectors)
        rows = np.zeros((len(texts), self.dimension), dtype=np.float32)
        for row, text in enumerate(texts):
            if len(parts := pieces[text]) == 1:
                rows[row] = known[parts[0]]
            elif parts:
                rows[row] = pool([known[part] for part in parts], [self.count_tokens(part) for part in parts])
        return rows

    def index(self, documents: Iterable[str]) -> Index:
        """The documents in pieces of `max_tokens`, ready to search. Equal documents, model and settings reuse it."""
        return index_for(self, checked_texts(documents))


def checked_texts(texts: Iterable[str]) -> tuple[str, ...]:
    if isinstance(texts, str):
        raise InputError("The embedder was given one string, but it takes a list of texts. Write [text].")
    given = tuple(texts)
    for number, text in enumerate(given):
        if not isinstance(text, str):
            raise InputError(f"Text {number} for the embedder is {type(text).__name__}, but it must be a string.")
    return given


def _encodable(text: str) -> str:
    """Half of a surrogate pair, as broken JSON may hold, becomes a question mark."""
    return text if text.isascii() else text.encode(errors="replace").decode()

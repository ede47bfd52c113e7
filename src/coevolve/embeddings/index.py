"""Documents in pieces, searched by meaning. Indexes are kept by model, settings and documents."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from coevolve.core.errors import InputError
from coevolve.embeddings.backend import Vectors

KEPT_BYTES = 512 * 2**20


@dataclass(frozen=True, slots=True)
class Hit:
    """`text` is the piece that starts at character `start` of the document with this position in the list."""

    document: int
    start: int
    text: str
    tokens: int
    score: float


class Encoder(Protocol):
    """What an index needs of an `Embedder`."""

    @property
    def key(self) -> str: ...

    def embed(self, texts: Iterable[str]) -> Vectors: ...

    def embed_queries(self, texts: Iterable[str]) -> Vectors: ...

    def split(self, text: str) -> list[str]: ...

    def count_tokens(self, text: str) -> int: ...


class Piece(NamedTuple):
    document: int
    start: int
    text: str
    tokens: int


@dataclass(frozen=True, slots=True, eq=False)
class Index:
    embedder: Encoder
    pieces: tuple[Piece, ...]
    vectors: Vectors

    def search(self, query: str, top_k: int) -> list[Hit]:
        """The nearest pieces, best first. The earlier wins a tie, and a blank query finds nothing."""
        if top_k < 0:
            raise InputError(f"top_k is {top_k}, but it must be 0 or more.")
        (vector,) = self.embedder.embed_queries([query])
        scores = self.vectors @ vector
        order = np.argsort(-scores, kind="stable")[: top_k if vector.any() else 0]
        return [Hit(**self.pieces[row]._asdict(), score=float(scores[row])) for row in order]


_kept: OrderedDict[tuple[str, tuple[str, ...]], tuple[tuple[Piece, ...], Vectors]] = OrderedDict()
_building = threading.Lock()


def index_for(embedder: Encoder, documents: tuple[str, ...]) -> Index:
    """Trials that ask at once wait for one build. The indexes used longest ago make room for new ones."""
    with _building:
        while (key := (embedder.key, documents)) not in _kept:
            pieces = _pieces(embedder, documents)
            vectors = embedder.embed([piece.text for piece in pieces])
            vectors.flags.writeable = False
            if embedder.key == key[0]:  # Otherwise the ceiling dropped meanwhile, and the pieces are too long.
                _kept[key] = pieces, vectors
                while len(_kept) > 1 and sum(kept.nbytes for _, kept in _kept.values()) > KEPT_BYTES:
                    _kept.popitem(last=False)
        _kept.move_to_end(key)
        return Index(embedder, *_kept[key])


def _pieces(embedder: Encoder, documents: tuple[str, ...]) -> tuple[Piece, ...]:
    pieces = []
    for number, document in enumerate(documents):
        start = 0
        for text in embedder.split(document):
            if text.strip():
                pieces.append(Piece(number, start, text, embedder.count_tokens(text)))
            start += len(text)
    return tuple(pieces)

"""Plain RAG, the baseline: chunks of the same sources, found by BM25, by embedding, or by the fusion of their ranks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.split import split
from coevolve.memory.facts import Source
from coevolve.memory.indexing.arrays import Scores
from coevolve.memory.indexing.index import Postings
from coevolve.memory.indexing.passages import Passage, Span
from coevolve.memory.retrieval.packing import ContextLine, Packed, line_cost, pack
from coevolve.memory.retrieval.rendering import heading
from coevolve.memory.retrieval.signals import bm25, inverse_frequency, term_counts
from coevolve.memory.words import terms

Method: TypeAlias = Literal["fusion", "bm25", "dense"]

RANK_OFFSET = 60  # The usual constant of reciprocal rank fusion.
CONSIDERED = 200


class PlainRag:
    """It interprets nothing, but has the memory's embedder, stemmer and layout, with titles, authors and dates.

    A chunk ends at a paragraph or a sentence where it can, and has at most `chunk_tokens`, or what the embedder takes.
    """

    def __init__(self, sources: Sequence[Source], embedder: Embedder, chunk_tokens: int | None = None) -> None:
        self._embedder, self._cost = embedder, line_cost(embedder.count_tokens)
        self._line = cache(self._line_of)
        self.chunks = [chunk for source in sources for chunk in _chunks(source, embedder, chunk_tokens)]
        self._vectors, self._terms = embedder.embed([chunk.labelled for chunk in self.chunks]), Postings()
        found = [terms(chunk.labelled) for chunk in self.chunks]
        for number, own in enumerate(found):
            self._terms.add(own, number)
        self._lengths = np.array([len(own) for own in found], np.float32)

    def retrieve(self, question: str, *, method: Method, top_k: int, token_budget: int) -> Packed:
        return self.packed(self.ranking(question, method)[: max(top_k, CONSIDERED)], top_k, token_budget)

    def ranking(self, question: str, method: Method) -> list[tuple[int, float]]:
        """The number and the score of each chunk, best first."""
        if not self.chunks:
            return []
        counts = term_counts(tuple(dict.fromkeys(terms(question))), self._terms, len(self.chunks))
        keyword = bm25(counts, inverse_frequency(counts), self._lengths)
        dense = self._vectors @ self._embedder.embed_queries([question])[0]
        fusion = (keyword > 0) * _reciprocal_ranks(keyword) + _reciprocal_ranks(dense)
        scores = {"bm25": keyword, "dense": dense, "fusion": fusion}[method]
        best = np.argsort(-scores, kind="stable")
        return list(zip(best.tolist(), scores[best].tolist(), strict=True))

    def packed(self, ranking: Sequence[tuple[int, float]], top_k: int, token_budget: int) -> Packed:
        return pack(((self._line(number), score) for number, score in ranking), token_budget, top_k, self._cost)

    def _line_of(self, number: int) -> ContextLine:
        chunk = self.chunks[number]
        text, above = ": ".join(filter(None, [chunk.source.author, chunk.text])), heading(chunk)
        return ContextLine(
            passage=chunk,
            order=(number,),
            text=text,
            cost=self._cost(text),
            sources=chunk.origins,
            heading=above,
            heading_cost=self._cost(above),
            whole=chunk.whole,
        )


def _chunks(source: Source, embedder: Embedder, tokens: int | None) -> list[Passage]:
    pieces = split(source.text, tokens, embedder.count_tokens) if tokens else embedder.split(source.text)
    texts, about = [" ".join(piece.split()) for piece in pieces if piece.strip()], replace(source, text="")
    return [Passage(about, (Span(text, 0),), (source.id,), len(texts) == 1) for text in texts]


def _reciprocal_ranks(scores: Scores) -> Scores:
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(1 / (RANK_OFFSET + 1 + ranks), np.float32)

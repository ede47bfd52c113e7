"""Plain RAG, the baseline: chunks of the same sources, found by BM25, by embedding, or by the fusion of their ranks."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

import numpy as np

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Source
from coevolve.memory.indexing.column import Scores
from coevolve.memory.indexing.index import Index
from coevolve.memory.indexing.passages import Passage, spans_of
from coevolve.memory.retrieval.packing import Line, Packed, line_cost, pack
from coevolve.memory.retrieval.rendering import heading
from coevolve.memory.retrieval.signals import bm25, inverse_frequency, term_counts
from coevolve.memory.words import terms

Method: TypeAlias = Literal["fusion", "bm25", "dense"]

RANK_OFFSET = 60  # The usual constant of reciprocal rank fusion.
CONSIDERED = 200


class PlainRag:
    """It interprets nothing, but has the memory's embedder, stemmer and layout, with each chunk's author and date."""

    def __init__(self, sources: Sequence[Source], embedder: Embedder) -> None:
        self._embedder, self._index = embedder, Index(embedder.dimension)
        self._cost = line_cost(embedder.count_tokens)
        self._line = cache(self._line_of)
        chunks = [(source, spans_of(source.text, embedder)) for source in sources]
        passages = [
            Passage(source, (span,), (source.id,), len(spans) == 1) for source, spans in chunks for span in spans
        ]
        self._index.add(passages, lambda texts: embedder.embed([text for _, text in texts]), interpret=False)

    def retrieve(self, question: str, *, method: Method, top_k: int, token_budget: int) -> Packed:
        if not len(self._index):
            return Packed()
        counts = term_counts(tuple(dict.fromkeys(terms(question))), self._index)
        keyword = bm25(counts, inverse_frequency(counts), self._index)
        dense = self._index.vectors.values @ self._embedder.embed([question])[0]
        fusion = (keyword > 0) * _reciprocal_ranks(keyword) + _reciprocal_ranks(dense)
        scores = {"bm25": keyword, "dense": dense, "fusion": fusion}[method]
        best = np.argsort(-scores, kind="stable")[: max(top_k, CONSIDERED)].tolist()
        return pack(((self._line(number), float(scores[number])) for number in best), token_budget, top_k, self._cost)

    def _line_of(self, number: int) -> Line:
        passage = self._index.passages[number]
        text, above = ": ".join(filter(None, [passage.source.author, passage.text])), heading(passage.source)
        return Line(
            passage=passage,
            order=(number,),
            text=text,
            cost=self._cost(text),
            heading=above,
            heading_cost=self._cost(above),
            whole=passage.whole,
        )


def _reciprocal_ranks(scores: Scores) -> Scores:
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(1 / (RANK_OFFSET + 1 + ranks), np.float32)

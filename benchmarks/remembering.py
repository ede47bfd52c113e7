"""What the memory's benchmarks share: retrieval for a set of cases, tuning through the front door, and scoring."""

import pickle
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Dataset
from benchmarks.harness import CACHE
from coevolve import EvolutionEngine, MemoryTask
from coevolve.authoring.templating import Templates
from coevolve.core.blocking import wait_for
from coevolve.core.space import flat
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.factory import open_embedder
from coevolve.memory import language
from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.config import complete
from coevolve.memory.evolving.questions import KnowledgeBase
from coevolve.memory.evolving.trial_cache import TrialMemory, shared_trial_cache
from coevolve.memory.facts import Fact, Sentence, Source
from coevolve.memory.indexing.parts import Part, TextBlock
from coevolve.memory.interpreter import Interpreter
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.plain import PlainRag
from coevolve.memory.retrieval.retriever import Retriever

Config = Mapping[str, Mapping[str, Any]]

RANKING = [f"retrieval.{name}" for name in (*SIGNAL_WEIGHTS, "max_hops", "hop_weight", "hop_carry")]


@cache
def embedder() -> Embedder:
    return open_embedder()


@contextmanager
def readings_on_disk() -> Iterator[None]:
    """Keep what the language stages made between invocations, for as long as their code stays the same."""
    code = b"".join(path.read_bytes() for path in sorted(Path(language.__file__).parent.glob("*.py")))
    code += repr([field.name for kind in (Source, TextBlock, Part, Fact, Sentence) for field in fields(kind)]).encode()
    path, stage_cache = (
        CACHE / "readings" / f"{blake2b(code, digest_size=8).hexdigest()}.pickle",
        shared_trial_cache().stage_cache,
    )
    if path.exists() and not stage_cache.results:
        stage_cache.results.update(pickle.loads(path.read_bytes()))
    before = sum(map(len, stage_cache.results.values()))
    try:
        yield
    finally:
        if sum(map(len, stage_cache.results.values())) > before:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                pickle.dump(stage_cache.results, draft)
            Path(draft.name).replace(path)


def changed(config: Config, **retrieval: Any) -> Config:
    return {**config, "retrieval": {**config.get("retrieval", {}), **retrieval}}


def top(lines: int) -> Config:
    """The defaults, but with room for this many whole passages and no more."""
    whole = {"context_packing_strategy": "sentence_context", "token_budget": 8192, "excerpt_tokens": 1024}
    return {"retrieval": {**whole, "max_triples": lines, "min_relevance": 0.0}}


def tuned(train: Dataset, start: Config, *, trials: int, seed: int) -> Config:
    """The champion of a memory task that sees only these cases, and evolves the ranking for recall."""
    task = MemoryTask(
        cases=train.cases,
        knowledge_bases=train.bases,
        config=start,
        evolve=RANKING,
        objectives=["retrieval_recall"],
        holdout=0,
        budget={"trials": trials},
    )
    engine = EvolutionEngine(seed=seed, method="distribution", max_generations=1000, patience=None)
    with tempfile.TemporaryDirectory() as out:
        return engine.run(task, out=out).best_config.config


def interpreter(config: Config) -> Interpreter:
    return Interpreter(
        config=complete(flat(config), ()),
        embedder=embedder(),
        chat={},
        stage_cache=shared_trial_cache().stage_cache,
        templates=Templates(),
        warn=progress,
    )


def retrievers(dataset: Dataset, config: Config) -> list[Retriever]:
    memory = TrialMemory(interpreter(config), shared_trial_cache())

    async def prepare() -> list[Retriever]:
        return [await memory.retriever(question) for question in dataset.questions]

    return wait_for(prepare())


def remembered(dataset: Dataset, config: Config) -> list[Packed]:
    settings = complete(flat(config), ())["retrieval"]
    return [retriever.retrieve(settings) for retriever in retrievers(dataset, config)]


@cache
def plain_rag(base: KnowledgeBase, chunk_tokens: int | None = None) -> PlainRag:
    return PlainRag(base.sources, embedder(), chunk_tokens)


def plainly(
    dataset: Dataset, method: str, *, token_budget: int, top_k: int = 1000, chunk_tokens: int | None = None
) -> list[Packed]:
    return [
        plain_rag(each.base, chunk_tokens).retrieve(each.query, method=method, top_k=top_k, token_budget=token_budget)
        for each in dataset.questions
    ]


def recall(dataset: Dataset, contexts: Sequence[Packed], token_budget: int) -> np.ndarray:
    """For each question. The text of each context is counted again, and must keep to the budget."""
    if (longest := max(embedder().count_tokens(packed.text) for packed in contexts)) > token_budget:
        raise AssertionError(f"A context has {longest} tokens, above the budget of {token_budget}.")
    return np.array([_recalled(case["evidence"], packed) for case, packed in zip(dataset.cases, contexts, strict=True)])


def _recalled(evidence: Sequence[str] | Mapping[str, str], packed: Packed) -> float:
    """A source counts if it is packed whole, or if a line from it holds its phrase word for word."""
    phrases = evidence if isinstance(evidence, Mapping) else dict.fromkeys(evidence, "")
    kept = {
        source
        for line in packed.lines
        for source in phrases.keys() & line.sources
        if line.whole or (phrases[source] and " ".join(phrases[source].split()) in " ".join(line.text.split()))
    }
    return len(kept) / len(phrases)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

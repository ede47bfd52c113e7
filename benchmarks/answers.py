"""End to end on LoCoMo: a real small model answers from the memory's context, and from plain RAG's.

It is one memory task, untuned, through the front door. The model is SmolLM2-135M-Instruct on llama.cpp, and answers
are scored by code against the gold answer. Such a model shows that the parts work together, and little about quality.
"""

import os
import tempfile
from dataclasses import asdict

import numpy as np

from benchmarks.corpora import locomo
from benchmarks.harness import CACHE, arguments, publish
from benchmarks.remembering import changed, plainly, readings_on_disk, remembered
from coevolve import EvolutionEngine, MemoryTask
from tests.support.llama import llama_server

MEMORY_TOKENS, RAG_TOKENS = 256, 512


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--questions", type=int, default=50, help="how many single-hop questions to draw")
    options = parser.parse_args()
    dataset = locomo(options.data)
    single = np.random.default_rng(0).permutation(np.flatnonzero(dataset.column("category") == "single-hop"))
    dataset = dataset.where(np.isin(np.arange(len(dataset.cases)), single[: options.questions]))
    config = changed({}, token_budget=MEMORY_TOKENS)
    os.environ["PATH"] += os.pathsep + str(CACHE / "tools" / "llama" / "bin")
    with readings_on_disk(), llama_server("chat") as url, tempfile.TemporaryDirectory() as out:
        task = MemoryTask(
            cases=dataset.cases,
            knowledge_bases=dataset.bases,
            config=config,
            holdout=0,
            objectives=["token_f1"],
            baseline={"top_k": 100, "token_budget": RAG_TOKENS},
            models={"answer": {"name": "openai:chat", "base_url": url, "max_tokens": 32, "temperature": 0}},
        )
        settings = {"population_size": 1, "elite_count": 1, "max_generations": 0, "concurrency": 1}
        result = EvolutionEngine(**settings).run(task, out=out)
    found = result.baseline
    tokens = float(np.mean([packed.tokens for packed in remembered(dataset, config)]))
    rag_tokens = float(np.mean([packed.tokens for packed in plainly(dataset, "fusion", token_budget=RAG_TOKENS)]))
    rows = [
        ["memory", found.quality, tokens, found.efficiency],
        ["plain RAG", found.baseline_quality, rag_tokens, found.baseline_efficiency],
    ]
    figures = {**asdict(found), "tokens": tokens, "baseline_tokens": rag_tokens, "calls": result.usage.calls}
    publish(["system", "quality", "context tokens", "quality for 1,000 tokens"], rows, figures)


if __name__ == "__main__":
    main()

"""How `embedding.max_tokens` bears on retrieval from long documents, and whether evolution finds the best value.

Each XQuAD article is one document. A question is recalled when the place of its answer lies within the first 512 tokens
of the pieces found, best first. For each seed the articles are halved: the value evolves on the questions of one half,
and every system is scored on those of the other. Plain truncation embeds only the start of each article, as a server
that cuts silently would.
"""

import random
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import arguments, mean_and_spread, publish, records
from coevolve import EvolutionEngine, TuneTask
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.factory import open_embedder
from coevolve.embeddings.settings import token_steps
from coevolve.embeddings.split import split

CONTEXT_TOKENS = 512
MEASURES = ("recall", "article_first", "tokens_to_answer", "vectors", "embedded_tokens")

Case = Mapping[str, Any]


def load(data: Path) -> tuple[list[str], list[Case]]:
    """The articles, and the questions with the places of their answers."""
    articles: dict[str, str] = defaultdict(str)
    starts = {}
    for passage in records(data, "xquad", "passages"):
        starts[passage["id"]] = len(articles[passage["article"]])
        articles[passage["article"]] += passage["text"] + "\n\n"
    numbers = {name: number for number, name in enumerate(articles)}
    cases = []
    for asked in records(data, "xquad", "questions"):
        start = starts[asked["passage"]] + asked["answer_start"]
        place = {"document": numbers[asked["article"]], "start": start, "end": start + len(asked["answer"])}
        cases.append({"id": asked["id"], "query": asked["question"], "group": asked["article"], **place})
    return list(articles.values()), cases


def measure(embedder: Embedder, documents: Sequence[str], case: Case) -> dict[str, float]:
    """`tokens_to_answer` is how much of the context is read before the answer is whole, or all of it."""
    index = embedder.index(documents)
    hits, used, missing = index.search(case["query"], CONTEXT_TOKENS), 0, set(range(case["start"], case["end"]))
    for hit in hits:
        room = CONTEXT_TOKENS - used
        if room <= 0 or not missing:
            break
        text = hit.text if hit.tokens <= room else split(hit.text, room, embedder.count_tokens)[0]
        used += min(hit.tokens, room)
        if hit.document == case["document"]:
            missing -= set(range(hit.start, hit.start + len(text)))
    return {
        "recall": float(not missing),
        "article_first": float(hits[0].document == case["document"]),
        "tokens_to_answer": used,
        "vectors": len(index.pieces),
        "embedded_tokens": sum(piece.tokens for piece in index.pieces),
    }


def truncated(embedder: Embedder, document: str) -> str:
    """Cut after the last word that fits, wherever in a sentence that is."""
    words = document.split(" ")
    while embedder.split(" ".join(words))[1:]:
        words = words[: -max(1, (embedder.count_tokens(" ".join(words)) - embedder.max_tokens) // 3)]
    return " ".join(words)


def pipeline(documents: Sequence[str], config: Mapping[str, Any], case: Case, run: Any) -> dict[str, float]:
    return measure(run.embedder, documents, case)


def evolved(documents: Sequence[str], training: Sequence[Case], seed: int) -> int:
    task = TuneTask(
        pipeline=partial(pipeline, documents),
        cases=training,
        components={"embedding": {}},
        objectives={"recall": "max", "vectors": "min"},
        processes=False,
    )
    with tempfile.TemporaryDirectory() as out:
        return int(EvolutionEngine(seed=seed, concurrency=1).run(task, out=out).best_config["embedding"]["max_tokens"])


def main() -> None:
    options = arguments(__doc__, seeds=5).parse_args()
    documents, cases = load(options.data)
    embedder = open_embedder()
    systems = {str(size): (embedder.with_max_tokens(size), documents) for size in token_steps(embedder.ceiling)}
    systems["truncation"] = embedder, [truncated(embedder, document) for document in documents]
    measured = {name: {case["id"]: measure(*system, case) for case in cases} for name, system in systems.items()}
    means, choices = defaultdict(list), []
    for seed in range(options.seeds):
        held_out = set(random.Random(seed).sample(range(len(documents)), len(documents) // 2))
        choices.append(evolved(documents, [case for case in cases if case["document"] not in held_out], seed))
        test = [case["id"] for case in cases if case["document"] in held_out]
        named = {name: name for name in systems} | {"ceiling": str(embedder.ceiling), "evolved": str(choices[-1])}
        for name, system in named.items():
            means[name].append({key: statistics.fmean(measured[system][n][key] for n in test) for key in MEASURES})
    summary = {
        name: {key: statistics.fmean(run[key] for run in runs) for key in MEASURES}
        | {"recall_spread": mean_and_spread(run["recall"] for run in runs)[1]}
        for name, runs in means.items()
    }
    figures = {name: summary[name] for name in ("evolved", "ceiling", "truncation")}
    figures["evolved"]["max_tokens"], figures["ceiling"]["max_tokens"] = choices, embedder.ceiling
    figures["max_tokens"] = {name: own for name, own in summary.items() if name.isdigit()}
    columns = ("recall", "recall_spread", *MEASURES[1:])
    publish(["max_tokens", *columns], ([name, *(own[c] for c in columns)] for name, own in summary.items()), figures)


if __name__ == "__main__":
    main()

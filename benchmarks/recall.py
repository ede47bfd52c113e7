"""Evidence recall within a budget of context tokens, on five kinds of text: the memory's defaults beside plain RAG.

Plain RAG gets, for each kind and budget, the best of BM25, dense and fusion, each at its best size of chunk. Then
LoCoMo is tuned: each conversation is left out in turn, and scored under weights that were tuned on the others.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Dataset, assistant_chats, locomo, markdown_docs, musique_steps, xquad
from benchmarks.harness import CACHE, arguments, interval, mean_and_spread, publish
from benchmarks.remembering import changed, plainly, progress, readings_on_disk, recall, remembered, tuned

BUDGETS = (256, 512)
METHODS = ("bm25", "dense", "fusion")
CHUNKS = (64, 128, None)
TRIALS = 20_000


def corpus_arguments(description: str | None, *, seeds: int | None = None) -> argparse.ArgumentParser:
    parser, folder = arguments(description, seeds=seeds), CACHE / "corpora"
    parser.add_argument("--docs", type=Path, default=folder / "httpx", help="a checkout of encode/httpx")
    parser.add_argument("--chats", type=Path, default=folder / "PrefEval", help="a checkout of amazon-science/PrefEval")
    return parser


def kinds(options: argparse.Namespace) -> dict[str, Dataset]:
    """Those that are there. A kind that is missing is named, and left out."""
    readers = {
        "locomo": (options.data / "locomo", lambda: locomo(options.data)),
        "musique": (options.data / "musique", lambda: musique_steps(options.data)),
        "xquad": (options.data / "xquad", lambda: xquad(options.data)),
        "docs": (options.docs, lambda: markdown_docs(options.docs)),
        "chats": (options.chats, lambda: assistant_chats(options.chats)),
    }
    for name in [name for name, (folder, _) in readers.items() if not folder.is_dir()]:
        progress(f"{readers.pop(name)[0]} is missing, so {name} is left out. See docs/benchmarks.md.")
    return {name: read() for name, (_, read) in readers.items()}


def plain_recall(dataset: Dataset, method: str, budget: int) -> np.ndarray:
    """At the best size of chunk. Where only whole sources count, cutting them cannot help."""
    sizes = CHUNKS if isinstance(dataset.cases[0]["evidence"], dict) else (None,)
    runs = (recall(dataset, plainly(dataset, method, token_budget=budget, chunk_tokens=size), budget) for size in sizes)
    return max(runs, key=np.mean)


def compared(dataset: Dataset, budget: int) -> dict[str, Any]:
    rows = {method: plain_recall(dataset, method, budget) for method in METHODS}
    best = max(rows.values(), key=np.mean)
    with readings_on_disk():
        rows["default"] = recall(dataset, remembered(dataset, changed({}, token_budget=budget)), budget)
    figures = {name: round(float(values.mean()), 4) for name, values in rows.items()}
    gain = rows["default"] - best
    return figures | {"gain": round(float(gain.mean()), 4), "gain_interval": interval(gain), "questions": len(gain)}


def cross_validated(dataset: Dataset, trials: int, seed: int) -> dict[int, np.ndarray]:
    """The recall at each budget, under weights that were tuned at the largest."""
    conversations = dataset.column("knowledge_base")
    rows = {budget: np.zeros(len(conversations)) for budget in BUDGETS}
    for name in np.unique(conversations):
        held, start = dataset.where(conversations == name), changed({}, token_budget=BUDGETS[-1])
        config = tuned(dataset.where(conversations != name).without_answers(), start, trials=trials, seed=seed)
        for budget, values in rows.items():
            values[conversations == name] = recall(held, remembered(held, changed(config, token_budget=budget)), budget)
        progress(f"Seed {seed}, without {name}: {rows[BUDGETS[-1]][conversations == name].mean():.3f} on it.")
    return rows


def tuned_figures(dataset: Dataset, trials: int, seeds: int) -> dict[str, Any]:
    runs = [cross_validated(dataset, trials, seed) for seed in range(seeds)]
    small, large = (np.mean([run[budget] for run in runs], axis=0) for budget in BUDGETS)
    return {
        "tuned": round(float(large.mean()), 4),
        "tuned_256": round(float(small.mean()), 4),
        "tuned_spread": round(mean_and_spread(run[BUDGETS[-1]].mean() for run in runs)[1], 4),
        "tuned_interval": interval(large, dataset.column("knowledge_base")),
    }


def main() -> None:
    parser = corpus_arguments(__doc__, seeds=1)
    parser.add_argument(
        "--trials", type=int, default=TRIALS, help="the tuner's budget for each conversation; 0 for none"
    )
    options = parser.parse_args()
    sets, by_kind = kinds(options), {}
    for name, dataset in sets.items():
        progress(f"Reading {name}. The first time, this takes a few minutes.")
        by_kind[name] = {str(budget): compared(dataset, budget) for budget in BUDGETS}
    gains = [own["gain"] for budgets in by_kind.values() for own in budgets.values()]
    figures = {"mean_gain": round(float(np.mean(gains)), 4), "least_gain": min(gains), "kinds": by_kind}
    if "locomo" in sets:
        figures |= {name: by_kind["locomo"]["512"][name] for name in (*METHODS, "default")}
        if options.trials and len(sets["locomo"].bases) > 1:
            figures |= tuned_figures(sets["locomo"], options.trials, options.seeds)
    columns = [*METHODS, "default", "gain", "gain_interval", "questions"]
    rows = [
        [name, budget, *map(own.get, columns)] for name, all_own in by_kind.items() for budget, own in all_own.items()
    ]
    publish(["kind", "tokens", *columns], rows, figures)


if __name__ == "__main__":
    main()

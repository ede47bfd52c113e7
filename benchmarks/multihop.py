"""Questions of several hops: the memory beside plain RAG on MuSiQue, HotpotQA and MQuAKE.

MuSiQue and HotpotQA give recall@5 over all of a set's passages. MQuAKE stores every original fact and then the updates,
and gives the recall of a question's four updated facts in ten lines, and how often an updated fact wins. Tuned figures
are cross-validated.

`twice` is plain RAG that retrieves twice, with no graph: each of its first few chunks is joined to the question, and
searched for again. It gets the best of its settings on each set.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import Dataset, hotpotqa, mquake, musique
from benchmarks.harness import arguments, interval, mean_and_spread, publish
from benchmarks.remembering import (
    Config,
    plain_rag,
    plainly,
    progress,
    readings_on_disk,
    recall,
    remembered,
    top,
    tuned,
)
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.plain import Method, PlainRag
from coevolve.memory.words import content_words, stem, terms

FOLDS, TRIALS = 5, 6000
PLAIN = ("dense", "bm25", "fusion")
# How many chunks of the first search lead to a second.
LEADS = (1, 2, 3)


@cache
def ranked(rag: PlainRag, query: str, method: Method) -> list[int]:
    return [number for number, _ in rag.ranking(query, method)[:20]]


def follow_up(question: str, chunk: str, *, unshared: bool) -> str:
    """With `unshared`, the words that both hold are dropped, which leaves what is still asked and what was learnt."""
    if not unshared:
        return f"{question} {chunk}"
    shared = set(terms(question)) & set(terms(chunk))
    return " ".join(word for word in content_words(f"{question} {chunk}") if stem(word) not in shared)


def twice(rag: PlainRag, question: str, method: Method, leads: int, *, unshared: bool) -> list[tuple[int, float]]:
    """The leading chunks, and then the results of each second search and of the first, in turn."""
    first = ranked(rag, question, method)
    queries = [follow_up(question, rag.chunks[number].labelled, unshared=unshared) for number in first[:leads]]
    lists = [[n for n in ranked(rag, query, method) if n not in first[:leads]] for query in queries] + [first[leads:]]
    merged = [number for row in zip_longest(*lists) for number in row if number is not None]
    return [(number, 1.0) for number in dict.fromkeys(first[:leads] + merged)]


def retrieving_twice(dataset: Dataset, lines: int, budget: int) -> np.ndarray:
    def contexts(method: Method, leads: int, unshared: bool) -> list[Packed]:
        rags = [(plain_rag(each.base, None), each.query) for each in dataset.questions]
        return [rag.packed(twice(rag, query, method, leads, unshared=unshared), lines, budget) for rag, query in rags]

    runs = (recall(dataset, contexts(*settings), budget) for settings in product(PLAIN, LEADS, (False, True)))
    return max(runs, key=np.mean)


def cross_validated(dataset: Dataset, start: Config, folds: int, trials: int, seed: int) -> np.ndarray:
    fold_of = np.random.default_rng(seed).permutation(len(dataset.cases)) % folds
    values = np.zeros(len(fold_of))
    for fold in np.unique(fold_of):
        held = dataset.where(fold_of == fold)
        config = tuned(dataset.where(fold_of != fold), start, trials=trials, seed=seed)
        values[fold_of == fold] = recall(held, remembered(held, config), start["retrieval"]["token_budget"])
    return values


def measured(name: str, dataset: Dataset, lines: int, options: Any) -> dict[str, Any]:
    dataset, start = dataset.without_answers(), top(lines)
    budget = start["retrieval"]["token_budget"]
    rows = {way: recall(dataset, plainly(dataset, way, token_budget=budget, top_k=lines), budget) for way in PLAIN}
    rows["twice"] = retrieving_twice(dataset, lines, budget)
    progress(f"Reading {name}. The first time, this takes a few minutes.")
    with readings_on_disk():
        rows["default"] = recall(dataset, remembered(dataset, start), budget)
    runs = [cross_validated(dataset, start, options.folds, options.trials, seed) for seed in range(options.seeds)]
    rows["tuned"] = np.mean(runs, axis=0)
    return {
        **{row: round(float(values.mean()), 4) for row, values in rows.items()},
        **{f"{row}_interval": interval(rows[row]) for row in ("fusion", "default", "tuned")},
        "gain_over_fusion_interval": interval(rows["tuned"] - rows["fusion"]),
        "gain_over_twice_interval": interval(rows["default"] - rows["twice"]),
        "tuned_spread": round(mean_and_spread(run.mean() for run in runs)[1], 4),
        "questions": len(dataset.cases),
    }


def updates_won(updates: Dataset, contexts: Sequence[Packed]) -> float:
    """The share of updated facts that are in their own question's context, with the old one absent or marked past."""
    shown = [{s for line in packed.lines if not line.replaced_by for s in line.passage.origins} for packed in contexts]
    pairs = zip(updates.cases, shown, strict=True)
    return round(float(np.mean([case["evidence"][0] in ids and case["outdated"] not in ids for case, ids in pairs])), 4)


def conflicts(data: Path, options: Any) -> dict[str, Any]:
    chains, updates = mquake(data)
    figures = measured("mquake", chains, 10, options)
    figures["updated_fact_wins"] = updates_won(updates, remembered(updates, top(5)))
    figures["updated_fact_wins_fusion"] = updates_won(updates, plainly(updates, "fusion", token_budget=8192, top_k=5))
    # One line is the most that plain RAG can show without the old fact, so this is its best setting.
    best = plainly(updates, "fusion", token_budget=8192, top_k=1)
    return figures | {"updated_fact_wins_fusion_top_1": updates_won(updates, best), "updates": len(updates.cases)}


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--folds", type=int, default=FOLDS)
    parser.add_argument("--trials", type=int, default=TRIALS, help="the tuner's budget for each fold")
    options = parser.parse_args()
    sets = {"musique": measured("musique", musique(options.data), 5, options)}
    if (options.data / "hotpotqa").is_dir():
        sets["hotpotqa"] = measured("hotpotqa", hotpotqa(options.data), 5, options)
    if (options.data / "mquake").is_dir():
        sets["mquake"] = conflicts(options.data, options)
    columns = [*PLAIN, "twice", "default", "tuned", "tuned_interval", "updated_fact_wins"]
    table = [[name, *(figures.get(column, "") for column in columns)] for name, figures in sets.items()]
    publish(["set", *columns], table, {**sets["musique"], **sets})


if __name__ == "__main__":
    main()

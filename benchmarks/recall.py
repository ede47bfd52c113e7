"""Evidence recall on LoCoMo within a budget of context tokens: the memory beside plain RAG.

Each conversation is left out in turn, and scored under weights that were tuned on the others. A turn counts only if it
is packed whole. In the rows of triples, a turn counts if its packed triples keep its words of the answer.
"""

from collections import defaultdict

import numpy as np

from benchmarks.harness import arguments, interval, mean_and_spread, publish
from benchmarks.remembering import (
    Config,
    Dataset,
    changed,
    locomo,
    plainly,
    progress,
    readings_on_disk,
    recall,
    remembered,
    tuned,
)

BUDGET = 512
UNTUNED: Config = {"retrieval": {"context_packing_strategy": "sentence_context", "token_budget": BUDGET}}
TRIALS = 40_000


def memory_rows(held: Dataset, name: str, config: Config) -> dict[str, np.ndarray]:
    whole, rows = held.without_answers(), {}
    for row, budget in ((name, BUDGET), (f"{name}_256", 256)):
        rows[row] = recall(whole, remembered(held, changed(config, token_budget=budget)), budget)
    for strategy in ("triple_only", "hierarchical"):
        contexts = remembered(held, changed(config, context_packing_strategy=strategy))
        rows[f"{name}_{strategy}"] = recall(held, contexts, BUDGET)
    return rows


def cross_validated(dataset: Dataset, trials: int, seed: int) -> dict[str, np.ndarray]:
    conversations = dataset.column("knowledge_base")
    rows: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(conversations)))
    for name in np.unique(conversations):
        held = conversations == name
        config = tuned(dataset.where(~held).without_answers(), UNTUNED, trials=trials, seed=seed)
        for row, values in memory_rows(dataset.where(held), "tuned", config).items():
            rows[row][held] = values
        progress(f"Seed {seed}, without {name}: {rows['tuned'][held].mean():.3f} on it.")
    return rows


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--trials", type=int, default=TRIALS, help="the tuner's budget for each conversation left out")
    options = parser.parse_args()
    dataset = locomo(options.data)
    conversations, categories = dataset.column("knowledge_base"), dataset.column("category")
    if len(set(conversations)) < 2:
        parser.error("leaving a conversation out takes two conversations or more")

    whole, rows = dataset.without_answers(), {}
    for row, method, budget in (
        ("dense", "dense", BUDGET),
        ("bm25", "bm25", BUDGET),
        ("fusion", "fusion", BUDGET),
        ("fusion_256", "fusion", 256),
        ("fusion_1024", "fusion", 1024),
    ):
        rows[row] = recall(whole, plainly(dataset, method, token_budget=budget), budget)
    progress("Reading the conversations. The first time, this takes about a minute for each.")
    with readings_on_disk():
        rows |= memory_rows(dataset, "default", UNTUNED)
    runs = [cross_validated(dataset, options.trials, seed) for seed in range(options.seeds)]
    rows |= {row: np.mean([run[row] for run in runs], axis=0) for row in runs[0]}

    def means(labels: np.ndarray, row: str) -> dict[str, float]:
        return {str(label): round(float(rows[row][labels == label].mean()), 4) for label in np.unique(labels)}

    main_rows = ("fusion", "default", "tuned")
    figures = {
        **{row: round(float(values.mean()), 4) for row, values in rows.items()},
        "tuned_spread": round(mean_and_spread(run["tuned"].mean() for run in runs)[1], 4),
        "tuned_interval": interval(rows["tuned"], conversations),
        "gain_over_fusion": round(float((rows["tuned"] - rows["fusion"]).mean()), 4),
        "gain_over_fusion_interval": interval(rows["tuned"] - rows["fusion"], conversations),
        "gain_over_default_interval": interval(rows["tuned"] - rows["default"], conversations),
        "by_category": {row: means(categories, row) for row in main_rows},
        "by_conversation": {row: means(conversations, row) for row in main_rows},
        "questions": len(conversations),
    }
    table = [[row, float(values.mean()), *means(categories, row).values()] for row, values in rows.items()]
    publish(["system", "recall", *np.unique(categories)], table, figures)


if __name__ == "__main__":
    main()

"""How the default weights of retrieval are chosen, and what they are worth on a kind of text that had no say.

The method is coordinate ascent on a grid, with each kind of `benchmarks.recall` counting alike. It climbs a quick
stand-in for recall: the tokens that rank ahead of each piece of evidence, with no hops and no cutting of passages. Each
kind is left out in turn, and then scored by the memory itself. The defaults come from a choice on all kinds.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.corpora import Dataset
from benchmarks.harness import publish
from benchmarks.recall import BUDGETS, METHODS, corpus_arguments, kinds, plain_recall
from benchmarks.remembering import changed, progress, readings_on_disk, recall, remembered, retrievers
from coevolve.memory.components import RETRIEVAL, SIGNAL_WEIGHTS
from coevolve.memory.retrieval.search import Search

# In the order of the signals: release 0.1's defaults, and 0 for the signal that it lacked.
START = np.array([0.2, 0.4, 0.2, 0.2, 0.5, 0.5, 0.5, 0.3, 0.4, 0.0, 0.8, 0.3, 0.2, 0.2, 0.2])
GRID = np.linspace(0, 1, 11).round(1)
RIVALS = 80
# A smaller gain is taken for noise.
LEAST_GAIN = 0.002


class Contests(NamedTuple):
    """For each piece of evidence: the signals of its rivals less its own, their tokens, its own, and its weight."""

    leads: np.ndarray
    tokens: np.ndarray
    own: np.ndarray
    worth: np.ndarray

    def recall(self, weights: np.ndarray) -> float:
        """Smoothed over budgets near the benchmark's, so that a near miss counts for something."""
        needed = self.own + ((self.leads @ weights.astype(np.float32) > 0) * self.tokens).sum(axis=1)
        return float(np.mean([self.worth @ (1 / (1 + (needed / budget) ** 4)) for budget in BUDGETS]))


def contests(dataset: Dataset) -> Contests:
    rows = [
        row
        for case, retriever in zip(dataset.cases, retrievers(dataset, {}), strict=True)
        for row in _contests(case["evidence"], retriever.search)
    ]
    leads, tokens, own, worth = map(np.array, zip(*rows, strict=True))
    return Contests(leads, tokens, own, worth / len(dataset.cases))


def _contests(evidence: list[str] | dict[str, str], search: Search) -> Iterator[tuple]:
    index, phrases = search.index, evidence if isinstance(evidence, dict) else dict.fromkeys(evidence, "")
    tokens = np.minimum(index.tokens.values, RETRIEVAL.parameters["excerpt_tokens"].default) + 4
    order = np.argsort(-(START + 0.1) @ search.by_word)
    for source, phrase in phrases.items():
        holders = (n for n in order.tolist() if source in (p := index.passage(n)).origins and phrase in p.text)
        if (own := next(holders, None)) is not None:
            rivals = np.resize(order, RIVALS)
            leads = (search.by_word[:, rivals] - search.by_word[:, [own]]).T
            yield leads, tokens[rivals] * (np.arange(RIVALS) < len(order)), tokens[own], 1 / len(phrases)


def chosen(sets: Iterable[Contests]) -> dict[str, float]:
    sets, weights = list(sets), START

    def value(tried: np.ndarray) -> float:
        return float(np.mean([each.recall(tried) for each in sets]))

    while True:
        steps = [
            np.where(np.arange(len(START)) == place, step, weights) for place in range(len(START)) for step in GRID
        ]
        if value(best := max(steps, key=value)) < value(weights) + LEAST_GAIN:
            return dict(zip(SIGNAL_WEIGHTS, weights.tolist(), strict=True))
        weights = best


def left_out(dataset: Dataset, weights: dict[str, float], budget: int) -> dict[str, float]:
    plain = max(plain_recall(dataset, method, budget).mean() for method in METHODS)
    own = recall(dataset, remembered(dataset, changed({}, token_budget=budget, **weights)), budget).mean()
    return {"best_plain": round(float(plain), 4), "left_out": round(float(own), 4), "gain": round(own - plain, 4)}


def main() -> None:
    sets = kinds(corpus_arguments(__doc__).parse_args())
    with readings_on_disk():
        found, by_kind = {name: contests(dataset) for name, dataset in sets.items()}, {}
        for name, dataset in sets.items():
            progress(f"Without {name}: {(weights := chosen(found[other] for other in found if other != name))}")
            by_kind[name] = {str(budget): left_out(dataset, weights, budget) for budget in BUDGETS}
    rows = [[name, budget, *own.values()] for name, budgets in by_kind.items() for budget, own in budgets.items()]
    figures = {"mean_gain": round(float(np.mean([row[-1] for row in rows])), 4), "kinds": by_kind}
    publish(["kind", "tokens", "best plain", "left out", "gain"], rows, figures | {"weights": chosen(found.values())})


if __name__ == "__main__":
    main()

"""Everyday updates: whether the current value comes first, and the old one can still be recalled.

Each notebook goes into a memory of its own, with default settings: every old note, then the asides, which replace
nothing, and then every new note. None has a time. `undisturbed` asks before the new notes come, when the old note is
still the right one. Plain RAG is the fusion of BM25 and dense retrieval, and `newer` is the same with the later of its
two best notes put first. The weights of `retrieval/succession.py` are fitted to the half `before`, with `--fit`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.corpora import Dataset, written
from benchmarks.harness import arguments, interval, publish
from benchmarks.remembering import changed, plainly, readings_on_disk, remembered, retrievers
from coevolve.memory.indexing.beliefs import StatementId
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.succession import Evidence

AUTHOR, TOKENS = "Noor", 256
# The strength of the Gaussian prior on each weight, and the steps of Newton's method.
RIDGE, NEWTON_STEPS = 0.1, 25

System = Callable[[Dataset], list[list[str]]]
"""For each question, the notes in its context, best first."""


class Half(NamedTuple):
    """The questions about now and about the past, and those about now as asked before any update."""

    now: Dataset
    past: Dataset
    early: Dataset


def half_of(name: str) -> Half:
    updates, asides = ([each for each in written(file) if each["half"] == name] for file in ("updates", "asides"))

    def notes(records: Sequence[dict[str, str]], field: str, notebook: str) -> list[dict[str, str]]:
        return [{"id": r[field], "text": r[field], "author": AUTHOR} for r in records if r["notebook"] == notebook]

    def asked(question: str, right: str, bases: dict[str, Any]) -> Dataset:
        cases = [
            {"query": u[question], "author": AUTHOR, "knowledge_base": u["notebook"], "evidence": [u[right]]} | u
            for u in updates
        ]
        return Dataset(cases, bases)

    notebooks = dict.fromkeys(each["notebook"] for each in updates)
    early = {each: notes(updates, "old", each) + notes(asides, "text", each) for each in notebooks}
    late = {each: early[each] + notes(updates, "new", each) for each in notebooks}
    return Half(asked("now", "new", late), asked("past", "old", late), asked("now", "old", early))


def sources_of(contexts: Sequence[Packed]) -> list[list[str]]:
    return [list(packed.context().sources) for packed in contexts]


def with_memory(dataset: Dataset) -> list[list[str]]:
    return sources_of(remembered(dataset, changed({}, token_budget=TOKENS)))


def with_plain_rag(dataset: Dataset) -> list[list[str]]:
    return sources_of(plainly(dataset, "fusion", token_budget=TOKENS))


def with_newer_first(dataset: Dataset) -> list[list[str]]:
    pairs = zip(dataset.questions, with_plain_rag(dataset), strict=True)
    return [sorted(found[:2], key=list(each.base.by_id).index, reverse=True) + found[2:] for each, found in pairs]


def ranks(dataset: Dataset, system: System) -> np.ndarray:
    """The place of each question's right note, from 0, and infinity where it is not recalled."""
    pairs = zip((case["evidence"][0] for case in dataset.cases), system(dataset), strict=True)
    return np.array([found.index(right) if right in found else np.inf for right, found in pairs])


def measured(half: Half, system: System) -> dict[str, Any]:
    now, past, early = (ranks(dataset, system) for dataset in half)
    outcomes = {
        "current_first": now == 0,
        "old_recalled": np.isfinite(past),
        "old_first_for_the_past": past == 0,
        "undisturbed": early == 0,
    }
    figures = {name: round(float(values.mean()), 4) for name, values in outcomes.items()}
    return figures | {"current_first_interval": interval(1.0 * (now == 0)), "updates": len(now)}


def examples(dataset: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The evidence on each later note that is weighed against an old or a new one, its label, and its notebook."""
    rows = []
    for case, retriever in zip(dataset.cases, retrievers(dataset, {}), strict=True):
        index, versions = retriever.search.index, retriever.versions
        ids = [index.passage(number).source.id for number in range(len(index))]
        for note in (case["old"], case["new"]):
            for later, evidence in versions.candidates(StatementId(ids.index(note), 0), later=True).items():
                rows.append((evidence, ids[later.passage] == case["new"], case["notebook"]))
    evidence, labels, notebooks = zip(*rows, strict=True)
    return np.array(evidence, float), np.array(labels, float), np.array(notebooks)


def fitted(evidence: np.ndarray, labels: np.ndarray) -> np.ndarray:
    weights, prior = np.zeros(evidence.shape[1]), RIDGE * np.eye(evidence.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-evidence @ weights))
        curvature = evidence.T * (chance * (1 - chance)) @ evidence + prior
        weights += np.linalg.solve(curvature, evidence.T @ (labels - chance) - prior @ weights)
    return weights


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--data", help="not used: the notes are in benchmarks/questions")
    parser.add_argument("--fit", action="store_true", help="print the weights that fit the first half best")
    options = parser.parse_args()
    systems = {"memory": with_memory, "plain": with_plain_rag, "newer": with_newer_first}
    with readings_on_disk():
        if options.fit:
            weights = fitted(*examples(half_of("before").now)[:2]).round(1).tolist()
            named = dict(zip(Evidence._fields, weights, strict=True))
            return publish(["evidence", "weight"], named.items(), named)
        halves = {name: half_of(name) for name in dict.fromkeys(each["half"] for each in written("updates"))}
        figures = {name: {k: measured(half, system) for k, system in systems.items()} for name, half in halves.items()}
    rows = [[half, name, *own.values()] for half, systems in figures.items() for name, own in systems.items()]
    return publish(["half", "system", *figures["before"]["memory"]], rows, figures)


if __name__ == "__main__":
    main()

"""What each stage and signal of the memory is worth: the defaults, and the same with one thing turned off.

Every row is a configuration that evolution can reach. The columns are evidence recall on LoCoMo in 512 tokens, recall@5
on MuSiQue, the recall of MQuAKE's updated chains in ten lines, and quality on the model-written suite.
"""

import numpy as np

from benchmarks.harness import arguments, interval, publish
from benchmarks.recall import UNTUNED
from benchmarks.remembering import (
    Config,
    Dataset,
    locomo,
    mquake,
    musique,
    progress,
    readings_on_disk,
    remembered,
    top,
)
from coevolve.api.files.cases import read_cases
from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.evolving import suites
from coevolve.memory.evolving.metrics import forbidden_in, retrieval_metrics
from coevolve.memory.language.components import WEIGHTING

ABLATIONS: dict[str, Config] = {
    "wsd": {"retrieval": {"synset_filter_strictness": 0.0}},
    "decomposition": {"decomposition": {"min_confidence": 0.9}},
    "weighting": {"weighting": dict.fromkeys(WEIGHTING.parameters, 0.0)},
    "encode": {"encode": {"encoding_strategies": []}},
    "storage": {"storage": {"on_conflict": "keep_both", "merge_threshold": 1.0}},
    "hops": {"retrieval": {"max_hops": 0}},
    **{name.removesuffix("_weight"): {"retrieval": {name: 0.0}} for name in SIGNAL_WEIGHTS},
}


def suite() -> Dataset:
    bases = {name: read_cases(path) for name, path in suites.shipped_knowledge_bases().items()}
    return Dataset(read_cases(suites.shipped_cases(None)), bases)


def scores(dataset: Dataset, start: Config, change: Config) -> np.ndarray:
    config = {name: {**start.get(name, {}), **change.get(name, {})} for name in {*start, *change}}
    pairs = zip(dataset.questions, remembered(dataset, config), strict=True)
    return np.array([0.0 if forbidden_in(*pair) else retrieval_metrics(*pair)[0]["retrieval_recall"] for pair in pairs])


def main() -> None:
    data = arguments(__doc__).parse_args().data
    sets = {
        "locomo": (locomo(data).without_answers(), UNTUNED),
        "musique": (musique(data).without_answers(), top(5)),
        "mquake": (mquake(data)[0].without_answers(), top(10)),
        "suite": (suite(), {}),
    }
    figures: dict[str, dict] = {"default": {}, **{f"without_{name}": {} for name in ABLATIONS}}
    for column, (dataset, start) in sets.items():
        progress(f"Ablating on {column}.")
        with readings_on_disk():
            default = scores(dataset, start, {})
            figures["default"][column] = round(float(default.mean()), 4)
            for name, change in ABLATIONS.items():
                difference = scores(dataset, start, change) - default
                found = {"change": round(float(difference.mean()), 4), "interval": interval(difference)}
                figures[f"without_{name}"][column] = found

    def cell(found: dict) -> str:
        low, high = found["interval"]
        return f"{found['change']:+.3f}{'*' if low > 0 or high < 0 else ''}"

    rows = [[f"without {name}", *map(cell, figures[f"without_{name}"].values())] for name in ABLATIONS]
    print("A star marks a change whose 95% interval, over questions, leaves out 0.")
    publish(["configuration", *sets], [["default", *figures["default"].values()], *rows], figures)


if __name__ == "__main__":
    main()

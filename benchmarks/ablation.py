"""What each stage and signal of the memory is worth: the defaults, and the same with one thing turned off.

Evolution can reach every row. Word senses and hops in dialogue are off by default, and so their rows
turn them on. The columns are evidence recall on the five kinds of `benchmarks.recall` in 256 tokens, the recall of
MQuAKE's updated chains in ten lines, and quality in 64 tokens on the model-written suite and its ambiguous questions.
"""

import numpy as np

from benchmarks.corpora import Dataset, mquake
from benchmarks.harness import interval, publish
from benchmarks.recall import corpus_arguments, kinds
from benchmarks.remembering import Config, changed, progress, readings_on_disk, recall, remembered, top
from coevolve.api.files.cases import read_cases
from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.evolving.metrics import forbidden_in, retrieval_metrics
from coevolve.memory.evolving.suites import shipped_files
from coevolve.memory.language.components import WEIGHTING

TOKENS, SUITE_TOKENS = 256, 64
CHANGES: dict[str, Config] = {
    "with_wsd": {"retrieval": {"synset_filter_strictness": 0.5}},
    "with_dialogue_hops": {"retrieval": {"dialogue_hops": True}},
    "without_decomposition": {"decomposition": {"min_confidence": 0.9}},
    "without_weighting": {"weighting": dict.fromkeys(WEIGHTING.parameters, 0.0)},
    "without_encode": {"encode": {"encoding_strategies": []}},
    "without_storage": {"storage": {"on_conflict": "keep_both", "merge_threshold": 1.0}},
    "without_hops": {"retrieval": {"max_hops": 0}},
    "without_focus": {"retrieval": {"sentence_focus": 0.0}},
    **{f"without_{name.removesuffix('_weight')}": {"retrieval": {name: 0.0}} for name in SIGNAL_WEIGHTS},
}


def suite() -> Dataset:
    files, bases = shipped_files(set())
    cases = [case for file in files for case in read_cases(file)]
    return Dataset(cases, {name: read_cases(path) for name, path in bases.items()})


def scores(dataset: Dataset, start: Config, change: Config, *, is_suite: bool) -> np.ndarray:
    config = {name: {**start.get(name, {}), **change.get(name, {})} for name in {*start, *change}}
    contexts = remembered(dataset, config)
    if not is_suite:
        return recall(dataset, contexts, start["retrieval"]["token_budget"])
    pairs = zip(dataset.questions, contexts, strict=True)
    return np.array([0.0 if forbidden_in(*pair) else retrieval_metrics(*pair)[0]["retrieval_recall"] for pair in pairs])


def ablated(dataset: Dataset, start: Config, names: list[str], *, is_suite: bool) -> dict[str, dict]:
    default = scores(dataset, start, {}, is_suite=is_suite)
    figures: dict[str, dict] = {"default": {"value": round(float(default.mean()), 4), "questions": len(default)}}
    for name in names:
        difference = scores(dataset, start, CHANGES[name], is_suite=is_suite) - default
        figures[name] = {"change": round(float(difference.mean()), 4), "interval": interval(difference)}
    return figures


def cell(found: dict | None) -> str:
    if found is None or "value" in found:
        return f"{found['value']:.3f}" if found else ""
    low, high = found["interval"]
    return f"{found['change']:+.3f}{'*' if low > 0 or high < 0 else ''}"


def main() -> None:
    parser = corpus_arguments(__doc__)
    parser.add_argument("--questions", type=int, help="at most this many of each set, evenly spaced")
    parser.add_argument("--senses", nargs="*", help="the public sets to choose word senses in, which is slow; all")
    options = parser.parse_args()
    sets = {name: (dataset, changed({}, token_budget=TOKENS)) for name, dataset in kinds(options).items()}
    if (options.data / "mquake").is_dir():
        sets["mquake"] = mquake(options.data)[0].without_answers(), top(10)
    shipped, small = suite(), changed({}, token_budget=SUITE_TOKENS)
    suites = {"suite": (shipped, small), "ambiguous": (shipped.where(shipped.column("category") == "ambiguous"), small)}
    figures = {}
    for column, (dataset, start) in (sets | suites).items():
        progress(f"Ablating on {column}.")
        with_senses = options.senses is None or column in (*options.senses, *suites)
        names = [name for name in CHANGES if with_senses or name != "with_wsd"]
        with readings_on_disk():
            figures[column] = ablated(dataset.sample(options.questions), start, names, is_suite=column in suites)
    rows = [[name, *(cell(own.get(name)) for own in figures.values())] for name in ("default", *CHANGES)]
    print("A star marks a change whose 95% interval, over questions, leaves out 0.")
    publish(["configuration", *figures], rows, figures)


if __name__ == "__main__":
    main()

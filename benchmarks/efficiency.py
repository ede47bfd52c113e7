"""How many (configuration, case) evaluations coevolve needs to reach what Optuna's TPE reaches with 10,000.

coevolve runs with its defaults and a trial budget, and every trial that it makes is counted, those of the start and of
the champion on all the training cases included. Each peer is tried with several settings, and its best counts.
"""

import math
import tempfile
from itertools import pairwise
from random import Random
from statistics import fmean

from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.landscapes import NAMES, landscape, midpoint
from benchmarks.landscapes.peer import add_reuse_option, optuna_version, run_optuna
from coevolve import EvolutionEngine, TuneTask

MARKS = (2000, 10_000)
BUDGETS = {"retrieval": (1000, 1400, 2000, 3300, 10_000), "noisy": MARKS, "categorical": MARKS}
ALL = 1000
PEERS = {
    "tpe": [{"cases": 50}, {"cases": 100}, {"cases": ALL}, {"cases": 100, "multivariate": False}],
    "pruned_tpe": [
        {"cases": ALL, "threshold": 0.1},
        {"cases": ALL, "threshold": 0.2},
        {"cases": 100, "threshold": 0.1},
    ],
}
RANDOM_CASES = (50, 100, ALL)


def ours(problem, seed, budget):
    """The trials spent, and the champion's held-out score."""
    start = midpoint(problem)
    task = TuneTask(
        pipeline=lambda config, case: problem.score(config["all"], case["number"]),
        cases=[{"number": number} for number in range(problem.cases)],
        holdout=0,
        components={
            "all": {"parameters": {name: {**p, "default": start[name]} for name, p in problem.parameters.items()}}
        },
        budget={"trials": budget},
        processes=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = EvolutionEngine(seed=seed).run(task, out=folder)
    return result.usage.trials, problem.held_out(result.best_config["all"])


def at_random(problem, seed, cases):
    """The held-out score of the best of uniform draws, at each mark."""
    rng = Random(seed)
    panel, tried = rng.sample(range(problem.cases), min(cases, problem.cases)), []
    for _ in range(MARKS[-1] // len(panel)):
        values = {
            name: rng.choice(each["choices"]) if each["type"] == "choice" else rng.uniform(each["min"], each["max"])
            for name, each in problem.parameters.items()
        }
        tried.append((sum(problem.score(values, case) for case in panel), values))
    return [problem.held_out(max(tried[: mark // len(panel)], key=lambda each: each[0])[1]) for mark in MARKS]


def rivals(name, data, seeds, reuse):
    """For each rival and mark, its best setting there, with that setting's score for each seed."""
    runs = {"random": {f"cases={n}": [at_random(landscape(name, data, s), s, n) for s in seeds] for n in RANDOM_CASES}}
    for peer, settings in PEERS.items():
        runs[peer] = {}
        for each in settings:
            jobs = [{"name": name, "data": str(data), "seed": seed, "marks": MARKS, **each} for seed in seeds]
            runs[peer][" ".join(f"{key}={value}" for key, value in each.items())] = run_optuna(
                "tune", jobs, reuse=reuse
            )
    return {
        (rival, mark): max(
            ((label.replace(f"={ALL}", "=all"), [run[place] for run in found]) for label, found in by_setting.items()),
            key=lambda pair: fmean(pair[1]),
        )
        for rival, by_setting in runs.items()
        for place, mark in enumerate(MARKS)
    }


def needed(curve, score):
    """The evaluations from which the curve stays at or above the score, between its points on a log scale."""
    if curve[-1][1] < score:
        return None
    for (fewer, below), (more, above) in reversed(list(pairwise(curve))):
        if below < score:
            return math.exp(math.log(fewer) + math.log(more / fewer) * (score - below) / (above - below))
    return curve[0][0]


def measure(name, data, seeds, reuse):
    """The table's rows for one landscape, and its figures."""
    problems = [landscape(name, data, seed) for seed in seeds]
    scores = {("midpoint", 0): ("", [problem.held_out(midpoint(problem)) for problem in problems])}
    scores |= rivals(name, data, seeds, reuse)
    curve = []
    for budget in BUDGETS[name]:
        spent, held_out = zip(
            *(ours(problem, seed, budget) for problem, seed in zip(problems, seeds, strict=True)), strict=True
        )
        scores["coevolve", budget] = (f"defaults; spent {fmean(spent):.0f}", held_out)
        curve.append((fmean(spent), fmean(held_out)))
    rows = [[name, *key, *mean_and_spread(values), setting] for key, (setting, values) in scores.items()]
    figures = {f"{who}_{mark}" if mark else who: fmean(values) for (who, mark), (_, values) in scores.items()}
    figures["no_worse_than_tpe"] = all(
        figures[f"coevolve_{m}"] >= figures[f"{peer}_{m}"] for m in MARKS for peer in PEERS
    )
    for peer in PEERS if name == "retrieval" else ():
        evaluations = needed(curve, figures[f"{peer}_{MARKS[-1]}"])
        figures[f"saving_vs_{peer}"] = evaluations and MARKS[-1] / evaluations
    return rows, figures


def main():
    parser = arguments(__doc__, seeds=20)
    add_reuse_option(parser)
    options = parser.parse_args()
    found = {name: measure(name, options.data.resolve(), range(options.seeds), options.reuse) for name in NAMES}
    savings = {f"saving_vs_{peer}": found["retrieval"][1].pop(f"saving_vs_{peer}") for peer in PEERS}
    publish(
        ["landscape", "search", "evaluations", "held out", "spread", "setting"],
        [row for rows, _ in found.values() for row in rows],
        {**savings, "seeds": options.seeds, "optuna": optuna_version(), **{name: found[name][1] for name in NAMES}},
    )


if __name__ == "__main__":
    main()

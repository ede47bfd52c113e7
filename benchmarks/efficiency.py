"""What coevolve reaches with a number of evaluations, beside Optuna's TPE and CMA-ES, and random search.

On the landscapes, an evaluation is one configuration on one case, and the score is on held-out cases. A plain objective
has no cases, and its figure is the loss of the best configuration. All searches start at the midpoint.

coevolve runs with its defaults and a trial budget, and every trial that it makes is counted, those of the start and of
the champion on all the training cases and the reruns of a verdict included. Each peer is tried with several settings,
and its best counts.
"""

import math
import tempfile
from itertools import pairwise
from random import Random
from statistics import fmean

from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.landscapes import NAMES, landscape, midpoint, plain
from benchmarks.landscapes.peer import add_reuse_option, optuna_version, run_optuna
from coevolve import EvolutionEngine, TuneTask

MARKS = (2000, 10_000)
BUDGETS = {"retrieval": (1000, 1400, 2000, 3300, 10_000), "noisy": MARKS, "categorical": MARKS, "xquad": MARKS}
ALL = 1000
PEERS = {
    "tpe": [{"cases": 50}, {"cases": 100}, {"cases": ALL}, {"cases": 100, "multivariate": False}],
    "pruned_tpe": [
        {"cases": ALL, "threshold": 0.1},
        {"cases": ALL, "threshold": 0.2},
        {"cases": 100, "threshold": 0.1},
    ],
    "cma_es": [{"cases": 20, "population": 12}, {"cases": 50, "population": 8}, {"cases": 100, "population": 8}],
}
PLAIN_MARKS = (30, 100, 300)
PLAIN_PEERS = {"tpe": [{}, {"multivariate": False}], "cma_es": [{"population": 6}, {"population": 10}]}
RANDOM_CASES = (50, 100, ALL)


def ours(problem, seed, budget):
    """The trials spent, and the champion's held-out score."""
    result = tuned(
        problem,
        seed,
        budget,
        pipeline=lambda config, case: problem.score(config["all"], case["number"]),
        cases=[{"number": number} for number in range(problem.cases)],
        holdout=0,
    )
    return result.usage.trials, problem.held_out(result.best_config["all"])


def tuned(problem, seed, budget, **keys):
    start = midpoint(problem)
    parameters = {name: {**each, "default": start[name]} for name, each in problem.parameters.items()}
    task = TuneTask(components={"all": {"parameters": parameters}}, budget={"trials": budget}, processes=False, **keys)
    with tempfile.TemporaryDirectory() as folder:
        return EvolutionEngine(seed=seed).run(task, out=folder)


def drawn(parameter, rng):
    if parameter["type"] == "choice":
        return rng.choice(parameter["choices"])
    return (rng.randint if parameter["type"] == "int" else rng.uniform)(parameter["min"], parameter["max"])


def at_random(problem, seed, cases):
    """The held-out score of the best of uniform draws, at each mark."""
    rng = Random(seed)
    panel, tried = rng.sample(range(problem.cases), min(cases, problem.cases)), []
    for _ in range(MARKS[-1] // len(panel)):
        values = {name: drawn(each, rng) for name, each in problem.parameters.items()}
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
    scores = {("midpoint", 0): ("", [(p := landscape(name, data, seed)).held_out(midpoint(p)) for seed in seeds])}
    scores |= rivals(name, data, seeds, reuse)
    curve = []
    for budget in BUDGETS[name]:
        problems = [landscape(name, data, seed) for seed in seeds]
        spent, held_out = zip(
            *(ours(problem, seed, budget) for problem, seed in zip(problems, seeds, strict=True)), strict=True
        )
        built = f"; {fmean(problem.indexes for problem in problems):.0f} indexes" if name == "xquad" else ""
        scores["coevolve", budget] = (f"defaults; spent {fmean(spent):.0f}{built}", held_out)
        curve.append((fmean(spent), fmean(held_out)))
    rows = [[name, *key, *mean_and_spread(values), setting] for key, (setting, values) in scores.items()]
    figures = {f"{who}_{mark}" if mark else who: fmean(values) for (who, mark), (_, values) in scores.items()}
    figures["no_worse_than_tpe"] = all(
        figures[f"coevolve_{m}"] >= figures[f"{peer}_{m}"] for m in MARKS for peer in ("tpe", "pruned_tpe")
    )
    for peer in PEERS if name == "retrieval" else ():
        evaluations = needed(curve, figures[f"{peer}_{MARKS[-1]}"])
        figures[f"saving_vs_{peer}"] = evaluations and MARKS[-1] / evaluations
    return rows, figures


def least_loss(name, seed, budget):
    problem = plain.objective(name, seed)
    result = tuned(
        problem, seed, budget, pipeline=lambda config: {"loss": problem.loss(config["all"])}, objectives={"loss": "min"}
    )
    return problem.loss(result.best_config["all"])


def measure_plain(name, seeds, reuse):
    """The table's rows for one plain objective, and its figures."""
    losses = {}
    for peer, settings in PLAIN_PEERS.items():
        jobs = [[{"name": name, "seed": seed, "marks": PLAIN_MARKS, **each} for seed in seeds] for each in settings]
        runs = [run_optuna("minimise", each, reuse=reuse) for each in jobs]
        for place, mark in enumerate(PLAIN_MARKS):
            losses[peer, mark] = min(([run[place] for run in found] for found in runs), key=fmean)
    losses |= {("coevolve", mark): [least_loss(name, seed, mark) for seed in seeds] for mark in PLAIN_MARKS}
    figures = {f"{who}_{mark}": fmean(values) for (who, mark), values in losses.items()}
    figures["no_worse_than_tpe"] = all(figures[f"coevolve_{m}"] <= figures[f"tpe_{m}"] for m in PLAIN_MARKS)
    return [[name, *key, *mean_and_spread(values), "a loss"] for key, values in losses.items()], figures


def main():
    parser = arguments(__doc__, seeds=10)
    parser.add_argument("--only", nargs="+", choices=[*NAMES, *plain.NAMES], default=[*NAMES, *plain.NAMES])
    add_reuse_option(parser)
    options = parser.parse_args()
    data, seeds, reuse = options.data.resolve(), range(options.seeds), options.reuse
    found = {
        name: measure(name, data, seeds, reuse) if name in NAMES else measure_plain(name, seeds, reuse)
        for name in options.only
    }
    figures = {name: each for name, (_, each) in found.items()}
    savings = {key: figures.get("retrieval", {}).pop(key, None) for key in (f"saving_vs_{peer}" for peer in PEERS)}
    publish(
        ["landscape", "search", "evaluations", "held out", "spread", "setting"],
        [row for rows, _ in found.values() for row in rows],
        {**savings, "seeds": options.seeds, "optuna": optuna_version(), **figures},
    )


if __name__ == "__main__":
    main()

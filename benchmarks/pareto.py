"""Hypervolume on ZDT1 to ZDT3, beside Optuna's NSGA-II at equal evaluations.

Both are measured on all that they return: coevolve on its Pareto front, and Optuna on every trial. Optuna is tried with
several settings, and its best on each problem counts. coevolve has its defaults, and starts at the midpoint.
"""

import tempfile
from statistics import fmean

import moocore

from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.landscapes.peer import add_reuse_option, optuna_version, run_optuna
from benchmarks.landscapes.zdt import VARIABLES, zdt
from coevolve import EvolutionEngine, TuneTask

# So few evaluations leave a search short of the true front, so the corner lies beyond what a random point scores.
REFERENCE = (1.1, 6.0)
SETTINGS = [(50, "UniformCrossover"), (10, "UniformCrossover"), (20, "SBXCrossover"), (20, "BLXAlphaCrossover")]


def ours(number, seed, evaluations):
    def objectives(config, case):
        return dict(zip(("f1", "f2"), zdt(number, [config["x"][name] for name in VARIABLES]), strict=True))

    task = TuneTask(
        pipeline=objectives,
        cases=[{"problem": number}],
        components={"x": {"parameters": {name: {"type": "float", "min": 0, "max": 1} for name in VARIABLES}}},
        objectives={"f1": "min", "f2": "min"},
        budget={"trials": evaluations},
        processes=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = EvolutionEngine(seed=seed, max_generations=evaluations, patience=None).run(task, out=folder)
    return [list(each.fitness_scores.values()) for each in result.pareto_frontier]


def volumes(fronts):
    return [float(moocore.hypervolume(points, ref=REFERENCE)) for points in fronts]


def main():
    parser = arguments(__doc__, data=False, seeds=5)
    parser.add_argument("--evaluations", type=int, default=1000)
    add_reuse_option(parser)
    options = parser.parse_args()
    seeds, rows, figures = range(options.seeds), [], {}
    for number in (1, 2, 3):
        theirs = {}
        for population, crossover in SETTINGS:
            job = {
                "number": number,
                "evaluations": options.evaluations,
                "population": population,
                "crossover": crossover,
            }
            fronts = run_optuna("front", [{**job, "seed": seed} for seed in seeds], reuse=options.reuse)
            theirs[f"{crossover}, population {population}"] = volumes(fronts)
        setting = max(theirs, key=lambda label: fmean(theirs[label]))
        own = volumes(ours(number, seed, options.evaluations) for seed in seeds)
        rows.append([f"ZDT{number}", *mean_and_spread(own), *mean_and_spread(theirs[setting]), setting])
        figures[f"zdt{number}"] = {"coevolve": fmean(own), "optuna": fmean(theirs[setting])}
    ratio = min(each["coevolve"] / each["optuna"] for each in figures.values())
    publish(
        ["problem", "coevolve", "spread", "Optuna", "spread", "Optuna's best setting"],
        rows,
        {"hypervolume_ratio": ratio, **figures, "evaluations": options.evaluations, "optuna": optuna_version()},
    )


if __name__ == "__main__":
    main()

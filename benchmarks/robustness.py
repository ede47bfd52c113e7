"""Does a packing rule that met evolving instances hold up better on kinds of instance that no search saw?

The task is examples/bin_packing with built-in operators, and each arm has the same budget of trials, the evaluators'
included. A score is the fewest bins that the total size needs, over the bins used.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.harness import arguments, mean_and_spread, publish, quiet
from coevolve import EvolutionEngine, ProgramTask
from coevolve.core.execution import Call, Execution
from coevolve.sandbox.pool import execute_here

TASK = Path(__file__).resolve().parent.parent / "examples" / "bin_packing"
FROZEN = {"evaluator": {"operators": []}}
ARMS = {"coevolved": {}, "fixed": {"tracks": FROZEN}, "fresh": {"tracks": FROZEN, "fresh_cases": True}}
ITEMS, INSTANCES = 120, 20
FAMILIES = {
    "uniform": lambda rng: rng.randint(1, 100),
    "small": lambda rng: rng.randint(2, 25),
    "large": lambda rng: rng.randint(20, 80),
    "weibull": lambda rng: max(1, min(100, round(rng.weibullvariate(45, 3)))),
    "two_sizes": lambda rng: rng.choice((rng.randint(8, 18), rng.randint(55, 70))),
    "few_sizes": lambda rng: rng.choice((14, 23, 37, 48, 62)),
}


def scores(source: str) -> dict[str, float]:
    """The mean on each family. An instance that the program fails counts 0."""
    found = {}
    for name, size in FAMILIES.items():
        rng = Random(name)
        instances = [[size(rng) for _ in range(ITEMS)] for _ in range(INSTANCES)]
        outcomes = execute_here(Execution(source, [Call("pack", (items,)) for items in instances])).outcomes
        found[name] = fmean(
            -(-sum(items) // 100) / len(set(outcome.value)) if outcome.ok else 0.0
            for items, outcome in zip(instances, outcomes, strict=True)
        )
    return found


def search(job: tuple[str, int], trials: int) -> dict[str, float]:
    arm, seed = job
    files = {name: TASK / f"{name}.py" for name in ("program", "anchor", "evaluator")}
    task = ProgramTask(function="pack", goal="score", max_cases=8, budget={"trials": trials}, **files, **ARMS[arm])
    with tempfile.TemporaryDirectory() as out:
        result = EvolutionEngine(seed=seed, max_generations=trials, patience=None, concurrency=2).run(task, out=out)
    found = scores(result.best_config.config["text"])
    print(f"{arm} seed {seed}: {result.generations_run} generations, worst {min(found.values()):.3f}", file=sys.stderr)
    return found


def main() -> None:
    parser = arguments(__doc__, data=False, seeds=10)
    parser.add_argument("--trials", type=int, default=6000, help="the budget of each search")
    parser.add_argument("--jobs", type=int, default=2, help="searches at once")
    options = parser.parse_args()
    runs = {"start": [scores((TASK / "program.py").read_text())]}
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), quiet) as pool:
        for arm in ARMS:
            runs[arm] = list(pool.map(partial(search, trials=options.trials), [(arm, s) for s in range(options.seeds)]))
    rows, figures = [], {}
    for arm, found in runs.items():
        mean, worst = (mean_and_spread(summary(each.values()) for each in found) for summary in (fmean, min))
        rows.append([arm, *mean, *worst, *(fmean(each[name] for each in found) for name in FAMILIES)])
        figures |= {f"mean_{arm}": mean[0], f"worst_{arm}": worst[0], f"worst_{arm}_spread": worst[1]}
    publish(["evaluator", "mean", "spread", "worst", "spread", *FAMILIES], rows, figures)


if __name__ == "__main__":
    main()

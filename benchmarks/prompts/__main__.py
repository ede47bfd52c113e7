"""The test score of a two-prompt system after so many metric calls, beside GEPA. Simulated: see `worlds`.

coevolve runs with its defaults and `budget.trials`, and its verdict's calls count. GEPA gets several settings, and the
best of them for each number of cases and budget; its last iteration may overrun the budget. The settings did best, on
other seeds, among 17 that vary the validation set, the choice of parents and modules, the minibatch and merging.
"""

import hashlib
import json
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean

from benchmarks.harness import CACHE, arguments, mean_and_spread, peer_python, publish
from benchmarks.prompts.worlds import KINDS, MODULES, START, World
from coevolve import EvolutionEngine, TuneTask

HERE = Path(__file__).resolve().parent
BUDGETS, CASE_COUNTS = (150, 500, 1500, 5000), (100, 300)
# So that the length of a prompt is limited by the world's penalty alone, as it is for GEPA.
MAX_CHARS = 100_000
PARETO = {"module_selector": "all"}
GREEDY = PARETO | {"candidate_selection_strategy": "current_best"}
# A validation set of None is half of the cases.
SETTINGS = {
    "defaults, with merging": {"validation": None, "use_merge": True},
    "Pareto, 10 to validate, 8 shown": PARETO | {"validation": 10, "reflection_minibatch_size": 8},
    "Pareto, 10 to validate, 15 shown": PARETO | {"validation": 10, "reflection_minibatch_size": 15},
    "Pareto, 25 to validate, 25 shown": PARETO | {"validation": 25, "reflection_minibatch_size": 25},
    "greedy, 10 to validate, 15 shown": GREEDY | {"validation": 10, "reflection_minibatch_size": 15},
    "greedy, 50 to validate, 25 shown": GREEDY | {"validation": 50, "reflection_minibatch_size": 25},
}


def with_coevolve(world: World, cases: int, budget: int, **search) -> dict:
    def prompts(config):
        return {module: config[module]["prompt"] for module in MODULES}

    async def pipeline(config, case):
        result = world.answer(prompts(config), case)
        trace = [{"prompt": module, **call} for module, call in result["calls"].items()]
        return {"score": result["score"], "feedback": result["feedback"], "trace": trace}

    async def rewriter(request):
        return world.rewrite(request)

    parameters = {module: {"type": "prompt", "default": START[module], "max_chars": MAX_CHARS} for module in MODULES}
    task = TuneTask(
        pipeline=pipeline,
        cases=world.cases(cases),
        components={module: {"parameters": {"prompt": parameters[module]}} for module in MODULES},
        models={"prompt": rewriter},
        budget={"trials": budget},
    )
    with tempfile.TemporaryDirectory() as folder:
        result = EvolutionEngine(seed=world.seed, **search).run(task, out=folder)
        assert world.metric_calls <= budget
        return {
            "score": world.test_score(prompts(result.best_config)),
            "rewrites": world.rewrites,
            "improved": result.verdict == "improved",
        }


def gepa_python() -> Path:
    return peer_python("gepa", "gepa==0.1.4", "openai")


def with_gepa(runs: list[dict], *, cached: bool) -> list[list[dict]]:
    asked = json.dumps(runs)
    sources = "".join((HERE / name).read_text() for name in ("worlds.py", "with_gepa.py"))
    kept = CACHE / f"prompts-gepa-{hashlib.sha256((asked + sources).encode()).hexdigest()[:16]}.json"
    if not (cached and kept.exists()):
        command = [gepa_python(), "-m", "benchmarks.prompts.with_gepa"]
        done = subprocess.run(command, input=asked, stdout=subprocess.PIPE, text=True, check=True, cwd=HERE.parents[1])
        kept.write_text(done.stdout)
    return json.loads(kept.read_text())


def mean(results, key="score"):
    return fmean(each[key] for each in results)


def main():
    parser = arguments(__doc__, data=False, seeds=10)
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS)
    parser.add_argument("--cached", action="store_true", help="reuse GEPA's results from an earlier invocation")
    given = parser.parse_args()
    worlds = list(product(KINDS, range(given.seeds)))
    rows, figures = [], {}
    for cases in CASE_COUNTS:
        common = [{"kind": kind, "seed": seed, "cases": cases, "budgets": given.budgets} for kind, seed in worlds]
        theirs = {
            name: with_gepa([run | {"setting": setting} for run in common], cached=given.cached)
            for name, setting in SETTINGS.items()
        }
        for column, budget in enumerate(given.budgets):
            peers = {name: [each[column] for each in results] for name, results in theirs.items()}
            best = max(peers, key=lambda name: mean(peers[name]))
            ours = [with_coevolve(World(kind, seed), cases, budget) for kind, seed in worlds]
            cell = {"gepa_setting": best, "improved": mean(ours, "improved")}
            for tool, results in {
                "coevolve": ours,
                "gepa": peers[best],
                "gepa_defaults": next(iter(peers.values())),
            }.items():
                by_kind = {kind: mean(results[at * given.seeds :][: given.seeds]) for at, kind in enumerate(KINDS)}
                score, spread = mean_and_spread(mean(results[seed :: given.seeds]) for seed in range(given.seeds))
                cell[tool] = {"score": score, "spread": spread, "rewrites": mean(results, "rewrites"), **by_kind}
                rows.append([cases, budget, f"gepa: {best}" if tool == "gepa" else tool, *cell[tool].values()])
            figures[f"{cases} cases, {budget} calls"] = cell
    publish(["cases", "metric calls", "tool", "score", "spread", "rewrites", *KINDS], rows, figures)


if __name__ == "__main__":
    main()

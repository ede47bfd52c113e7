"""The test score of a two-prompt system after so many metric calls, beside GEPA. Simulated: see `worlds`.

coevolve runs with its defaults and `budget.trials`, and its verdict's calls count. GEPA gets several settings, and the
best of them for each number of cases and budget; its last iteration may overrun the budget. The settings are the best
of a grid over the validation set's size, the choice of parents and modules, and the minibatch's size, on other seeds.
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
GREEDY = {"candidate_selection_strategy": "current_best", "module_selector": "all"}
# A validation set of None is half of the cases.
SETTINGS = {
    "defaults, with merging": {"validation": None, "use_merge": True},
    "greedy, 10 to validate": GREEDY | {"validation": 10, "reflection_minibatch_size": 3},
    "greedy, 25 to validate": GREEDY | {"validation": 25, "reflection_minibatch_size": 8},
    "greedy, half to validate": GREEDY | {"validation": None, "reflection_minibatch_size": 8},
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


def with_gepa(runs: list[dict], *, cached: bool) -> list[list[dict]]:
    asked = json.dumps(runs)
    sources = "".join((HERE / name).read_text() for name in ("worlds.py", "with_gepa.py"))
    kept = CACHE / f"prompts-gepa-{hashlib.sha256((asked + sources).encode()).hexdigest()[:16]}.json"
    if not (cached and kept.exists()):
        command = [peer_python("gepa", "gepa==0.1.4", "openai"), "-m", "benchmarks.prompts.with_gepa"]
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

"""How many real wrong solutions of HumanEval do 16 evolved inputs catch, beside inputs from Hypothesis?

The search has a problem's reference, contract and base cases, and never sees the solutions or the extra cases. The
solutions counted pass the original tests yet fail an extra case. A time-out does not count as a catch.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks import humaneval
from benchmarks.fuzzing import from_hypothesis
from benchmarks.harness import arguments, mean_and_spread, publish, quiet
from benchmarks.humaneval import Example, Problem, Solution
from coevolve import EvolutionEngine
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import execute_here

INPUTS, MANY = 16, 1000


def evolved(problem: Problem, seed: int, generations: int) -> list[Example]:
    """The cases of the best evaluator, in a run whose one program is the reference."""
    keys = {"tracks": "{program: {operators: []}}", "max_cases": str(INPUTS)}
    with tempfile.TemporaryDirectory() as folder:
        task = humaneval.write_task(Path(folder, "task"), problem, keys=keys)
        engine = EvolutionEngine(seed=seed, max_generations=generations, concurrency=2)
        source = engine.run(task, out=Path(folder, "run")).best("evaluator").config["text"]
    [drawn] = execute_here(Execution(source, [Call("cases", rng=0)])).outcomes
    return humaneval.answered(problem, drawn.value[:INPUTS], Limits())


def caught(problem: Problem, solution: Solution, cases: list[Example]) -> bool:
    calls = [Call(problem.function, case.args) for case in cases]
    outcomes = execute_here(Execution(solution.source, calls, Limits(seconds=0.3), stop_at_kill=len(cases) > INPUTS))
    return any(
        outcome.status == "raised" or (outcome.ok and not humaneval.agrees(outcome.value, expected, problem.tolerance))
        for (_, expected), outcome in zip(cases, outcomes.outcomes, strict=True)
    )


def measure(job: tuple[Problem, list[Solution], int], generations: int, peer: bool) -> dict[str, list[bool]]:
    problem, solutions, seed = job
    suites = {"coevolve": evolved(problem, seed, generations)}
    if peer:
        many = humaneval.answered(problem, from_hypothesis([each.args for each in problem.base], MANY, seed))
        suites[f"hypothesis_{INPUTS}"] = Random(seed).sample(many, min(INPUTS, len(many)))
        suites[f"hypothesis_{MANY}"] = many
    found = {name: [caught(problem, each, cases) for each in solutions] for name, cases in suites.items()}
    print(f"{problem.id} seed {seed}: {sum(found['coevolve'])} of {len(solutions)}", file=sys.stderr)
    return found


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--generations", type=int, default=6)
    parser.add_argument("--half", choices=["development", "held_out"], help="only every second problem")
    parser.add_argument("--no-peer", action="store_true", help="leave Hypothesis out")
    parser.add_argument("--jobs", type=int, default=2, help="problems at once")
    options = parser.parse_args()
    everything = humaneval.wrong_solutions(options.data)
    halves = {"development": everything[::2], "held_out": everything[1::2]}
    problems = halves.get(options.half, everything)
    jobs = [(problem, solutions, seed) for seed in range(options.seeds) for problem, solutions in problems]
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), quiet) as pool:
        results = list(pool.map(partial(measure, generations=options.generations, peer=not options.no_peer), jobs))
    seeds = [results[at : at + len(problems)] for at in range(0, len(results), len(problems))]
    rows, figures = [], {"problems": len(problems), "solutions": sum(len(solutions) for _, solutions in problems)}
    parts = {"": slice(None)} | ({} if options.half or len(problems) < 2 else {"held_out_": slice(1, None, 2)})
    for part, chosen in parts.items():
        for name in results[0]:
            by_problem = mean_and_spread(fmean(fmean(each[name]) for each in seed[chosen]) for seed in seeds)
            by_solution = mean_and_spread(fmean(hit for each in seed[chosen] for hit in each[name]) for seed in seeds)
            rows.append([part.rstrip("_") or "all", name, *by_problem, *by_solution])
            prefix = part + ("" if name == "coevolve" else f"{name}_")
            figures |= {f"{prefix}caught_per_problem": by_problem[0], f"{prefix}caught_per_solution": by_solution[0]}
    publish(["problems", "inputs", "per problem", "spread", "per solution", "spread"], rows, figures)


if __name__ == "__main__":
    main()

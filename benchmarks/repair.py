"""Repair real wrong solutions of HumanEval with built-in operators, with and without evolving tests.

Each search starts from the problem's base cases and one failing case, and is stopped when it and its sandbox have used
their CPU time. Its champion is right if it passes every extra case and a fuzz that the search never saw.
The arm `with_fuzz` has fixed tests too, but gets 1,000 more inputs, fuzzed from those cases, with no time charged for
making them. The product's limit on a seed evaluator's cases is raised to let them in.
"""

import asyncio
import difflib
import os
import sys
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

from benchmarks import humaneval
from benchmarks.fuzzing import fuzzed
from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.humaneval import Example, Problem, Solution
from coevolve import EvolutionEngine
from coevolve.core.execution import Call, Execution, Limits
from coevolve.programs.function import evaluator_gate
from coevolve.sandbox.pool import execute_here
from coevolve.sandbox.process_tree import ProcessTree

FUZZ = 1000
FIXED = {"tracks": "{evaluator: {operators: []}}"}
ARMS = {"with_adversary": {}, "without": FIXED, "with_fuzz": FIXED}


class Result(NamedTuple):
    seed: int
    half: str
    arm: str
    right: bool
    seconds: float


def judging_cases(problem: Problem) -> list[Example]:
    """The base and extra cases, and those of the fuzzed inputs that are valid and cheap for the reference."""
    known = [*problem.base, *problem.extra]
    inputs = islice(fuzzed([each.args for each in known], Random(problem.id)), FUZZ)
    return [*known, *humaneval.answered(problem, inputs)]


def first_fault(source: str, problem: Problem, cases: list[Example]) -> str | None:
    calls = [Call(problem.function, case.args) for case in cases]
    outcomes = execute_here(Execution(source, calls, Limits(seconds=3), stop_at_kill=True)).outcomes
    for case, outcome in zip(cases, outcomes, strict=True):
        if not outcome.ok or not humaneval.agrees(outcome.value, case.expected, problem.tolerance):
            return f"{case.args!r:.200} gives {outcome.message or outcome.value!r:.80}, not {case.expected!r:.80}"
    return None


async def search(engine: EvolutionEngine, task: Path, out: Path, seconds: float) -> float:
    """Run until it ends by itself or its time is up, and give the CPU time that it used."""
    census = ProcessTree(os.getpid())

    def used() -> float:
        return sum(member.seconds for member in census.family())

    start, running = used(), asyncio.create_task(engine.evolve(task, out=out))
    while not running.done() and used() - start < seconds:
        await asyncio.wait([running], timeout=0.1)
    spent = used() - start
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
    return spent


def repaired(problem: Problem, solution: Solution, arm: str, seed: int, seconds: float) -> tuple[str, float]:
    """The champion of the last generation that was finished in time."""
    failing = problem.extra[solution.first_failing or 0]
    inputs = [example.args for example in (*problem.base, failing)]
    if arm == "with_fuzz":
        more = islice(fuzzed(inputs, Random(f"{problem.id} fixed {seed}")), FUZZ)
        inputs = [*inputs, *(example.args for example in humaneval.answered(problem, more))]
    with tempfile.TemporaryDirectory() as folder:
        task, out = Path(folder, "task"), Path(folder, "run")
        humaneval.write_task(task, problem, program=solution.source, inputs=inputs, keys=ARMS[arm])
        engine = EvolutionEngine(seed=seed, max_generations=10_000, concurrency=2)
        spent = asyncio.run(search(engine, task, out, seconds))
        EvolutionEngine(seed=seed, max_generations=0).run(task, out=out)
        best = out / "best" / "program.py"
        return best.read_text(encoding="utf-8") if best.exists() else solution.source, spent


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--seconds", type=float, default=10.0, help="CPU time for each search")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--half", choices=["development", "held_out"], help="only every second problem")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--problems", nargs="+", type=int, help="only the problems with these numbers")
    parser.add_argument("--show", action="store_true", help="print each repair as a diff")
    options = parser.parse_args()
    evaluator_gate.MOST_SEED_CASES = 2 * FUZZ
    results = []
    for at, (problem, solutions) in enumerate(humaneval.wrong_solutions(options.data)):
        half = "held_out" if at % 2 else "development"
        if options.half not in (None, half) or problem.number not in (options.problems or [problem.number]):
            continue
        cases = judging_cases(problem)
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            solution = Random(f"{problem.id} {seed}").choice(solutions)
            for arm in options.arms:
                source, seconds = repaired(problem, solution, arm, seed, options.seconds)
                fault = first_fault(source, problem, cases)
                results.append(Result(seed, half, arm, fault is None, seconds))
                print(f"{problem.id} seed {seed} {arm}, {seconds:.1f} s: {fault or 'right'}", file=sys.stderr)
                if options.show:
                    changes = difflib.unified_diff(solution.source.splitlines(), source.splitlines(), n=0)
                    print(*(line for line in list(changes)[2:] if line[0] != "@"), sep="\n", file=sys.stderr)
    report(results)


def report(results: list[Result]) -> None:
    rows, figures = [], {}
    for half in ("all", *dict.fromkeys(result.half for result in results)):
        for arm in dict.fromkeys(result.arm for result in results):
            own = [result for result in results if result.arm == arm and half in ("all", result.half)]
            seeds = sorted({result.seed for result in own})
            mean, spread = mean_and_spread(fmean(r.right for r in own if r.seed == seed) for seed in seeds)
            rows.append((half, arm, len(own) // len(seeds), mean, spread, fmean(result.seconds for result in own)))
            name = f"right_{arm}" if half == "all" else f"right_{arm}_{half}"
            figures |= {name: round(mean, 3), f"{name}_spread": round(spread, 3)}
    publish(["problems", "search", "count", "right", "spread", "CPU s"], rows, {"problems": rows[0][2], **figures})


if __name__ == "__main__":
    main()

"""With no anchor, pick one of HumanEval's real solutions by its real, mostly wrong, generated tests.

Each solution meets each assert in the sandbox. `agreement` is the ranking of a program task that has no anchor, given
those results. A pick is right if it passes the original tests and the extra cases. Ties are averaged.
"""

import ast
from statistics import fmean

import numpy as np

from benchmarks import humaneval
from benchmarks.harness import arguments, interval, publish, records
from coevolve.core.execution import Call, Execution, Limits
from coevolve.programs.function.agreement import agreement
from coevolve.sandbox.pool import execute_here

LIMITS = Limits(seconds=0.1, memory_mb=256, load_seconds=0.5)
DRIVER = """
def _meet(subject, test):
    _subject = eval(subject)
    try:
        passed = bool(eval(test, {**globals(), "_subject": _subject}))
    except Exception:
        passed = False
    return passed, repr(_subject)[:200]
"""


def call_of(test: str) -> Call:
    """The left side of a comparison is what the solution returned."""
    condition = ast.parse(test).body[0].test
    if not isinstance(condition, ast.Compare):
        return Call("_meet", (ast.unparse(condition), "_subject"))
    subject, condition.left = condition.left, ast.Name("_subject")
    return Call("_meet", (ast.unparse(subject), ast.unparse(condition)))


def picks(solutions: list[humaneval.Solution], tests: list[str]) -> dict[str, float]:
    calls = [call_of(test) for test in tests]
    rows = [
        execute_here(Execution(each.source, calls, LIMITS, driver=DRIVER, stop_at_kill=True)).outcomes
        for each in solutions
    ]
    passes = [[outcome.ok and outcome.value[0] for outcome in row] for row in rows]
    outputs = [[outcome.value[1] if outcome.ok else None for outcome in row] for row in rows]
    right = [each.original_tests == each.extra_cases == "pass" for each in solutions]
    rankings = {
        "random": [0] * len(solutions),
        "most_tests_passed": [sum(row) for row in passes],
        "agreement": agreement(passes, outputs),
        "best_possible": right,
    }
    return {
        name: fmean(good for good, mark in zip(right, marks, strict=True) if mark == max(marks))
        for name, marks in rankings.items()
    }


def main() -> None:
    data = arguments(__doc__).parse_args().data
    tests: dict[str, list[str]] = {}
    for row in records(data, "humaneval", "generated_tests"):
        tests.setdefault(row["problem"], []).append(row["test"])
    found = [picks(solutions, tests.get(name, [])) for name, solutions in humaneval.solutions(data).items()]
    shares = {name: np.array([each[name] for each in found]) for name in found[0]}
    figures = {name: float(values.mean()) for name, values in shares.items()}
    gain = interval(shares["agreement"] - shares["most_tests_passed"])
    rows = [[name, figures[name], *interval(values)] for name, values in shares.items()]
    publish(["pick", "right", "95% low", "95% high"], rows, {**figures, "gain_interval": gain, "problems": len(found)})


if __name__ == "__main__":
    main()

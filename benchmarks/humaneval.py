"""HumanEval's problems and real wrong solutions, and the program task that each problem becomes.

A solution's `source` is model-written: run it in the sandbox only.
"""

import ast
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import records
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import execute_here

TOLERANCE = 1e-6  # What HumanEval+ allows floats where a problem names no tolerance.
CHEAP = Limits(seconds=0.2, steps=20_000, memory_mb=256)
ASK = "def ask(*args):\n    return [reference(*args)] if valid(*_deepcopy(args)) else []"


class Example(NamedTuple):
    args: tuple[Any, ...]
    expected: Any


@dataclass(frozen=True)
class Problem:
    """`reference` is a whole module. `contract` asserts what a valid input is, in terms of the function's arguments."""

    id: str
    function: str
    prompt: str
    reference: str
    contract: str
    tolerance: float
    base: tuple[Example, ...]
    extra: tuple[Example, ...]

    @property
    def number(self) -> int:
        return int(self.id.rpartition("/")[2])


@dataclass(frozen=True)
class Solution:
    """`source` is a whole module. `first_failing` indexes the problem's extra cases."""

    problem: str
    model: str
    source: str
    original_tests: str
    extra_cases: str | None
    first_failing: int | None
    times_sampled: int


def problems(data: Path) -> dict[str, Problem]:
    """Every problem, by id."""
    return {
        row["id"]: Problem(
            id=row["id"],
            function=row["entry_point"],
            prompt=row["prompt"],
            reference=row["evalplus_reference"],
            contract=row["contract"],
            tolerance=row["atol"] or TOLERANCE,
            base=_examples(row["base_cases"]),
            extra=_examples(row["extra_cases"]),
        )
        for row in records(data, "humaneval", "problems")
    }


def solutions(data: Path) -> dict[str, list[Solution]]:
    """Every solution, by problem id, in the file's order."""
    prompts = {row["id"]: row["prompt"] for row in records(data, "humaneval", "problems")}
    found: dict[str, list[Solution]] = {}
    for row in records(data, "humaneval", "solutions"):
        if row["problem"] in prompts:
            source = prompts[row["problem"]] + ("" if row["form"] == "body" else "\n") + row["code"]
            verdicts = row["original_tests"], row["extra_cases"], row["first_failing_case"]
            solution = Solution(row["problem"], row["model"], source, *verdicts, row["times_sampled"])
            found.setdefault(row["problem"], []).append(solution)
    return found


def wrong_solutions(data: Path) -> list[tuple[Problem, list[Solution]]]:
    """The solutions that pass the original tests yet fail an extra case, time-outs aside, under their problems.

    A problem without base cases is left out: it has many right answers, so no input and output can judge it.
    """
    known = problems(data)
    wrong = {
        key: [s for s in group if s.original_tests == "pass" and s.extra_cases == "fail"]
        for key, group in solutions(data).items()
    }
    return [(problem, wrong[key]) for key, problem in known.items() if wrong.get(key) and problem.base]


def anchor_source(problem: Problem) -> str:
    """An anchor. `valid` admits what the contract allows and the reference answers without raising, as HumanEval+
    does: some contracts are loose. `same` is there where floats are returned."""
    definition = [
        node
        for node in ast.parse(problem.reference).body
        if isinstance(node, ast.FunctionDef) and node.name == problem.function
    ][-1]
    names = ", ".join(argument.arg for argument in definition.args.args)
    contract = textwrap.indent(ast.unparse(ast.parse(textwrap.dedent(problem.contract))) or "pass", "    ")
    source = _ANCHOR.format(reference=problem.reference.rstrip(), contract=contract, function=problem.function, a=names)
    if any(_holds_float(example.expected) for example in problem.base):
        source += _SAME.format(tolerance=problem.tolerance)
    return source


def evaluator_source(inputs: Iterable[Sequence[Any]]) -> str:
    """An evaluator that yields these argument lists."""
    return "def cases(rng):\n" + "".join(f"    yield {tuple(args)!r}\n" for args in inputs)


def write_task(
    folder: Path,
    problem: Problem,
    *,
    program: str | None = None,
    inputs: Iterable[Sequence[Any]] | None = None,
    keys: Mapping[str, str] | None = None,
) -> Path:
    """Write a task folder. The program defaults to the reference, and the seed evaluator's inputs to the base cases.

    `keys` are further keys of the task file, each with its value as YAML.
    """
    folder.mkdir(parents=True, exist_ok=True)
    seeds = [example.args for example in problem.base] if inputs is None else inputs
    task = {
        "kind": "program",
        "description": f"Make {problem.function} do what its docstring says.",
        "function": problem.function,
        "program": "program.py",
        "anchor": "anchor.py",
        "evaluator": "evaluator.py",
        "goal": "correct",
        **(keys or {}),
    }
    files = {
        "program.py": problem.reference if program is None else program,
        "anchor.py": anchor_source(problem),
        "evaluator.py": evaluator_source(seeds),
        "coevolve.yaml": "".join(f"{key}: {value}\n" for key, value in task.items()),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def answered(problem: Problem, inputs: Iterable[Sequence[Any]], limits: Limits = CHEAP) -> list[Example]:
    """Those of the inputs that are valid and that the reference answers within the limits, each once."""
    distinct = list({repr(args): tuple(args) for args in inputs}.values())
    calls = [Call("ask", args) for args in distinct]
    outcomes = execute_here(Execution(anchor_source(problem), calls, limits, driver=ASK)).outcomes
    return [Example(args, each.value[0]) for args, each in zip(distinct, outcomes, strict=True) if each.value]


def agrees(output: Any, expected: Any, tolerance: float = TOLERANCE) -> bool:
    """The data set's comparison, for judging outside the product: equal, with floats within the tolerance."""
    if isinstance(expected, float) and isinstance(output, int | float):
        return output == expected or abs(output - expected) <= tolerance * max(1.0, abs(expected))
    if isinstance(expected, list | tuple) and type(output) is type(expected):
        return len(output) == len(expected) and all(
            agrees(a, b, tolerance) for a, b in zip(output, expected, strict=True)
        )
    return bool(output == expected)


def _examples(rows: Iterable[Mapping[str, str]]) -> tuple[Example, ...]:
    return tuple(Example(tuple(ast.literal_eval(row["args"])), ast.literal_eval(row["expected"])) for row in rows)


def _holds_float(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, list | tuple) and any(map(_holds_float, value)))


_ANCHOR = """\
{reference}


from copy import deepcopy as _deepcopy


def _contract({a}):
{contract}


def valid({a}):
    try:
        _contract({a})
        {function}(*_deepcopy([{a}]))
    except Exception:
        return False
    return True


def reference({a}):
    return {function}({a})
"""

_SAME = """

def same(output, expected):
    if isinstance(expected, float) and isinstance(output, (int, float)):
        both_nan = output != output and expected != expected
        return both_nan or output == expected or abs(output - expected) <= {tolerance!r} * max(1.0, abs(expected))
    if isinstance(expected, (list, tuple)) and type(output) is type(expected):
        return len(output) == len(expected) and all(map(same, output, expected))
    return output == expected
"""

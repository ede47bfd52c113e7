from random import Random

import pytest

from coevolve import EvolutionEngine, InputError
from coevolve.api.starting import write_starter

MODULE = '''import sys
import json
from typing import Optional

from limits import SLACK

PAIRS = {}
PAIRS["gap"] = 1


def unrelated():
    return json.dumps(sys.argv)


# How near is near.
def near(a, b):
    return abs(a - b) <= PAIRS["gap"] + SLACK


def count_near(values: list[int], others, skip: Optional[int] = None, log=print) -> int:
    """Count the values that lie near one of the others.

    >>> count_near([1, 5], others=[2, 9])
    1
    """
    count = 0
    for value in values:
        found = False
        for other in others:
            if near(value, other):
                found = True
        if found and value != skip:
            count += 1
    return count


if __name__ == "__main__":
    print(unrelated())
'''


def start(tmp_path, source, function, **how):
    (tmp_path / "mine.py").write_text(source, **how)
    write_starter("program", tmp_path / "task", function=f"{tmp_path / 'mine.py'}:{function}")
    return {path.name: path.read_text() for path in (tmp_path / "task").iterdir()}


def test_a_function_saved_on_windows_becomes_a_task_that_runs(tmp_path):
    (tmp_path / "limits.py").write_text("SLACK = 0\n")
    files = start(tmp_path, MODULE, "count_near", encoding="utf-8-sig", newline="\r\n")
    assert "yield ([1, 5], [2, 9], None)" in files["evaluator.py"]
    assert 'PAIRS["gap"] = 1\n\n\n# How near is near.' in files["program.py"]
    assert "json" not in files["program.py"]
    assert files["limits.py"] == "SLACK = 0\n"
    result = EvolutionEngine(max_generations=0).run(tmp_path / "task", out=tmp_path / "run")
    assert result.best_config.fitness_scores == {"speedup": 1.0}


def test_the_inputs_of_an_exponential_function_stay_small(tmp_path):
    files = start(tmp_path, "def fib(n: int):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n", "fib")
    space = {}
    exec(files["evaluator.py"], space)
    assert 8 <= max(n for (n,) in space["cases"](Random(0))) <= 40


@pytest.mark.parametrize(
    "hint",
    ["dict[str, list[float]]", "'tuple[int, ...]'", "set[tuple[int, str]]", "Literal['a', 2]", "bytes | None", "bool"],
)
def test_the_anchor_admits_what_the_evaluator_draws_and_nothing_foreign(tmp_path, hint):
    files = start(tmp_path, f"from typing import Literal\ndef same(x: {hint}):\n    return x\n", "same")
    space = {}
    exec(files["evaluator.py"] + files["anchor.py"], space)
    assert all(space["valid"](*args) for args in space["cases"](Random(0)))
    assert not space["valid"]([1.5])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x):\n    return x\n", r"mine.py:1: nothing says what x can be"),
        ("def g(x: int):\n    return x\n", "has no plain function f"),
        ("def f(*, x: int):\n    return x\n", "by position"),
        ("import no_such\ndef f(x: int):\n    return no_such.f(x)\n", "does not load .*no_such"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused_and_nothing_is_written(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        start(tmp_path, source, "f")
    assert not (tmp_path / "task").exists()

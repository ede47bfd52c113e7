import importlib
import inspect
from random import Random

import pytest

from coevolve import EvolutionEngine, InputError
from coevolve.api.starting import write_starter
from coevolve.sandbox.observation import invoke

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
        ("def f(*rest: int, x: int):\n    return x\n", "no case can reach x"),
        ("async def f(x: int):\n    return x\n", "mine.py:1: f is an async def"),
        ("def f():\n    return 1\n", "takes no plain data"),
        ("def f(x: type):\n    return x\n", "values for x: type cannot be drawn"),
        ("def f(x: int):\n    return object()\n", "cannot be compared. A value of type object"),
        ("def f(x: int):\n    return x / 0\n", "returned for none .* ZeroDivisionError"),
        ("import no_such\ndef f(x: int):\n    return no_such.f(x)\n", "does not load .*no_such"),
    ],
)
def test_a_function_that_cannot_be_used_is_refused_and_nothing_is_written(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        start(tmp_path, source, "f")
    assert not (tmp_path / "task").exists()


def drawn(files):
    """Several draws of the written evaluator, all of which the written anchor must admit."""
    space = {}
    exec(files["evaluator.py"] + files["anchor.py"], space)
    cases = [args for seed in range(6) for args in space["cases"](Random(seed))]
    assert all(invoke(space["valid"], args) for args in cases)
    return cases


@pytest.mark.parametrize(
    ("parameters", "kinds"),
    [
        ("x: str | bytes", {str, bytes}),
        ("x: 'str | bytes | os.PathLike'", {str, bytes}),
        ("x: Text", {str, bytes}),
        ("n: int, x: list[int] = None", {list, type(None)}),
        ("n: int, x: list[int] = ()", {list, tuple}),
        ("n: int, x=LIMIT", {int}),
        ("n: int, *, x=False", {bool}),
        ("*, x: float", {float}),
        ("list: list[int], type: str, *x: bytes", {bytes}),
    ],
)
def test_every_parameter_varies_over_its_hint_and_its_default(tmp_path, parameters, kinds):
    cases = drawn(start(tmp_path, f"Text = str | bytes\nLIMIT = 5\ndef f({parameters}):\n    return x\n", "f"))
    place = parameters.replace("*, ", "").count(",")
    values = [args[place] for args in cases if len(args) > place]
    assert set(map(type, values)) == kinds
    assert len(set(map(repr, values))) > 1
    assert any(len(args) == place for args in cases) == ("=" in parameters or "*x" in parameters)


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("heapq.heappush", "heap: list[int]; item: int"),
        ("bisect.insort_left", "a: list[int]; x: int; hi: int | None"),
        ("colorsys.hsv_to_rgb", "h: float; s: float; v: float"),
        ("shlex.join", "split_command: list[str]"),
        ("string.capwords", "s: str; sep: str | None"),
    ],
)
def test_a_standard_function_without_hints_gets_its_types_guessed_and_the_user_is_told(tmp_path, name, types):
    module, _, function = name.partition(".")
    notes, file = [], inspect.getsourcefile(importlib.import_module(module))
    names = write_starter("program", tmp_path, function=f"{file}:{function}", tell=notes.append)
    assert f"common types: {types}." in notes[0]
    assert len(names) == 4
    files = {each: (tmp_path / each).read_text() for each in names}
    space = {}
    exec(files["program.py"], space)
    assert inspect.isfunction(space[function]), "the compiled twin took its place"
    assert drawn(files)


def test_the_values_that_a_parameter_is_compared_with_are_drawn(tmp_path):
    files = start(tmp_path, "def f(n: int, *, how='up'):\n    return -n if how == 'down' else n\n", "f")
    assert {"up", "down"} <= {args[-1] for args in drawn(files)}


def test_a_table_that_a_call_fills_comes_along_and_a_namesake_of_a_local_does_not(tmp_path):
    source = "import no_such as total\nT = {}\ndef fill():\n    T[0] = 7\nfill()\n"
    files = start(tmp_path, source + "def f(n: int):\n    total = T[0]\n    return total + n\n", "f")
    space = {}
    exec(files["program.py"], space)
    assert space["f"](1) == 8


def test_a_function_with_relative_imports_becomes_a_task_that_runs(tmp_path):
    (package := tmp_path / "shop").mkdir()
    (package / "__init__.py").write_text("")
    (package / "rates.py").write_text("TAX = 2\n")
    source = "from .rates import TAX\ndef f(n: int):\n    from . import rates\n    return n * TAX + rates.TAX\n"
    (package / "prices.py").write_text(source)
    write_starter("program", tmp_path / "task", function=f"{package / 'prices.py'}:f")
    result = EvolutionEngine(max_generations=0).run(tmp_path / "task", out=tmp_path / "run")
    assert result.best_config.fitness_scores == {"speedup": 1.0}

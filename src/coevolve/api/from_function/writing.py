"""The task's files."""

import ast
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from coevolve.api.files.program_sources import neighbours, read_source
from coevolve.api.from_function.reading import doctest_calls, excerpt
from coevolve.api.from_function.shapes import Shape, of_hint, of_values
from coevolve.arena.inputs.literals import literal
from coevolve.arena.problem import definition
from coevolve.core.errors import InputError
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import execute_here

OWN_FILES = ("coevolve.yaml", "program.py", "anchor.py", "evaluator.py")
SIZES = (2, 3, 5, 8, 12, 16, 24, 40, 60, 100, 200, 400, 1000, 2000)
PROBING = Limits(seconds=0.2, steps=100_000)  # A call of some milliseconds: long enough to time, and cheap to repeat.

TASK = """\
# Make {function} faster, and keep it right. The seed is the reference, so the anchor only says what may be asked.
kind: program
description: {description}
function: {function}
program: program.py
anchor: anchor.py         # Narrow `valid` to the inputs that really occur: every other limits the speed-up.
evaluator: evaluator.py   # Make these cases like your real ones, since speed is measured on them.
goal: fast
{files}search: {{population_size: 8, max_generations: 12, patience: 5}}

# Built-in edits find the small savings. A model can change the algorithm.
# models:
#   default: {{name: "anthropic:MODEL"}}
# budget: {{dollars: 2}}
"""


def write_task(folder: Path, target: str) -> None:
    """`target` is FILE.py:FUNCTION. The function is run only in the sandbox, to see how large an input it can take."""
    file, _, name = target.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"--from {target} names no function. Write FILE.py:FUNCTION, such as stats.py:median.")
    source = read_source(Path(), file, "from").text
    if (function := definition(source, name)) is None:
        raise InputError(f"{file} has no plain function {name} at its top level. Name one that `def` defines there.")
    program, calls = excerpt(source, name), doctest_calls(function)
    shapes, defaults = _parameters(function, calls, f"{file}:{function.lineno}")
    beside = {key: content for key, content in neighbours(program, Path(file).parent).items() if key != Path(file).name}
    if taken := beside.keys() & OWN_FILES:
        raise InputError(f"{name} needs {', '.join(taken)}, which is the name of one of the task's files. Rename it.")
    complete = [defaults | call for call in calls if call.keys() <= shapes.keys() <= {*defaults, *call}]
    cases = [f"yield {literal(tuple(call[each] for each in shapes))}" for call in complete]
    if all(shapes.values()):
        draws = ", ".join(shape.draw() for shape in shapes.values() if shape)
        size = _largest(program, name, draws, beside)
        cases += [f"for size in {(1, 2, size // 4 + 1, size // 2, size, size)}:", f"    yield ({draws},)"]
    tests = [shape.admits(each) for each, shape in shapes.items() if shape]
    about = (ast.get_docstring(function) or "").partition(">>>")[0].strip() or f"Do what {name} does, in less time."
    files = f"files: {json.dumps(list(beside))}\n" if beside else ""
    texts = (
        TASK.format(function=name, description=json.dumps(about, ensure_ascii=False), files=files),
        program,
        f"def valid({', '.join(shapes)}):\n    return {' and '.join(tests) or 'True'}\n",
        "def cases(rng):\n" + "".join(f"    {line}\n" for line in cases),
    )
    for path, content in (dict(zip(OWN_FILES, map(str.encode, texts), strict=True)) | beside).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _parameters(
    function: ast.FunctionDef, calls: Sequence[Mapping[str, Any]], place: str
) -> tuple[dict[str, Shape | None], dict[str, Any]]:
    """The parameters to pass, and the defaults that are literals. One that only doctests show has no shape."""
    arguments = [*function.args.posonlyargs, *function.args.args]
    if not arguments or None in function.args.kw_defaults:
        raise InputError(f"{place}: {function.name} must take its inputs by position. Wrap it in a function that does.")
    optional = {each.arg: node for each, node in zip(arguments[::-1], function.args.defaults[::-1], strict=False)}
    shapes: dict[str, Shape | None] = {}
    for each in arguments:
        shown = [call[each.arg] for call in calls if each.arg in call]
        shape = of_hint(each.annotation) or of_values(shown)
        if not shape and not shown:
            if each.arg in optional and shapes:
                break
            raise InputError(
                f"{place}: nothing says what {each.arg} can be. Give it a type hint of plain data, such as list[int], "
                f"or put an example in the docstring: >>> {function.name}(...)"
            )
        shapes[each.arg] = shape
    defaults = {}
    for name, node in optional.items():
        with suppress(ValueError, TypeError):
            defaults[name] = ast.literal_eval(node)
    return shapes, defaults


def _largest(program: str, name: str, draws: str, files: Mapping[str, bytes]) -> int:
    driver = f"def _probe(rng, size):\n    return {name}({draws})"
    calls = [Call("_probe", (size,), rng=size) for size in SIZES]
    executed = execute_here(Execution(program, calls, PROBING, driver=driver, files=files, stop_at_kill=True))
    if not executed.load.ok:
        raise InputError(f"{name} does not load in the sandbox: {executed.load.message} Move it to a file that does.")
    ended = zip(SIZES, executed.outcomes, strict=True)
    return max((size for size, outcome in ended if outcome.status in ("ok", "unsendable")), default=SIZES[0])

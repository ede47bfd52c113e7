"""The task's files."""

import ast
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coevolve.api.files.program_sources import read_source, require_synchronous
from coevolve.api.from_function.guessing import guessed
from coevolve.api.from_function.imports import first_relative, standalone
from coevolve.api.from_function.parameters import Parameter, draws, parameters_of
from coevolve.api.from_function.probing import SampleRun
from coevolve.api.from_function.reading import assignments, doctest_calls, excerpt, special_characters
from coevolve.api.from_function.shapes import COLLECTIONS, SCALARS, TEXT
from coevolve.core.errors import InputError
from coevolve.mutators.inputs.literals import literal
from coevolve.programs.function.calls import ending
from coevolve.programs.function.problem import definition, parse
from coevolve.programs.function.signatures import Signature

OWN_FILES = ("coevolve.yaml", "program.py", "anchor.py", "evaluator.py")
SIZES = (2, 3, 5, 8, 12, 16, 24, 40, 60, 100, 200, 400, 1000, 2000)
TRIES = 3  # Draws of each size.
BUILT_INS = frozenset({"type", "all", "len", *SCALARS, *COLLECTIONS.values()})  # Those that `valid` uses.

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


def write_task(folder: Path, target: str) -> list[str]:
    """`target` is FILE.py:FUNCTION. The function is run only in the sandbox. Gives what the user should know."""
    file, _, name = target.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"--from {target} names no function. Write FILE.py:FUNCTION, such as stats.py:median.")
    source = read_source(Path(), file, "from")
    require_synchronous(source, name)
    if (function := definition(source.text, name)) is None:
        raise InputError(f"{file} has no plain function {name} at its top level. Name one that `def` defines there.")
    place, probe = f"{file}:{function.lineno}", _probe(source.text, Path(file), name)
    calls = doctest_calls(function)
    parameters = _parameters(function, calls, probe, place)
    notes = _notes(Signature.of(function), parameters)
    about = (ast.get_docstring(function) or "").partition(">>>")[0].strip() or f"Do what {name} does, in less time."
    files = f"files: {json.dumps(list(probe.files))}\n" if probe.files else ""
    texts = (
        TASK.format(function=name, description=json.dumps(about, ensure_ascii=False), files=files),
        probe.program,
        "".join(f"# {note}\n" for note in notes) + _valid(parameters),
        _evaluator(parameters, calls, probe, place),
    )
    for path, content in {**dict(zip(OWN_FILES, map(str.encode, texts), strict=True)), **probe.files}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return notes


def _probe(source: str, file: Path, name: str) -> SampleRun:
    program, files = standalone(excerpt(source, name), file)
    if statement := first_relative(program):
        raise InputError(f"{name} needs `{statement}`, but {file}'s folder has no importable name. Rename the folder.")
    if taken := files.keys() & OWN_FILES:
        raise InputError(f"{name} needs {', '.join(taken)}, which is the name of one of the task's files. Rename it.")
    return SampleRun(program, name, files, TEXT.format(special=special_characters(program)))


def _parameters(
    function: ast.FunctionDef, calls: Sequence[Mapping[str, Any]], probe: SampleRun, place: str
) -> list[Parameter]:
    signature, name = Signature.of(function), function.name
    defaults = probe.defaults(list(signature.defaults))
    parameters = parameters_of(function, calls, defaults, assignments(parse(probe.program)))
    passed = {each.name for each in parameters} | signature.defaults.keys()
    if missing := [each for each in signature.keywords if each not in passed]:
        raise InputError(
            f"{place}: no case can reach {missing[0]}. Wrap {name} in a function that takes it by position."
        )
    if not parameters:
        raise InputError(f"{place}: {name} takes no plain data to vary. Wrap it in a function that does.")
    parameters = guessed(function, parameters, probe)
    if unknown := next((each for each in parameters if each.shape is None and not each.default), None):
        reason = f"nothing says what {unknown.name} can be"
        if unknown.hint:
            reason = f"values for {unknown.name}: {ast.unparse(unknown.hint)} cannot be drawn"
        raise InputError(
            f"{place}: {reason}. Give it a "
            f"type hint of plain data, such as list[int], or put an example in the docstring: >>> {name}(...)"
        )
    return parameters


def _notes(signature: Signature, parameters: Sequence[Parameter]) -> list[str]:
    notes = []
    if found := [f"{each.name}: {each.known}" for each in parameters if each.guessed]:
        notes.append(f"Guessed by trying common types: {'; '.join(found)}. If callers pass others, add type hints.")
    varied = {each.name for each in parameters if each.shape}
    if fixed := [name for name in (*signature.names, *signature.unreachable) if name not in varied]:
        notes.append(f"No case varies {', '.join(fixed)}, so a faster program may be wrong for other values.")
    return notes


def _valid(parameters: Sequence[Parameter]) -> str:
    """A parameter named like a built-in would hide it from the tests."""
    parameters = [replace(each, name=f"{each.name}_") if each.name in BUILT_INS else each for each in parameters]
    written = [f"{'*' * each.rest}{each.name}{f'={each.default}' * bool(each.default)}" for each in parameters]
    if keywords := sum(each.keyword for each in parameters):
        written.insert(-keywords, "*")
    tests = [each.admits() for each in parameters]
    body = " and ".join(tests)
    if len(body) > 100:
        body = "(\n        " + "\n        and ".join(tests) + "\n    )"
    return f"def valid({', '.join(written)}):\n    return {body}\n"


def _evaluator(
    parameters: Sequence[Parameter], calls: Sequence[Mapping[str, Any]], probe: SampleRun, place: str
) -> str:
    """The doctests' calls, then draws that leave the optional parameters out, then draws that pass them."""
    lines = []
    for call in calls:
        texts = [
            literal(call[each.name]) if each.name in call else each.default for each in parameters if not each.rest
        ]
        if all(texts) and call.keys() <= {each.name for each in parameters}:
            lines.append(f"yield ({', '.join(texts)}{',' * (len(texts) == 1)})")
    required = list(parameters)
    while required and (required[-1].default or required[-1].rest):
        required.pop()
    failure = ""
    for each in dict.fromkeys([draws(required or parameters[:1]), draws(parameters)]):
        sizes, failure = _sizes(probe, each, place)
        lines += [f"for size in {sizes}:", f"    yield {each}"] if sizes else []
    if not lines:
        raise InputError(
            f"{place}: {probe.name} returned for none of the inputs that were drawn: {failure.rstrip('.')}. Put an "
            f"example in the docstring: >>> {probe.name}(...)"
        )
    source = "def cases(rng):\n" + "".join(f"    {line}\n" for line in lines)
    return f"{probe.prelude}\n\n{source}" if "text(rng" in source else source


def _sizes(probe: SampleRun, draw: str, place: str) -> tuple[tuple[int, ...], str]:
    """Sizes up to the largest on which the function returns soon. If it never returns, none, and the reason."""
    tried = [size for size in SIZES for _ in range(TRIES)]
    edges = probe.run([(draw, size) for size in (0, 1) for _ in range(TRIES)])
    outcomes = probe.run([(draw, size) for size in tried], stop_at_kill=True)
    if foreign := next((each for each in (*edges, *outcomes) if each.status == "unsendable"), None):
        raise InputError(
            f"{place}: the result of {probe.name} cannot be compared. {foreign.message} Wrap it in a function that "
            "converts the result."
        )
    fatal = next((size for size, each in zip(tried, outcomes, strict=True) if each.killed), None)
    returned = [size for size, each in zip(tried, outcomes, strict=True) if each.ok and size != fatal]
    small = [size for size in (0, 1) if not any(each.killed for each in edges[size * TRIES :][:TRIES])]
    if not returned:
        return (1,) * (1 in small and any(each.ok for each in edges[TRIES:])), ending(outcomes[0])
    largest = max(returned)
    return (*small, 2, *(max(2, size) for size in (largest // 4 + 1, largest // 2, largest, largest))), ""

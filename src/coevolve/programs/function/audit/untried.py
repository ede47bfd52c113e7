"""What the cases did not reach: parameters that never varied, lines that never ran, and sizes beyond the largest."""

import ast
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from types import CodeType
from typing import Any

from coevolve.core.candidate import Candidate
from coevolve.core.execution import Call, Execution
from coevolve.mutators.inputs.literals import literal
from coevolve.programs.cases import Case, abbreviated, smallest_first
from coevolve.programs.function.audit.enlarging import extent
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.function.problem import parse, signature_in
from coevolve.programs.function.signatures import Signature

BATCH = 40  # Cases traced at a time. Most programs are covered by the first batch.
TRACED_STEPS = 3_000_000  # About a second of tracing, after which the lines still unseen are reported as that.
MOST_RANGES = 12
_NOT_PASSED = object()


@dataclass(frozen=True)
class Untried:
    """`sentences` are for the verdict. `unpassed` are the optional parameters that the seed reads and no case set.
    Where the champion may have changed what they do, `doubt` says why."""

    sentences: tuple[str, ...]
    unpassed: Sequence[str] = ()
    doubt: str = ""


async def untried(mutator: InputMutator, champion: Candidate, cases: Sequence[Case]) -> Untried:
    """A line of the seed that no case ran is behaviour that an edit could drop unseen."""
    problem, seed = mutator.anchor.problem, mutator.anchor.problem.start
    signature = problem.signature or signature_in(champion.text, problem.function)
    # A value that only makes the call raise shows nothing of what its parameter does.
    working = _arguments(signature, [case for case in cases if not case.raises] or cases)
    programs = {champion: "champion"} | ({seed: "seed"} if seed else {})
    missed = {program: await _unrun_lines(mutator, program.text, cases) for program in programs}
    lines = [
        f"No case was seen to run {_ranges(missed[each])} of the {programs[each]}." for each in missed if missed[each]
    ]
    sentences = tuple(filter(None, [_never_varied(working), *lines, _largest(_arguments(signature, cases))]))
    if not seed or not mutator.anchor.seed_is_reference:
        return Untried(sentences)
    never = [name.lstrip("*") for name, given in working.items() if all(value is _NOT_PASSED for value in given)]
    unpassed = [name for name in never if name in _names_read(seed.text)]
    return Untried(sentences, unpassed, _doubt(unpassed, champion, seed, missed))


def _doubt(unpassed: Sequence[str], champion: Candidate, seed: Candidate, missed: Mapping[Candidate, list[int]]) -> str:
    if ignored := [name for name in unpassed if name not in _names_read(champion.text)]:
        return f"The champion no longer reads {', '.join(ignored)}, which no case passed."
    new, old = (_statements_at(each.text, missed[each]) for each in (champion, seed))
    if unpassed and new and new != old:
        return f"No case passed {', '.join(unpassed)}, and the champion changes code that no case ran."
    return ""


def _names_read(source: str) -> set[str]:
    return {
        node.id for node in ast.walk(parse(source)) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _statements_at(source: str, lines: Sequence[int]) -> list[str]:
    return [ast.dump(node) for node in ast.walk(parse(source)) if isinstance(node, ast.stmt) and node.lineno in lines]


def _arguments(signature: Signature | None, cases: Sequence[Case]) -> dict[str, list[Any]]:
    """The values that the cases give each parameter. One that only ever gets its default counts as never passed."""
    most = max(len(case.values) for case in cases)
    names = signature.names if signature else [f"argument {at + 1}" for at in range(most)]
    values = {
        name: [case.values[at] if at < len(case.values) else _NOT_PASSED for case in cases]
        for at, name in enumerate(names)
    }
    for name, default in signature.defaults.items() if signature else ():
        if all(value is _NOT_PASSED or literal(value) == default for value in values.get(name, ())):
            values[name] = [_NOT_PASSED]
    if signature and signature.rest:
        values[f"*{signature.rest}"] = [case.values[len(names) :] or _NOT_PASSED for case in cases]
    return values | {name: [_NOT_PASSED] for name in (signature.unreachable if signature else ())}


def _never_varied(values: dict[str, list[Any]]) -> str:
    told = []
    for name, given in values.items():
        first = literal(given[0])
        if all(literal(value) == first for value in given):
            passed = given[0] is not _NOT_PASSED
            told.append(f"{name} (always {abbreviated(first, 60)})" if passed else f"{name} (never passed)")
    return f"Parameters that never varied: {', '.join(told)}." if told else ""


def _largest(values: dict[str, list[Any]]) -> str:
    told = []
    for name, given in values.items():
        if extent(largest := max(given, key=extent)):
            told.append(f"{name} = {literal(largest)}" if type(largest) is int else f"len({name}) = {len(largest)}")
    return f"No input was larger than {', '.join(abbreviated(each, 80) for each in told)}." if told else ""


async def _unrun_lines(mutator: InputMutator, source: str, cases: Sequence[Case]) -> list[int]:
    """Cases are dealt into batches that each span all sizes."""
    problem, missed = mutator.anchor.problem, _statements(source)
    cases, batches, steps = smallest_first(cases), -(-len(cases) // BATCH), 0
    for batch in range(batches):
        if not missed or steps > TRACED_STEPS:
            break
        calls = [Call(problem.function, case.args) for case in cases[batch::batches]]
        execution = Execution(source, calls, mutator.limits, files=problem.files, trace=True, stop_at_kill=True)
        executed = await mutator.anchor.sandbox.execute(execution)
        for outcome in (executed.load, *executed.outcomes):
            missed -= outcome.lines.keys()
            steps += outcome.steps
    return sorted(missed)


def _statements(source: str) -> set[int]:
    """The first lines of the statements inside functions that Python compiles to any code."""
    try:
        tree = parse(source)
        with warnings.catch_warnings(action="ignore"):
            compiled = set(_lines(compile(tree, "program.py", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    inner = (node for function in functions for statement in function.body for node in ast.walk(statement))
    return {node.lineno for node in inner if isinstance(node, ast.stmt)} & compiled


def _lines(code: CodeType) -> Iterator[int | None]:
    yield from (line for _, _, line in code.co_lines())
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines(constant)


def _ranges(lines: Sequence[int]) -> str:
    """Such as "lines 3, 7-9"."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), key=lambda each: each[1] - each[0])]
    texts = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    more = f" and {sum(map(len, runs[MOST_RANGES:]))} more" if len(runs) > MOST_RANGES else ""
    return f"line{'s' if len(lines) > 1 else ''} {', '.join(texts[:MOST_RANGES])}{more}"

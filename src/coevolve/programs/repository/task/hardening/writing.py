"""The evolved cases as a pytest file, and what that file kills when pytest runs it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from coevolve.programs.cases import Case
from coevolve.programs.repository.comparison import Difference
from coevolve.programs.repository.export import test_file
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import triage
from coevolve.programs.repository.task.hardening.kills import KillMatrix, cover
from coevolve.programs.repository.task.hardening.mutants import surviving
from coevolve.programs.repository.task.threads import in_thread

NAME = "test_evolved.py"
ROUNDS = 3
_TEST = re.compile(r"^def (test_\w+)\(.*\):$", re.MULTILINE)


class Assertion(NamedTuple):
    """What the original does at the place where `mutant` does something else."""

    script: Script
    difference: Difference
    mutant: int


class Written(NamedTuple):
    text: str
    tests: int
    alive: list[int]


async def written(matrix: KillMatrix, survivors: Sequence[int], cases: Sequence[Case]) -> Written:
    """A test asserts only what tells one mutant from the original, so it may miss another that differs at the same
    place. Those get tests of their own in the next round. Raises GuestFailed."""
    result, assertions = Written("", 0, list(survivors)), list[Assertion]()
    tried: set[tuple[Case, int]] = set()
    for _ in range(ROUNDS):
        places: dict[tuple[Case, int], list[int]] = {}
        for case, kills in (await matrix.kills(result.alive, cases)).items():
            for number, at in kills.items():
                if (case, number) not in tried:
                    places.setdefault((case, at), []).append(number)
        if not (picks := cover(places, lambda key: len(key[0].args))):
            break
        killers = Counter(number for key in picks for number in places[key])
        chosen = [(key[0], min(places[key], key=killers.__getitem__)) for key in picks]
        tried.update(chosen)
        assertions += await in_thread(_passing, matrix, chosen)
        if assertions:
            result = await in_thread(_measured, matrix, assertions, result.alive)
    return result


def _passing(matrix: KillMatrix, chosen: Sequence[tuple[Case, int]]) -> list[Assertion]:
    """An assertion for each case and mutant, unless its test ever fails on the original."""
    anchor, assertions = matrix.anchor, []
    for case, number in chosen:
        with anchor.worker_of(matrix.mutants[number].source) as worker:
            if found := anchor.confirm(worker, script := Script.parse(case.args)):
                assertions.append(Assertion(script, found, number))
    named = _named(matrix, assertions)
    project = anchor.subject.project.with_files({NAME: _text(matrix, named).encode()})
    passing = triage(project, [NAME]).passing if named else ()
    return [each for name, each in named.items() if f"{NAME}::{name}" in passing]


def _measured(matrix: KillMatrix, assertions: Sequence[Assertion], among: Sequence[int]) -> Written:
    subject = matrix.anchor.subject
    text = _text(matrix, _named(matrix, assertions))
    project = subject.project.with_files({NAME: text.encode()})
    alive = surviving(project, subject.target, [matrix.mutants[number] for number in among], [NAME])
    return Written(text, len(assertions), [number for number in among if matrix.mutants[number] in alive])


def _named(matrix: KillMatrix, assertions: Sequence[Assertion]) -> dict[str, Assertion]:
    """In the order of the lines that they guard."""
    stem = re.sub(r"\W+|_+", "_", matrix.anchor.subject.target.name.lower()).strip("_").replace("__", "_")
    ordered = sorted(assertions, key=lambda each: each.mutant)
    return {f"test_{stem}_{number}": each for number, each in enumerate(ordered, 1)}


def _text(matrix: KillMatrix, named: Mapping[str, Assertion]) -> str:
    target = matrix.anchor.subject.target
    docstring = (
        f"Tests of {target.name}, for faults that the other tests miss.\n\n"
        "They assert what the code does today. Check that this is what it should do.\n"
    )
    text = test_file([(name, each.script, each.difference) for name, each in named.items()], docstring)

    def explained(heading: re.Match[str]) -> str:
        if heading[1] not in named:
            return heading[0]
        fault = matrix.mutants[named[heading[1]].mutant].describe(target)
        return f"{heading[0]}\n    # Fails if {' '.join(fault.splitlines())}."

    return _TEST.sub(explained, text)

"""Making a script as short and plain as it can be while it still fails."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from coevolve.mutators.inputs.shrinking import simpler
from coevolve.programs.repository.expressions import COLLECTIONS, NODES, Call, Path, children, substituted
from coevolve.programs.repository.script import Script, Step

BATCH, ROUNDS = 32, 40
_STEPS_OF_A_VALUE = 150  # A long text has thousands of smaller neighbours, and the other values want their turn.


def shrink(script: Script, first_failing: Callable[[Sequence[Script]], int | None], *, rounds: int = ROUNDS) -> Script:
    """The simplest found in at most `rounds` calls of `first_failing`, which gives an index, or None."""
    tried = {script.text}
    for _ in range(rounds):
        batch = list(islice(_untried(script, tried), BATCH))
        if not batch:
            break
        found = first_failing(batch)
        if found is not None:
            script = batch[found]
            tried.difference_update(each.text for each in batch[found + 1 :])
    return script


def _untried(script: Script, tried: set[str]) -> Iterator[Script]:
    for candidate in chain(_fewer_steps(script), _fewer_names(script), _fewer_arguments(script), _less_data(script)):
        if candidate.steps and candidate.text not in tried:
            tried.add(candidate.text)
            yield candidate


def _fewer_steps(script: Script) -> Iterator[Script]:
    count = len(script.steps)
    yield from (Script(script.steps[:end]) for end in range(1, count))
    yield from (script.without([at]) for at in range(count))


def _fewer_names(script: Script) -> Iterator[Script]:
    """A variable that is used once gives way to its value, and one that is never used loses its name."""
    for at, step in enumerate(script.steps):
        later = script.steps[at + 1 :]
        uses = sum(name.id == step.target and not name.needs for each in later for name in each.names)
        if step.target and not uses:
            yield script.with_steps(at, Step(step.value))
        elif uses == 1 and len(step.source) < 60:
            with suppress(TypeError):
                inlined = [
                    Step(substituted(s.value, {step.target: step.value}), s.target, s.is_statement) for s in later
                ]
                yield Script((*script.steps[:at], *inlined))


def _fewer_arguments(script: Script) -> Iterator[Script]:
    for at, path, value in _places(script):
        if isinstance(value, Call):
            dropped = range(max(value.positional - 1, 1) if value.positional else 0, len(value.arguments))
            yield from (script.with_part(at, path, value.without(place)) for place in dropped)


def _less_data(script: Script) -> Iterator[Script]:
    for at, path, value in _places(script):
        if not isinstance(value, NODES):
            for (smaller,) in islice(simpler((value,)), _STEPS_OF_A_VALUE):
                with suppress(TypeError):
                    yield script.with_part(at, path, smaller)


def _places(script: Script) -> Iterator[tuple[int, Path, Any]]:
    """Each node, and each whole piece of data within one."""
    stack: list[tuple[int, Path, Any, bool]] = [(at, (), step.value, True) for at, step in enumerate(script.steps)]
    for at, path, value, is_whole in stack:
        if is_whole or isinstance(value, NODES):
            yield at, path, value
        inside_node = type(value) not in COLLECTIONS
        stack += [(at, (*path, place), child, inside_node) for place, child in enumerate(children(value))]

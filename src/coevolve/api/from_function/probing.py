"""Trying the function in the sandbox, on inputs drawn as its evaluator will draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from coevolve.core.errors import InputError
from coevolve.core.execution import Call, Execution, Limits, Outcome
from coevolve.mutators.inputs.literals import imports
from coevolve.sandbox.pool import execute_here

PROBING = Limits(seconds=0.2, steps=100_000)  # A call of some milliseconds: long enough to time, and cheap to repeat.
GLANCE = replace(PROBING, seconds=0.05, steps=5_000, memory_mb=256)

# Draws are evaluated apart from the program, whose names may hide the built-in ones.
_DRIVER = """
def _coevolve_probe(rng, draws, size):
    from coevolve.sandbox.observation import invoke

    return invoke({name}, _coevolve_space["eval"](draws, _coevolve_space | {{"rng": rng, "size": size}}))

def _coevolve_default(name):
    import inspect

    return inspect.signature({name}).parameters[name].default

import builtins as _coevolve_builtins
_coevolve_space = {{"eval": _coevolve_builtins.eval}}
_coevolve_builtins.exec({prelude!r}, _coevolve_space)
"""


@dataclass(frozen=True)
class SampleRun:
    """`prelude` is the source that draws rely on."""

    program: str
    name: str
    files: Mapping[str, bytes]
    prelude: str

    def defaults(self, names: Sequence[str]) -> dict[str, Any]:
        """Those of these parameters' defaults that are plain data, and can be written without an import."""
        outcomes = self._execute([Call("_coevolve_default", (name,)) for name in names], Limits())
        found = zip(names, outcomes, strict=True)
        return {name: outcome.value for name, outcome in found if outcome.ok and not imports([outcome.value])}

    def run(
        self, draws: Sequence[tuple[str, int]], limits: Limits = PROBING, *, stop_at_kill: bool = False
    ) -> Sequence[Outcome]:
        """A traced call for each draw: the source of a tuple of arguments, and the `size` that it reads."""
        calls = [Call("_coevolve_probe", draw, rng=at) for at, draw in enumerate(draws)]
        return self._execute(calls, limits, stop_at_kill=stop_at_kill)

    def _execute(self, calls: Sequence[Call], limits: Limits, *, stop_at_kill: bool = False) -> Sequence[Outcome]:
        driver = _DRIVER.format(name=self.name, prelude=self.prelude)
        executed = execute_here(
            Execution(
                self.program, calls, limits, driver=driver, files=self.files, trace=True, stop_at_kill=stop_at_kill
            )
        )
        if not executed.load.ok:
            reason = executed.load.message.rstrip(".")
            raise InputError(f"{self.name} does not load in the sandbox: {reason}. Move it to a file that does.")
        return executed.outcomes

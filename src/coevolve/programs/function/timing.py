"""What a first call costs: the CPU time to load a program and call it once, with nothing left by an earlier case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coevolve.core.execution import Call, Execution, Outcome, Sandbox
from coevolve.programs.cases import Case
from coevolve.programs.function.problem import FunctionProblem

# Loading is made a call, so that the sandbox times it from outside like any other. Compiling stays off the clock,
# since Python keeps bytecode from one run to the next.
_LOADER = """\
def _coevolve_loader(code, names):
    from time import process_time
    took = 0.0

    def load():
        nonlocal took
        if took < {once}:
            began = process_time()
            names.clear()
            names.update(empty)
            exec(code, names)
            took = process_time() - began

    names.update(_coevolve_load=load, _coevolve_idle=lambda: None)
    empty = dict(names)

def {function}(*args, **kwargs):
    pass

_coevolve_loader(compile({source!r}, "program.py", "exec", dont_inherit=True), globals())
"""
_LOAD, _IDLE = Call("_coevolve_load"), Call("_coevolve_idle")
# A first load this slow may hold imports that no later one repeats, so every case is charged for the first.
SLOW_LOAD_SECONDS = 0.002
# A load this slow dwarfs what an earlier case could save, and is too dear to repeat for each case.
LOAD_ONCE_SECONDS = 0.02


@dataclass(frozen=True, slots=True)
class Timing:
    """CPU seconds: to load and make the `first` call, and to make the same call `again`."""

    first: float
    again: float


@dataclass(frozen=True)
class Timer:
    problem: FunctionProblem
    sandbox: Sandbox

    async def cold(self, source: str, case: Case, *, seed: int = 0) -> Timing | None:
        """In a process of its own. None if the program passed a limit."""
        call = Call(self.problem.function, case.args)
        # Before loading, the call goes to an empty function, which warms only the sandbox's own code.
        outcomes = await self._run(source, [call, _IDLE, _IDLE, _LOAD, call, call], seed)
        *_, idle, load, first, again = outcomes
        if not all(map(_finished, outcomes)):
            return None
        return Timing(_net(load, idle) + first.cpu_seconds, again.cpu_seconds)

    async def reloaded(self, source: str, cases: Sequence[Case]) -> list[float]:
        """The seconds of a first call on each case, all in one process, with the module loaded anew for each.

        This is far cheaper than `cold`, but what a program leaves in other modules survives. A case that passes a limit
        takes the whole limit.
        """
        calls = [step for case in cases for step in (_LOAD, Call(self.problem.function, case.args))]
        _, idle, *rest = await self._run(source, [_IDLE, _IDLE, *calls])
        loads, made = rest[::2], rest[1::2]
        if loads and _net(loads[0], idle) > SLOW_LOAD_SECONDS:
            loads = [loads[0]] * len(loads)
        return [
            _net(load, idle) + call.cpu_seconds if load.ok and _finished(call) else self.problem.limits.seconds
            for load, call in zip(loads, made, strict=True)
        ]

    async def _run(self, source: str, calls: Sequence[Call], seed: int = 0) -> Sequence[Outcome]:
        problem = self.problem
        limits = replace(problem.limits, steps=None, seconds=max(problem.limits.seconds, problem.limits.load_seconds))
        loader = _LOADER.format(function=problem.function, source=source, once=LOAD_ONCE_SECONDS)
        execution = Execution(
            "", calls, limits, driver=loader, files=problem.files, seed=seed, timed=True, stop_at_kill=True
        )
        return (await self.sandbox.execute(execution)).outcomes


def _finished(outcome: Outcome) -> bool:
    return outcome.status in ("ok", "raised")


def _net(load: Outcome, idle: Outcome) -> float:
    """The time of loading, less the sandbox's own for any call."""
    return max(0.0, load.cpu_seconds - idle.cpu_seconds)

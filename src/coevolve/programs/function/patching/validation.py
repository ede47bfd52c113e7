"""Where edits are tried before one is proposed: a function, some cases, and the sandbox."""

import ast
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from coevolve.core.execution import Call, Execution, Limits, Outcome, Sandbox
from coevolve.mutators import comparison
from coevolve.mutators.code.hints import Example, Hints, Raised, suspicion
from coevolve.mutators.code.source import CodeEdit, ParsedSource
from coevolve.programs.cases import Case
from coevolve.programs.function.calls import run_calls
from coevolve.programs.function.grading import matches
from coevolve.programs.function.patching import validator

_SPARE_STEPS = 300
_ROOM = 4  # An edit may run this many times the lines of its parent before it is taken to loop for ever.
_SECONDS = 10.0  # For one whole sifting, which normally takes a few tenths.


class CaseRun(NamedTuple):
    """How a program met a case."""

    case: Case
    outcome: Outcome

    @property
    def passed(self) -> bool:
        return matches(self.case, self.outcome)

    @property
    def example(self) -> Example:
        case, outcome = self
        actual = outcome.value if outcome.ok else Raised(outcome.exception or "timeout")
        return Example(case.values, Raised(case.raises) if case.raises else case.answer, actual)


@dataclass(frozen=True)
class PatchValidation:
    """`limits` are for one call, and should bound its steps."""

    sandbox: Sandbox
    function: str
    limits: Limits
    files: Mapping[str, bytes]

    async def trace(self, source: str, cases: Sequence[Case]) -> list[CaseRun]:
        """The cheapest first. Raises NotLoaded."""
        observed = any(case.effects is not None for case in cases)
        execution = Execution(source, limits=self.limits, files=self.files, trace=True, observed=observed)
        calls = [Call(self.function, case.args) for case in cases]
        runs = map(CaseRun, cases, await run_calls(self.sandbox, execution, calls, patience=1))
        return sorted(runs, key=lambda run: self._own_steps(run))

    def hints(self, failing: Sequence[CaseRun], passing: Sequence[CaseRun]) -> Hints:
        return Hints(
            function=self.function,
            suspicion=suspicion((run.outcome.lines for run in failing), (run.outcome.lines for run in passing)),
            failing=[run.example for run in failing],
            passing=[run.example for run in passing],
        )

    async def sift(
        self, method: str, source: ParsedSource, runs: Sequence[CaseRun], edits: Sequence[CodeEdit], *args: Any
    ) -> Any:
        """What that method of `validator.Sieve` gives, or None if an edit brought the whole process down."""
        functions = (node for node in source.tree.body if isinstance(node, ast.FunctionDef))
        spans = [source.whole_lines(node) for node in functions]
        # A program that failed early says little about the lines that the right answer takes.
        usual = max((run.outcome.steps for run in runs if run.passed), default=10 * _SPARE_STEPS)
        cases = []
        for run in runs:
            steps = max(self._own_steps(run), 0 if run.passed else usual)
            allowed = min(_ROOM * steps + _SPARE_STEPS, 2 * (self.limits.steps or steps))
            case = run.case
            expected = (case.raises, case.answer, case.expected_effects)
            cases.append((case.values, expected, case.loose, case.tolerances, allowed))
        subject = (source.text, spans, self.function, cases, self.limits.items)
        call = Call("sift", (method, subject, [e.splices for e in edits], *args))
        limits = replace(self.limits, steps=None, seconds=_SECONDS)
        # The import lets the sandbox see which heavy packages the program needs loaded.
        imports = "\n".join(f"# {line.strip()}" for line in source.lines if "import " in line)
        execution = Execution(_validator(), [call], limits, name="sieve", driver=imports, files=self.files)
        return (await self.sandbox.execute(execution)).outcomes[0].value

    def _own_steps(self, run: CaseRun) -> int:
        unfinished = run.outcome.killed or run.outcome.status == "skipped"
        return self.limits.steps or 1_000_000 if unfinished else run.outcome.steps


@cache
def _validator() -> str:
    return f"{inspect.getsource(comparison)}\n{inspect.getsource(validator)}"

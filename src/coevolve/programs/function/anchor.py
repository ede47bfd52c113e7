"""The user's trusted code, run apart from every program: which inputs may be asked, and what is right."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from numbers import Real

from coevolve.core.errors import InputError
from coevolve.core.execution import Call, Execution, Limits, Outcome, Sandbox
from coevolve.mutators.inputs.literals import Args
from coevolve.programs.cases import Case, shown
from coevolve.programs.function import rounding
from coevolve.programs.function.calls import PATIENCE, NotLoaded, ending, run_calls
from coevolve.programs.function.problem import FunctionProblem, parse, signature_in
from coevolve.programs.function.signatures import Signature
from coevolve.sandbox import codec

PARTS = ("valid", "reference", "same", "score", "describe")
NUDGED_SECONDS = 1.0  # A nudged input was never put to `valid`, so the reference may not end on it.
# The sandbox drains only plain data, and a truth value is all that is wanted of these two.
_DRIVER = f"""
from coevolve.sandbox.observation import invoke as _coevolve_invoke

def _coevolve_parts():
    return [name for name in {PARTS!r} if callable(globals().get(name))]

def _coevolve_valid(*args):
    return bool(_coevolve_invoke(valid, args))

def _coevolve_same(output, expected):
    return bool(same(output, expected))
"""


@dataclass(frozen=True, slots=True)
class AnchorFile:
    """`name` is for messages. `neighbours` are the files beside it that it imports or names, for machines on which
    `path` does not exist."""

    source: str
    name: str = "anchor.py"
    neighbours: Mapping[str, bytes] = field(default_factory=dict)
    path: str = ""


@dataclass(frozen=True, slots=True)
class Admission:
    """An input as a case, or else why it was refused. `faulty` marks a refusal where the anchor itself failed.

    `run` is how the reference's call went.
    """

    case: Case | None
    refusal: str = ""
    faulty: bool = False
    run: Outcome | None = None


@dataclass(frozen=True)
class Anchor:
    """`parts` are the functions that the file defines. A task may have no file, and so no parts."""

    problem: FunctionProblem
    sandbox: Sandbox
    file: AnchorFile | None = None
    parts: frozenset[str] = frozenset()

    @classmethod
    async def load(cls, problem: FunctionProblem, sandbox: Sandbox, file: AnchorFile | None) -> "Anchor":
        anchor = cls(problem, sandbox, file)
        if file is None:
            return anchor
        [found] = await anchor.call([Call("_coevolve_parts")])
        return replace(anchor, parts=frozenset(found.value))

    @property
    def seed_is_reference(self) -> bool:
        return self.problem.goal.timed and "reference" not in self.parts

    @property
    def strict(self) -> bool:
        """Whether a program must keep all that a caller can see of the seed, since the user gave no other rule."""
        return self.seed_is_reference and "same" not in self.parts

    @property
    def answers(self) -> bool:
        """Whether an output is judged against a right one."""
        return not self.problem.goal.scored and ("reference" in self.parts or self.seed_is_reference)

    @property
    def scores(self) -> bool:
        """Whether an output is judged by `score`."""
        return "score" in self.parts and not self.answers

    @property
    def decides(self) -> bool:
        return self.answers or self.scores

    @property
    def name(self) -> str:
        return self.file.name if self.file else "The seed program"

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The source of all that decides."""
        texts = [self.file.source] if self.file else []
        if self.seed_is_reference:
            texts.append(self.problem.programs[0].text)
        return tuple(texts)

    @cached_property
    def deliberate(self) -> frozenset[str]:
        """The exceptions that the anchor raises by name. Any other means that an input is outside its domain."""
        raised = (node.exc for text in self.sources for node in ast.walk(parse(text)) if isinstance(node, ast.Raise))
        named = (each.func if isinstance(each, ast.Call) else each for each in raised if each)
        return frozenset(ast.unparse(each).rpartition(".")[2] for each in named)

    @cached_property
    def checks_types(self) -> bool:
        """Whether `valid` looks at types, so that values of other types may be put to it."""
        if self.file is None or "valid" not in self.parts:
            return False
        bodies = {node.name: node for node in parse(self.file.source).body if isinstance(node, ast.FunctionDef)}
        reached, waiting = set[str](), ["valid"]
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                if name in bodies and name not in ("reference", self.problem.function):
                    waiting += [node.id for node in ast.walk(bodies[name]) if isinstance(node, ast.Name)]
        return bool(reached & {"isinstance", "type"})

    def completed(self, args: Args) -> Args:
        """The arguments with the seed's defaults after them, as far as the anchor's functions take them too."""
        if self.problem.signature is None or not self.answers:
            return args
        values = self.problem.signature.completed(args)
        while len(values) > len(args) and not all(each and each.takes(len(values)) for each in self._signatures):
            values = values[:-1]
        return values

    @cached_property
    def _signatures(self) -> list[Signature | None]:
        """Of the functions that are given a case. None for one that may or may not take what the seed does."""
        source = self.file.source if self.file else ""
        found = [signature_in(source, name) for name in ("valid", "reference") if name in self.parts]
        return [None if each and each.rest and not self.seed_is_reference else each for each in found]

    @property
    def limits(self) -> Limits:
        """The anchor may be a brute force, so it has more time than a program, and no step limit."""
        limits = self.problem.limits
        return replace(limits, seconds=max(5 * limits.seconds, 10.0), steps=None, load_seconds=30.0)

    async def call(
        self,
        calls: Sequence[Call],
        *,
        limits: Limits | None = None,
        trace: bool = False,
        patience: int = PATIENCE,
        seed: int = 0,
        observed: bool = False,
        resident: bool = False,
    ) -> list[Outcome]:
        if not calls or self.file is None:
            return []
        execution = Execution(
            self.file.source,
            limits=limits or self.limits,
            name="anchor",
            driver=_DRIVER,
            files={**self.problem.files, **self.file.neighbours},
            path=self.file.path,
            trusted=True,
            trace=trace,
            seed=seed,
            observed=observed,
            resident=resident,
        )
        try:
            return await run_calls(self.sandbox, execution, calls, patience=patience)
        except NotLoaded as error:
            raise InputError(f"{self.name} does not load: {error}. Mend the anchor.", key=["anchor"]) from None

    async def admit(
        self, inputs: Sequence[str], *, limits: Limits | None = None, patience: int = PATIENCE
    ) -> list[Admission]:
        """Put each input, in the codec's text, to `valid` and then to the reference."""
        limits = limits or self.limits
        found = {args: Admission(self._case(args)) for args in inputs}
        if "valid" in self.parts:
            calls = [Call("_coevolve_valid", args) for args in found]
            for args, outcome in zip(found, await self.call(calls, limits=limits, patience=patience), strict=True):
                if not outcome.ok:
                    found[args] = Admission(None, f"valid ended with {ending(outcome)}", faulty=True)
                elif not outcome.value:
                    found[args] = Admission(None, "valid refuses it")
        valid = [args for args, each in found.items() if each.case]
        if self.answers or "reference" in self.parts:
            outcomes = await self.reference(valid, limits, patience=patience)
            found |= {args: self._answered(args, outcome) for args, outcome in zip(valid, outcomes, strict=True)}
            admitted = [found[args] for args in valid]
            found |= await (self._best_known(admitted) if self.scores else self._with_slack(admitted, limits))
        return [found[args] for args in inputs]

    async def reference(
        self, inputs: Sequence[str], limits: Limits, *, trace: bool = False, patience: int = PATIENCE
    ) -> list[Outcome]:
        """What the reference does with each input. Nothing, where there is none."""
        if not self.seed_is_reference:
            calls = [Call("reference", args) for args in inputs if "reference" in self.parts]
            return await self.call(calls, limits=limits, trace=trace, patience=patience, observed=self.answers)
        problem = self.problem
        execution = Execution(problem.programs[0].text, limits=limits, files=problem.files, trace=trace, observed=True)
        try:
            calls = [Call(problem.function, args) for args in inputs]
            return await run_calls(self.sandbox, execution, calls, patience=patience)
        except NotLoaded as error:
            raise InputError(f"The seed program does not load: {error}", key=["program"]) from None

    def _case(self, args: str) -> Case:
        case, signature = Case(args), self.problem.signature
        if signature and signature.keywords:
            return replace(case, keywords=" ".join(signature.by_name(len(case.values))))
        return case

    def _answered(self, args: str, outcome: Outcome) -> Admission:
        if outcome.status not in ("ok", "raised"):
            return Admission(None, f"the reference ended with: {ending(outcome)}", faulty=True, run=outcome)
        case = self._case(args)
        if outcome.ok:
            case = replace(case, expected=codec.dumps(outcome.value))
        else:
            case = replace(case, raises=outcome.exception, message=outcome.message if self.seed_is_reference else "")
        if self.strict:
            case = replace(case, effects=codec.dumps(dict(outcome.effects)))
        elif self.answers and outcome.ok and outcome.value is None:
            after = {name: effect for name, effect in outcome.effects.items() if name == "after"}
            case = replace(case, effects=codec.dumps(after))
        return Admission(case, run=outcome)

    async def _with_slack(self, admissions: Sequence[Admission], limits: Limits) -> dict[str, Admission]:
        """Those whose answer holds floats, with the tolerances that a second run of the reference shows."""
        asked = []
        for each in admissions:
            case, run = each.case, each.run
            if case and run and rounding.holds(_numeric(case, run)) and (args := rounding.nudged(case.values)):
                asked.append((case, run, codec.dumps(args)))
        limits = replace(limits, seconds=min(limits.seconds, NUDGED_SECONDS))
        outcomes = await self.reference([args for _, _, args in asked], limits, patience=1)
        found = {}
        for (case, run, _), moved in zip(asked, outcomes, strict=True):
            if (slack := rounding.slack(case.values, _numeric(case, run), _numeric(case, moved))) is not None:
                found[case.args] = Admission(replace(case, slack=codec.dumps(slack)), run=run)
        return found

    async def _best_known(self, admissions: Sequence[Admission]) -> dict[str, Admission]:
        """Where `score` judges, the reference's output is only a score to aim at."""
        cases = [each.case for each in admissions if each.case]
        found = {c.args: Admission(None, f"reference raised {c.raises}", faulty=True) for c in cases if c.raises}
        cases = [case for case in cases if not case.raises]
        outcomes = await self.call([Call("score", (case.answer, *case.values)) for case in cases])
        for case, outcome in zip(cases, outcomes, strict=True):
            if (best := finite(outcome)) is None:
                came = f"gave {shown(outcome.value)}" if outcome.ok else f"ended with {ending(outcome)}"
                found[case.args] = Admission(None, f"score {came} for the reference's own output", faulty=True)
            else:
                found[case.args] = Admission(replace(case, best=best))
        return found


def finite(outcome: Outcome) -> float | None:
    """The number returned, unless it is no finite number. A boolean is none."""
    return as_number(outcome.value) if outcome.ok else None


def as_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    try:
        return float(value) if isfinite(value) else None
    except OverflowError:
        return None


def _numeric(case: Case, outcome: Outcome) -> list[object]:
    """The parts of an outcome that the case compares within a tolerance."""
    changes = "after" in (case.expected_effects or ())
    return [outcome.value, outcome.effects.get("yielded"), outcome.effects.get("after") if changes else None]

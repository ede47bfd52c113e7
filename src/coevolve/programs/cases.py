"""A case is one input, with what is known of its right answer. A suite is the cases of one evaluator."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from coevolve.core.identity import Json, content_id
from coevolve.core.trial import Trial
from coevolve.mutators.inputs.literals import Args, literal
from coevolve.sandbox import codec
from coevolve.sandbox.observation import ITERATOR

Row: TypeAlias = Mapping[str, Trial]
"""One program's trials, by case id."""
Rows: TypeAlias = Mapping[str, Row]
"""Rows by program id."""

SHOWN = 400  # Characters of one value that a reader or a model is shown.
_SELF_EVIDENT = frozenset(
    {"NoneType", "bool", "int", "float", "complex", "str", "bytes", "bytearray", "list", "tuple", "dict", "set"}
    | {"frozenset", "range", "deque", "Fraction", "Decimal", "ndarray"}
)


@dataclass(frozen=True)
class Case:
    """`args` and `expected` are the codec's text. The right answer is `expected`, or an exception named `raises`.

    With neither, the anchor's `score` judges the output, and `best` is what the reference scores. With no anchor
    either, it falls to `check`: the source of the evaluator that yielded the case. A `loose` case was read from JSON,
    which cannot tell a tuple from a list.

    `effects` is the codec's text of what else the reference did (see `sandbox.observation`), where that must be kept
    too. `slack` is that of the tolerances which `rounding` measured. `message` is the seed's error text, or
    for a case with no answer, what is wanted. `keywords` names the last arguments, with a space between names.

    Runs store the fields in this order, so a new one goes last and has a default.
    """

    args: str
    expected: str | None = None
    raises: str | None = None
    best: float | None = None
    check: str = ""
    loose: bool = False
    effects: str | None = None
    slack: str | None = field(default=None, compare=False)
    message: str = field(default="", compare=False)
    keywords: str = field(default="", compare=False)

    @cached_property
    def id(self) -> str:
        effects = [] if self.effects is None else [self.effects]
        return content_id(self.args, self.expected, self.raises, self.check, self.loose, *effects)

    @cached_property
    def values(self) -> Args:
        """The arguments. They are shared, so never change them."""
        return tuple(codec.loads(self.args))

    @cached_property
    def answer(self) -> Any:
        return None if self.expected is None else codec.loads(self.expected)

    @cached_property
    def expected_effects(self) -> Mapping[str, Any] | None:
        return None if self.effects is None else codec.loads(self.effects)

    @cached_property
    def tolerances(self) -> Mapping[float, float] | None:
        return None if self.slack is None else codec.loads(self.slack)

    @property
    def strict(self) -> bool:
        """Whether types count, as they do where the seed is the reference."""
        return "form" in (self.expected_effects or ())

    @property
    def answered(self) -> bool:
        return self.expected is not None or self.raises is not None

    def call(self, function: str) -> str:
        """Of long arguments, each gets its share of the room, and its length is told."""
        texts = [literal(value) for value in self.values]
        if sum(map(len, texts)) > SHOWN:
            room = max(80, SHOWN // sum(len(text) > SHOWN // len(texts) for text in texts))
            texts = [
                abbreviated(text, room)
                + (f" (length {len(value)})" if len(text) > room and isinstance(value, Sized) else "")
                for text, value in zip(texts, self.values, strict=True)
            ]
        for at, name in enumerate(reversed(self.keywords.split()), 1):
            texts[-at] = f"{name}={texts[-at]}"
        return f"{function}({', '.join(texts)})"

    def wanted(self) -> str:
        """The right answer, to show."""
        if self.answered:
            result = f"raises {self.raises}" if self.raises else shown(self.answer)
            return with_effects(result, self.expected_effects or {}, raised=bool(self.raises))
        if self.message:
            return self.message
        return "an output that the evaluator's check accepts" if self.check else "a good output that keeps the rules"


@dataclass(frozen=True)
class Suite:
    """What one draw of an evaluator came to. It has cases if its trial is ok."""

    trial: Trial

    @classmethod
    def of(cls, cases: Sequence[Case], *, checks: bool = False, dropped: str = "") -> "Suite":
        detail = {"cases": pack(replace(case, check="") for case in cases), "checks": checks}
        if checker := next((case.check for case in cases if case.check), None):
            detail["checker"] = checker
        return cls(Trial(metrics={"cases": len(cases)}, feedback=dropped, detail=detail))

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        if not self.trial.ok:
            return ()
        cases, checker = unpack(self.trial.detail["cases"]), self.trial.detail.get("checker")
        return tuple(replace(case, check=checker) if checker and not case.answered else case for case in cases)

    @property
    def checks(self) -> bool:
        return self.trial.ok and bool(self.trial.detail["checks"])


def abbreviated(text: str, most: int = SHOWN) -> str:
    """A value on one line, in no more than `most` characters."""
    return text if len(text) <= most else f"{text[: most - 40]} ... {text[-35:]}"


def shown(value: Any) -> str:
    return abbreviated(literal(value))


def with_effects(result: str, effects: Mapping[str, Any], *, raised: bool) -> str:
    """A result or an exception as it is shown, with the effects that its text does not tell."""
    form = effects.get("form", "")
    if raised and form:
        result += f" on iteration, after yielding {shown(effects.get('yielded', []))}"
    elif form.startswith(ITERATOR):
        result = f"an {form} that yields {result}{' and more' if 'truncated' in effects else ''}"
    elif form and form not in _SELF_EVIDENT:
        result += f" as a {form}"
    if "after" in effects:
        result += f", and leaves the arguments as {shown(effects['after'])}"
    if "printed" in effects:
        result += f", and prints {effects['printed']!r}"
    return result


def distinct(cases: Iterable[Case]) -> list[Case]:
    return list({case.id: case for case in cases}.values())


def smallest_first(cases: Iterable[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: len(case.args))


def failed_cases(cases: Iterable[Case], row: Row) -> list[Case]:
    """Smallest first."""
    return smallest_first(case for case in cases if not row[case.id].ok)


def pack(cases: Iterable[Case]) -> Json:
    return [astuple(case) for case in cases]


def unpack(packed: Json) -> tuple[Case, ...]:
    return tuple(Case(*fields) for fields in packed)

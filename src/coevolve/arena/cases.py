"""One input of the function, with what is known of its right answer."""

from collections.abc import Iterable, Sized
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

from coevolve.arena.inputs.literals import Args, literal
from coevolve.core.identity import Json, content_id
from coevolve.core.trial import Trial
from coevolve.sandbox import codec

SHOWN = 400  # Characters of one value that a reader or a model is shown.


@dataclass(frozen=True)
class Case:
    """`args` and `expected` are the codec's text. The right answer is `expected`, or an exception named `raises`.

    With neither, the anchor's `score` judges the output, and `best` is what the reference scores. With no anchor
    either, it falls to `check`: the source of the evaluator that yielded the case. A `loose` case was read from JSON,
    which cannot tell a tuple from a list.
    """

    args: str
    expected: str | None = None
    raises: str | None = None
    best: float | None = None
    check: str = ""
    loose: bool = False

    @cached_property
    def id(self) -> str:
        return content_id(self.args, self.expected, self.raises, self.check, self.loose)

    @cached_property
    def values(self) -> Args:
        """The arguments. They are shared, so never change them."""
        return tuple(codec.loads(self.args))

    @cached_property
    def answer(self) -> Any:
        return None if self.expected is None else codec.loads(self.expected)

    @property
    def answered(self) -> bool:
        return self.expected is not None or self.raises is not None

    def call(self, function: str) -> str:
        """Of long arguments, each gets its share of the room, and its length is told."""
        texts = [literal(value) for value in self.values]
        if sum(map(len, texts)) > SHOWN:
            room = max(80, SHOWN // sum(len(text) > SHOWN // len(texts) for text in texts))
            texts = [
                clipped(text, room)
                + (f" (length {len(value)})" if len(text) > room and isinstance(value, Sized) else "")
                for text, value in zip(texts, self.values, strict=True)
            ]
        return f"{function}({', '.join(texts)})"

    def wanted(self) -> str:
        """The right answer, to show."""
        if self.raises:
            return f"raises {self.raises}"
        if self.expected is not None:
            return shown(self.answer)
        return "an output that the evaluator's check accepts" if self.check else "a good output that keeps the rules"

    def complaint(self, function: str, trial: Trial) -> str:
        """A line that says how a program failed this case."""
        return f"{self.call(function)}: expected {self.wanted()}, got {trial.feedback}"


def clipped(text: str, most: int = SHOWN) -> str:
    return text if len(text) <= most else f"{text[: most - 40]} ... {text[-35:]}"


def shown(value: Any) -> str:
    return clipped(literal(value))


def distinct(cases: Iterable[Case]) -> list[Case]:
    return list({case.id: case for case in cases}.values())


def smallest_first(cases: Iterable[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: len(case.args))


def pack(cases: Iterable[Case]) -> Json:
    return [astuple(case) for case in cases]


def unpack(packed: Json) -> tuple[Case, ...]:
    return tuple(Case(*fields) for fields in packed)

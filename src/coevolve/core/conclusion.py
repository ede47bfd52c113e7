"""How a run ended: the verdict, and the evidence that the report shows for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from coevolve.core.identity import Json


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """The champion against the start, on `cases` that the search never used.

    `before` and `after` are in the units of `measure`. `gain` is positive for better, and lies between `low` and `high`
    with 95% confidence. `reason` says it all in a sentence or two. `caveat` is a clause that the verdict's word must
    not be read without, such as "3 of 280 cases still fail". `untried` are sentences on what the cases did not reach.
    """

    kind: Literal["improved", "no_gain_shown", "unverified"]
    reason: str
    measure: str = ""
    cases: int = 0
    before: float | None = None
    after: float | None = None
    gain: float | None = None
    low: float | None = None
    high: float | None = None
    caveat: str = ""
    untried: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class CounterExample:
    """A call that a champion got wrong. `call`, `expected` and `got` are text to show."""

    call: str
    expected: str
    got: str
    program: str
    generation: int
    evaluator: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """Evidence in rows, such as results by category. With `heat`, each row is a label and then numbers from 0 to 1,
    drawn as a heat map."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | float | None]]
    note: str = ""
    heat: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Conclusion:
    """`best`, `start` and `front` are ids in the lead track; `best` is None when no candidate was valid.

    `files` are the contents of `best/`, by name. `facts` are short lines for the report, such as {"Isolation": ...}.
    `extras` is for the front door, and is stored as it is.
    """

    verdict: Verdict
    best: str | None
    start: str | None
    objectives: Mapping[str, float] = field(default_factory=dict)
    front: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    counter_examples: Sequence[CounterExample] = ()
    tables: Sequence[Table] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    extras: Mapping[str, Json] = field(default_factory=dict)

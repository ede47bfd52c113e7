"""The seam between the tracks and whatever a program is: a Python function, say, or another tool's subject.

Above it, a program is a text and a case is an opaque input with an id. A `Harness` is all that the program track needs.
Evaluators can evolve against the programs where there is an `InputSpace` too.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Protocol

from coevolve.authoring.brief import Draft
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Suite

NOT_LOADED = "load"
"""The status of every trial of a program that could not be started."""
DESCRIBED = "descriptor."
"""Begins the name of a trial's metric that places the program on an axis of the grid."""


class Harness(Protocol):
    """Runs a program on cases."""

    @property
    def hallmark(self) -> str:
        """A text that tells the program from other fences in a reply, such as "def merge(". It may be empty."""

    async def check_part(self, draft: Draft, context: Context) -> None:
        """Raises Unusable for a part of a program, written as a subtask, that must go back to its model."""

    async def run(
        self, source: str, cases: Sequence[Case], repeat: int, context: Context, *, pooled: bool = False
    ) -> list[Trial]:
        """A trial for each case. What the program does wrong is a status. With `pooled`, trusted code may share a
        process with other calls."""

    def show(self, case: Case) -> str:
        """The case in a line, for a model or a reader."""

    def complaint(self, case: Case, trial: Trial) -> str:
        """How a program failed the case."""


@dataclass(frozen=True, slots=True)
class Traits:
    """What a case tries that others may not. `words` name branches, kinds of input and mutants killed, and `lines` are
    those of the champion that it runs. `hangs`: the champion did not end within tight limits."""

    words: frozenset[str]
    lines: frozenset[int]
    hangs: bool


class Tracer(Protocol):
    """The traits of cases, as one champion shows them."""

    @property
    def home(self) -> Sequence[Case]:
        """A sample of the user's own cases, which new ones are to add to."""

    async def traits(self, cases: Sequence[Case]) -> dict[str, Traits]:
        """By case id."""


class InputSpace(Protocol):
    """Where cases come from. Every case that it gives has been put to the anchor."""

    @property
    def anchored(self) -> bool:
        """Whether something trusted says what is right. If not, evaluators' own checks are all there is."""

    @property
    def home(self) -> tuple[Case, ...]:
        """The user's own cases: the examples, and the seed evaluator's first draw."""

    async def draw(self, evaluator: Candidate, seed: int) -> Suite:
        """What an evaluator yields. Its trial says why, where it may not be used."""

    async def near(
        self, parents: Sequence[Case], rng: Random, count: int, *, besides: Collection[str] = ()
    ) -> list[Case]:
        """Up to `count` variants of the parents. `besides` are the `args` of cases to leave out."""

    async def shrink(self, source: str, case: Case, trial: Trial) -> tuple[Case, Trial]:
        """The simplest case found that the program fails in the same way, and how it fails that."""

    async def readmit(self, cases: Sequence[Case]) -> list[Case | None]:
        """Each with its right answer as the anchor gives it now, or None where the anchor now refuses it."""

    def listing(self, cases: Iterable[Case], parent: str) -> str:
        """The source of an evaluator that yields these cases, and keeps the check of its `parent`."""

    def tracer(self, champion: Candidate | None, *, probing: bool) -> Tracer:
        """With `probing`, the mutants of the champion that a case kills count among its traits."""

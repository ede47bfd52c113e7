"""The seam between the tracks of a program task and the models that write for them.

A brief holds all that a model may know for one slot, as it stood when the slot was planned. It never holds the
anchor's source. Every text in it is bounded, apart from the sources themselves.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal, Protocol, TypeAlias, TypeVar

from coevolve.arena.layout import PYTHON, Layout
from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context
from coevolve.core.identity import Json
from coevolve.core.track import Planning, Proposal, Track
from coevolve.core.usage import Usage

GoalName: TypeAlias = Literal["correct", "fast", "score"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """The task, as a model is told it.

    `signature` is such as "merge(intervals)". `seconds` and `memory_mb` limit one call. `files` are the paths that a
    program may import or open. Without an anchor (`anchored` is false), `examples` are the only truth. A program
    that an external evaluator runs has no `function`.
    """

    description: str
    function: str
    signature: str
    goal: GoalName
    seconds: float
    memory_mb: int
    anchored: bool = True
    files: Sequence[str] = ()
    examples: Sequence[str] = ()
    layout: Layout = PYTHON

    @property
    def subject(self) -> str:
        return f"`{self.signature}`" if self.function else f"a program in {self.layout.language}"


@dataclass(frozen=True, slots=True)
class Entry:
    """A member of a population. `summary` says in a sentence how it does, such as "Passes 41 of 44 cases"."""

    candidate: Candidate
    summary: str


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a gate refused a text. `cause` is a short fixed word to count by, and `message` is for the model."""

    cause: str
    message: str


Gate: TypeAlias = Callable[[str, Context], Awaitable[Fault | None]]
"""Tries a whole source in the sandbox, and gives None if it may be proposed. It reads no track's state."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ProgramBrief:
    """`parent` is None where there is no program yet. `elites` are up to three others that differ from it.

    `failures` are the parent's worst cases, a line each: the call, what was expected and what came. `setbacks` say how
    recent children of this parent did worse. `evaluator` is the best evaluator's source, if the task shows it.
    The gate refuses a program that does not load, lacks the function, or runs on none of the first cases.
    """

    statement: Statement
    generation: int
    gate: Gate
    parent: Entry | None
    elites: Sequence[Entry] = ()
    failures: Sequence[str] = ()
    setbacks: Sequence[str] = ()
    evaluator: str | None = None
    prompt: Candidate | None = None
    island: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluatorBrief:
    """`programs` are those to break, best first. `known` are counter-examples already found, a line each.

    The gate asks that `cases(rng)` runs within limits, yields from 1 to `most_cases` tuples of arguments (more are
    ignored), yields the same for the same seed, that the anchor admits them, and that `check`, if there is one,
    accepts the right outputs. With goal "fast" an evaluator also gains by inputs on which the programs are slow, and
    with "score" by instances on which they fall short of the best known.
    """

    statement: Statement
    generation: int
    gate: Gate
    parent: Entry | None
    most_cases: int
    elites: Sequence[Entry] = ()
    programs: Sequence[Entry] = ()
    known: Sequence[str] = ()
    setbacks: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Credit:
    """What one model slot came to. `gain` is the child's score less its parent's, both on the same panel, within -1
    and 1. It is None for a slot that gave no valid new candidate, and `cause` then says why."""

    attempt: Attempt
    gain: float | None
    cause: str = ""


Brief = TypeVar("Brief", contravariant=True)


class Writer(Protocol[Brief]):
    """The model operator of one track. The track saves and restores the writer's state with its own."""

    def propose(self, brief: Brief, rng: Random) -> Proposal:
        """Changes no state. The attempt's origin, failed or not, has the operator "model", the parent's id first among
        its parents, the model's name, and for a program the brief's prompt id and island. A candidate is
        `Candidate.of_text(track, source, normalise_code(source), generation=brief.generation, origin=origin)`."""

    def credit(self, credits: Sequence[Credit]) -> None:
        """Called once in each assessment, with this writer's slots in order."""

    def estimate(self) -> Usage:
        """The likely cost of one slot."""

    def save(self) -> Json: ...

    def restore(self, state: Json) -> None: ...


class PromptTrack(Track, Protocol):
    """The first track of a program task. It is there, idle, with no model too."""

    @property
    def best(self) -> Candidate: ...

    def deal(self, count: int, planning: Planning) -> Sequence[Candidate]:
        """A prompt for each of the program track's model slots. Changes no state."""

    def credit(self, credits: Sequence[Credit]) -> None:
        """Called by the program track as it is assessed, which is after this track's assessment and before its
        `save`. The prompt is `attempt.origin.prompt`, which with a lag may have left the population since."""

    def estimate(self) -> Usage:
        """The likely cost of one generation."""

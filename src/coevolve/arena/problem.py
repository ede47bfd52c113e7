"""A program task with its files read: all that the tracks are built from."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from coevolve.arena.briefs import GoalName
from coevolve.arena.cases import Case
from coevolve.arena.signatures import Signature
from coevolve.core.candidate import SEED, Candidate, Origin
from coevolve.core.execution import Limits
from coevolve.core.fitness import Descriptor
from coevolve.core.normalise import normalise_code

PROGRAM, EVALUATOR = "program", "evaluator"


@dataclass(frozen=True, slots=True)
class Slots:
    """How many proposals each operator of a track makes in a generation, and how many members survive."""

    population: int
    model: int = 0
    builtin: int = 0

    @property
    def frozen(self) -> bool:
        return not (self.model or self.builtin)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The first of `programs` is the start, which gains are measured from. There may be none.

    `files` are what programs and evaluators may import and open. `max_cases` bounds an evolved evaluator. With
    `fresh_cases`, the seed evaluator is drawn again in each generation.
    """

    description: str
    function: str
    goal: GoalName
    programs: tuple[Candidate, ...]
    evaluator: Candidate
    limits: Limits
    examples: tuple[Case, ...] = ()
    opponents: tuple[Candidate, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    descriptors: tuple[Descriptor, ...] = ()
    show_evaluator: bool = False
    max_cases: int = 16
    fresh_cases: bool = False

    @property
    def start(self) -> Candidate | None:
        return self.programs[0] if self.programs else None

    @cached_property
    def signature(self) -> Signature | None:
        """The start's. None where no `def` at its top level shows it."""
        return signature_in(self.start.text, self.function) if self.start else None


def candidate_of(track: str, source: str, *, generation: int = 0, origin: Origin = SEED) -> Candidate:
    return Candidate.of_text(track, source, normalise_code(source), generation=generation, origin=origin)


def parse(source: str) -> ast.Module:
    """The syntax tree, without the warnings that odd but legal source draws."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def definition(source: str, name: str) -> ast.FunctionDef | None:
    """The last top-level function of that name."""
    found = [node for node in parse(source).body if isinstance(node, ast.FunctionDef) and node.name == name]
    return found[-1] if found else None


def signature_in(source: str, name: str) -> Signature | None:
    """None too for source that does not parse."""
    try:
        function = definition(source, name)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return Signature.of(function) if function else None

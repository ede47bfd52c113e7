"""A program task with its files read: all that the tracks are built from."""

from dataclasses import dataclass

from coevolve.core.candidate import SEED, Candidate, Origin
from coevolve.core.fitness import Descriptor
from coevolve.core.identity import normalise_code
from coevolve.programs.cases import Case
from coevolve.programs.goals import Goal

PROMPT, PROGRAM, EVALUATOR = "prompt", "program", "evaluator"
ANCHOR = "anchor"
"""The opponent's name in an evaluator's trial."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The first of `programs` is the start, which gains are measured from. There may be none.

    `max_cases` bounds an evolved evaluator. With `fresh_cases`, the seed evaluator is drawn again in each generation.
    """

    description: str
    goal: Goal
    programs: tuple[Candidate, ...]
    evaluator: Candidate
    examples: tuple[Case, ...] = ()
    opponents: tuple[Candidate, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    show_evaluator: bool = False
    max_cases: int = 16
    fresh_cases: bool = False

    @property
    def start(self) -> Candidate | None:
        return self.programs[0] if self.programs else None

    @property
    def baselines(self) -> tuple[Candidate, ...]:
        """The programs that must meet a case for another's result there to be judged."""
        return self.programs[:1] if self.goal.scored else ()


def candidate_of(track: str, source: str, *, generation: int = 0, origin: Origin = SEED) -> Candidate:
    return Candidate.of_text(track, source, normalise_code(source), generation=generation, origin=origin)

"""The cases that programs are ranked on, and the hall of fame: the counter-examples that stay among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from coevolve.core.identity import content_id
from coevolve.programs.cases import Case, distinct


@dataclass(frozen=True, slots=True)
class HallEntry:
    """A case that broke the champion `program`, which gave `got`. It came from `evaluator`."""

    case: Case
    got: str
    program: str
    evaluator: str
    generation: int


@dataclass(frozen=True)
class Panel:
    """`home` are the user's own cases: the examples and the seed evaluator's, in the draw numbered `draw`. `suites`
    are the cases of the leading evaluators, by their ids. `hall` is the hall of fame, oldest first."""

    home: tuple[Case, ...] = ()
    draw: int = 0
    suites: dict[str, tuple[Case, ...]] = field(default_factory=dict)
    hall: tuple[HallEntry, ...] = ()

    @cached_property
    def cases(self) -> list[Case]:
        evolved = (case for suite in self.suites.values() for case in suite)
        return distinct([*self.home, *(entry.case for entry in self.hall), *evolved])

    @cached_property
    def id(self) -> str:
        return content_id(sorted(case.id for case in self.cases))

    @cached_property
    def by_size(self) -> list[int]:
        """The indexes of the cases, smallest first."""
        return sorted(range(len(self.cases)), key=lambda at: len(self.cases[at].args))


def add_counter_example(
    hall: Sequence[HallEntry], new: HallEntry, *, still_fails: Callable[[Case], bool], capacity: int
) -> tuple[HallEntry, ...]:
    """Above `capacity`, evict the oldest case that every survivor passes, or else the oldest."""
    if any(entry.case == new.case for entry in hall):
        return tuple(hall)
    kept = list(hall)
    while len(kept) >= capacity:
        kept.remove(next((entry for entry in kept if not still_fails(entry.case)), kept[0]))
    return (*kept, new)

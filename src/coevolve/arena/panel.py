"""The cases that programs are ranked on, and the counter-examples that stay among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from coevolve.arena.cases import Case, distinct, pack, unpack
from coevolve.core.identity import Json, content_id


@dataclass(frozen=True, slots=True)
class Exhibit:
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
    hall: tuple[Exhibit, ...] = ()

    @cached_property
    def cases(self) -> list[Case]:
        evolved = (case for suite in self.suites.values() for case in suite)
        return distinct([*self.home, *(exhibit.case for exhibit in self.hall), *evolved])

    @cached_property
    def id(self) -> str:
        return content_id(sorted(case.id for case in self.cases))


def hung(hall: Sequence[Exhibit], new: Sequence[Exhibit], bites: Callable[[Case], bool], size: int) -> list[Exhibit]:
    """The hall with the new exhibits. Beyond `size`, the oldest that no longer bites any survivor makes room."""
    known = {exhibit.case.id for exhibit in hall}
    kept = [*hall, *(exhibit for exhibit in new if exhibit.case.id not in known)]
    while len(kept) > size:
        kept.remove(next((each for each in kept if each.case.id in known and not bites(each.case)), kept[0]))
    return kept


def pack_hall(hall: Sequence[Exhibit]) -> Json:
    return [(pack([each.case]), each.got, each.program, each.evaluator, each.generation) for each in hall]


def unpack_hall(packed: Json) -> tuple[Exhibit, ...]:
    return tuple(Exhibit(unpack(case)[0], *rest) for case, *rest in packed)

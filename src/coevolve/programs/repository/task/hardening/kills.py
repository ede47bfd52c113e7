"""Which cases kill which mutants, and a greedy set cover of the mutants."""

import asyncio
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TypeVar

from coevolve.programs.cases import Case
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import Anchor
from coevolve.programs.repository.task.hardening.mutants import Mutant
from coevolve.programs.repository.task.threads import in_thread

K = TypeVar("K", bound=Hashable)


class KillMatrix:
    """Mutants go by their number. A case kills one where it differs from the original, at some place among its
    outcomes. What is known is kept in memory. So many mutants run at once as there are `processes`."""

    def __init__(self, anchor: Anchor, mutants: Sequence[Mutant], processes: int) -> None:
        self.anchor, self.mutants = anchor, mutants
        self._places: dict[tuple[int, str], int | None] = {}
        self._processes = asyncio.Semaphore(processes)

    async def kills(self, numbers: Sequence[int], cases: Sequence[Case]) -> dict[Case, dict[int, int]]:
        """For each case, the mutants that it kills, each with the place."""
        await asyncio.gather(*(self._fill(number, cases) for number in numbers))
        return {
            case: {number: at for number in numbers if (at := self._places[number, case.args]) is not None}
            for case in cases
        }

    async def _fill(self, number: int, cases: Sequence[Case]) -> None:
        async with self._processes:
            while new := [case.args for case in cases if (number, case.args) not in self._places]:
                scripts = list(map(Script.parse, new))
                trials = await in_thread(self.anchor.trials, self.mutants[number].source, scripts)
                for text, trial in zip(new, trials, strict=True):
                    if trial.status != "skipped":
                        self._places[number, text] = (
                            None if trial.ok or trial.status == NOT_LOADED else trial.detail["at"]
                        )


def cover(kills: Mapping[K, Collection[int]], size: Callable[[K], int]) -> list[K]:
    """Each pick kills the most that still live. The smaller wins a tie, and then the earlier. A pick is dropped
    if later ones kill all that it does."""
    left, chosen = {number for each in kills.values() for number in each}, []
    while left:
        chosen.append(max(kills, key=lambda key: (len(left.intersection(kills[key])), -size(key))))
        left -= set(kills[chosen[-1]])
    for key in list(chosen):
        if set(kills[key]) <= {number for other in chosen if other != key for number in kills[other]}:
            chosen.remove(key)
    return chosen

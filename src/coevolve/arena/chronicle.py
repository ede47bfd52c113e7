"""Who has been champion, in bounded space."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from coevolve.core.identity import Json

REIGNS = 8  # As many rows as a heat map shows well.
REMEMBERED = 16


class Reign(NamedTuple):
    """The program that took the lead in `generation`, and the evaluator that led when its reign ended."""

    generation: int
    program: str
    evaluator: str | None = None


@dataclass(frozen=True)
class Chronicle:
    """`reigns` are spread over the run, from the first to the present one. `recent` are the last champions, and
    `returns` counts how often one of those took the lead again. The present one has `stood` that many generations."""

    reigns: tuple[Reign, ...] = ()
    recent: tuple[str, ...] = ()
    returns: int = 0
    stood: int = 0

    @classmethod
    def of(cls, state: Json) -> "Chronicle":
        reigns = tuple(Reign(*reign) for reign in state["reigns"])
        return cls(reigns, tuple(state["recent"]), state["returns"], state["stood"])

    def crowned(self, program: str, generation: int) -> "Chronicle":
        if self.recent[-1:] == (program,):
            return self
        reigns = [*self.reigns, Reign(generation, program)]
        if len(reigns) > REIGNS:
            del reigns[min(range(1, REIGNS), key=lambda at: reigns[at + 1].generation - reigns[at - 1].generation)]
        return Chronicle(tuple(reigns), (*self.recent, program)[-REMEMBERED:], self.returns + (program in self.recent))

    def challenged(self, evaluator: str) -> "Chronicle":
        last = (reign._replace(evaluator=evaluator) for reign in self.reigns[-1:])
        return replace(self, reigns=(*self.reigns[:-1], *last), stood=self.stood + 1)

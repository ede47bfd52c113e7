"""The built-in operator for external programs: edits of Python, and the numbers of any other language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

from coevolve.authoring.brief import Draft
from coevolve.authoring.markers import lines_of, regions
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.mutators.code.numbers import step
from coevolve.mutators.code.operators import crossover, mutate, tune
from coevolve.programs.statement import Layout
from coevolve.search.parts import Operator, Slot

# Strings and comments are matched too, so that a number inside one is passed over.
TOKEN = re.compile(
    r'"(?:\\.|[^"\\])*"|//.*|/\*.*|(?<![\w.])(?P<number>\d{1,15}(?:\.\d+)?(?:[eE][+-]?\d{1,2})?)(?![\w.])'
)
TRIES = 8
EDIT_SHARE = 0.25  # With no failing case to aim at, an edit seldom helps and a number often does.


@dataclass(frozen=True)
class TextEditor(Operator):
    """Fills `slots` in a generation, as far as it finds untried edits."""

    layout: Layout
    slots: int
    crossover_rate: float

    def count(self) -> int:
        return self.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Attempt]:
        for slot in slots:
            if slot.parents.members and (child := self._untried(slot)):
                yield Attempt.made(child)

    def _untried(self, slot: Slot) -> Candidate | None:
        layout, rng = self.layout, slot.rng
        for _ in range(TRIES):
            parent = slot.parents.draw(rng).candidate
            mate = slot.parents.draw(rng).candidate if rng.random() < self.crossover_rate else parent
            if made := edited(layout.draft(parent.text), None if mate == parent else layout.draft(mate.text), rng):
                draft, operator = made
                parents = (parent.id, mate.id) if operator == "crossover" else (parent.id,)
                origin = Origin(operator, parents, island=slot.island)
                child = replace(layout.program(draft), generation=slot.planning.generation, origin=origin)
                if not slot.planning.history.tried(child.id):
                    return child
        return None


def edited(draft: Draft, mate: Draft | None, rng: Random) -> tuple[Draft, str] | None:
    """A child with one file changed, and the operator's name."""
    for name in rng.sample(list(draft.files), len(draft.files)):
        text = draft.files[name]
        if draft.syntax(name) == "python":
            variant = crossover(text, mate.files[name], rng) if mate else None
            variant = variant or (None if rng.random() < EDIT_SHARE else tune(text, rng)) or mutate(text, rng)
            child = (variant.source, variant.operator) if variant else None
        else:
            child = (moved, "constant") if (moved := _number_moved(text, rng)) else None
        if child:
            return Draft({**draft.files, name: child[0]}, draft.language), child[1]
    return None


def emptied(draft: Draft) -> Draft:
    """The program without the lines that may evolve."""

    def rest(text: str) -> str:
        free = {at for span in regions(text) for at in span}
        return "".join(line for at, line in enumerate(lines_of(text)) if free and at not in free)

    return Draft({name: rest(text) for name, text in draft.files.items()}, draft.language)


def _number_moved(text: str, rng: Random) -> str | None:
    lines = lines_of(text)
    free = [at for span in regions(text) or [range(len(lines))] for at in span]
    found = [(at, match) for at in free for match in TOKEN.finditer(lines[at]) if match["number"]]
    if not found:
        return None
    values = [int(match[0]) if match[0].isdecimal() else float(match[0]) for _, match in found]
    weights = [0.1 if isinstance(value, int) and value <= 2 else 1.0 for value in values]
    [choice] = rng.choices(range(len(found)), weights)
    (at, match), new = found[choice], step(values[choice], rng)
    lines[at] = f"{lines[at][: match.start()]}{f'({new})' if new < 0 else new}{lines[at][match.end() :]}"
    return "".join(lines)

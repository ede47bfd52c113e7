"""The built-in operator for a function of a repository: those edits that are meant to save time, each tried once."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import lines_of
from coevolve.core.candidate import Attempt, Origin
from coevolve.mutators.code.hints import Variant
from coevolve.mutators.code.operators import neighbourhood
from coevolve.mutators.code.source import ParsedSource, compiles
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.problem import PROGRAM, candidate_of
from coevolve.programs.repository.task.pieces import parse
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.target import Target
from coevolve.search.parts import Operator, Slot

# Deleting or moving a statement of maintained code is faster only where it is wrong, and a cache outlives the call.
SPEED_EDITS = ("set", "count", "hoist", "shortcut")
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class SpeedEditor(Operator):
    """Fills up to `slots` in a generation, with edits of the fastest valid programs first."""

    target: Target
    slots: int
    assessor: ProgramAssessor

    def count(self) -> int:
        return self.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Attempt]:
        taken: set[str] = set()
        for slot in slots:
            untried = (each for each in self._attempts(slot) if each.candidate and each.candidate.id not in taken)
            if (attempt := next(untried, None)) and attempt.candidate:
                taken.add(attempt.candidate.id)
                yield attempt

    def _attempts(self, slot: Slot) -> Iterator[Attempt]:
        """Of the best and the start only: an edit that gained nothing is no base for another."""
        parents = [each.candidate for each in slot.parents.members[:1] if each.fitness.valid]
        for parent in [*parents, *filter(None, [self.assessor.start])]:
            for variant in edits(self.target, parent.text):
                origin = Origin(variant.operator, (parent.id,), island=slot.island)
                child = candidate_of(PROGRAM, variant.source, generation=slot.planning.generation, origin=origin)
                if not slot.planning.history.tried(child.id):
                    yield Attempt.made(child)

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        return not edits(self.target, self.target.excerpt)


@lru_cache(maxsize=32)
def edits(target: Target, program: str) -> list[Variant]:
    """The likeliest first."""
    source, found = ParsedSource(program), []
    once = list(_outermost_iterables(source))
    for edit in sorted(neighbourhood(program, Random(0), speed=True), key=lambda edit: -edit.weight):
        is_idle = edit.operator == "hoist" and any(low <= edit.splices[-1][0] < high for low, high in once)
        if edit.operator in SPEED_EDITS and not is_idle and compiles(text := source.apply(edit.splices)):
            text = _imports_on_top(text, program)
            try:
                spliced(target, text)
            except Unusable:
                continue
            found.append(Variant(text, edit.operator))
    return found


def _outermost_iterables(source: ParsedSource) -> Iterator[tuple[int, int]]:
    """Their spans. They are worked out once as it is, so hoisting from them could win only by noise."""
    for node in ast.walk(source.tree):
        if isinstance(node, _LOOPS) and not any(isinstance(each, _LOOPS) for each in source.ancestors(node)):
            if isinstance(node, ast.For):
                yield source.span(node.iter)
            elif not isinstance(node, ast.While):
                yield source.span(node.generators[0].iter)


def _imports_on_top(text: str, parent: str) -> str:
    """An edit imports what it needs on the spot, where a maintainer would not."""
    lines = lines_of(text)
    for node in ast.walk(parse(text)):
        if isinstance(node, ast.ImportFrom) and node.col_offset and (line := ast.unparse(node)) not in parent:
            return "".join([f"{line}\n\n\n", *lines[: node.lineno - 1], *lines[node.lineno :]])
    return text

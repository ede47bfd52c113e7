"""The built-in operators on programs. All are pure: one source, random stream and set of hints give one result.

Every result compiles, differs from its parent, keeps its comments, and changes nothing outside EVOLVE-BLOCK markers.
Source that is not Python has no variants.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from random import Random

from coevolve.mutators.code import calls, conditions, differences, numbers, recursion, speedups, statements, symbols
from coevolve.mutators.code.differences import distance
from coevolve.mutators.code.guards import guards
from coevolve.mutators.code.hints import NO_HINTS, Hints, Variant
from coevolve.mutators.code.program import Clues, Program, clues_in, read
from coevolve.mutators.code.source import UNREADABLE, CodeEdit, Located, ParsedSource, compiles

__all__ = ["crossover", "distance", "mutants", "mutate", "neighbourhood", "shuffled", "tune", "variants"]

Operator = Callable[[Program, Located], Iterable[CodeEdit]]
_FAULTS: tuple[Operator, ...] = (
    *(symbols.operators, symbols.comparisons, symbols.constants, symbols.templates, symbols.members),
    *(calls.relatives, calls.arguments, calls.additions, calls.removals, calls.idioms),
    *(statements.deletions, statements.branches),
)
_ALL: tuple[Operator, ...] = (
    *_FAULTS,
    *(symbols.names, conditions.conditions, conditions.filters),
    *(statements.moves, statements.insertions, statements.exits, statements.results, recursion.loops),
)
_SPEED: tuple[Operator, ...] = (
    *(speedups.sets, speedups.counters, speedups.hoists, speedups.caches, speedups.shortcuts),
    *(symbols.comparisons, calls.removals, statements.deletions, statements.moves, statements.insertions),
)
_SITES = 400  # Places edited in one go: all of a function of forty lines, and the most suspicious of a longer one.
_UNSUSPECTED = 0.02  # A line that no failing case ran can still be at fault, by not being reached.
_TRIES = 20


def neighbourhood(source: str, rng: Random, hints: Hints = NO_HINTS, *, speed: bool = False) -> list[CodeEdit]:
    """Every single edit, or with `speed` those that may save time. Unlike variants, some may not compile."""
    if (program := _read(source, hints)) is None:
        return []
    edits = _edits(program, _SPEED if speed else _ALL, rng, hints.suspicion)
    edits += [edit for edit in guards(program, hints) if program.allows(edit.splices)]
    return [*edits, *_everywhere(edits)]


def variants(source: str, rng: Random, hints: Hints = NO_HINTS) -> Iterator[Variant]:
    """Distinct single edits in random order, the likelier repairs sooner."""
    if program := _read(source, hints):
        yield from _made(program, shuffled(neighbourhood(source, rng, hints), rng))


def mutate(source: str, rng: Random, hints: Hints = NO_HINTS) -> Variant | None:
    """One edit, at a place drawn by suspicion. Much quicker than the first of `variants`."""
    program = _read(source, hints)
    if program is None or not program.sites:
        return None
    weights = [_suspicion(program, site, hints.suspicion) for site in program.sites]
    for site in rng.choices(program.sites, weights, k=_TRIES):
        edits = [edit for operator in _ALL for edit in operator(program, site) if program.allows(edit.splices)]
        if variant := next(_made(program, shuffled(edits, rng)), None):
            return variant
    return next(variants(source, rng, hints), None)


def mutants(source: str, rng: Random, hints: Hints = NO_HINTS) -> Iterator[Variant]:
    """Small faults of the kinds that people make, for evaluators to expose."""
    if program := _read(source, hints):
        yield from _made(program, shuffled(_edits(program, _FAULTS, rng, {}), rng))


def crossover(first: str, second: str, rng: Random, base: str | None = None) -> Variant | None:
    """`first` with some of `second`'s lines. Given their common ancestor, it gains `second`'s changes and keeps its
    own where it can."""
    try:
        ours, theirs = ParsedSource(first), ParsedSource(second)
        hunks = [hunk for hunk in differences.hunks(ours, theirs) if ours.allows((hunk,))]
        own = differences.hunks(ours, ParsedSource(base)) if base else []
    except UNREADABLE:
        return None
    mixes = [[hunk for hunk in hunks if hunk not in own]] if own else []
    mixes += [[hunk for hunk in hunks if rng.random() < 0.5] for _ in range(_TRIES)]
    edits = [CodeEdit("crossover", 1.0, tuple(mix)) for mix in mixes]
    edits += [edit for edit in shuffled(list(differences.grafts(ours, theirs)), rng) if ours.allows(edit.splices)]
    return next((variant for variant in _made(ours, edits) if variant.source != second), None)


def tune(source: str, rng: Random, hints: Hints = NO_HINTS) -> Variant | None:
    """Move one numeric constant, or sometimes several at once."""
    program = _read(source, hints)
    knobs = numbers.tunable(program) if program else []
    if program is None or not knobs:
        return None

    def step() -> CodeEdit:
        chosen = rng.choices([node for node, _ in knobs], [weight for _, weight in knobs], k=rng.choice((1, 1, 2, 3)))
        return CodeEdit("tuning", 1.0, tuple(numbers.moved(program, node, rng) for node in dict.fromkeys(chosen)))

    return next(_made(program, (step() for _ in range(_TRIES))), None)


def _read(source: str, hints: Hints) -> Program | None:
    try:
        return read(source, Clues() if hints is NO_HINTS else clues_in(hints))
    except UNREADABLE:
        return None


def _edits(
    program: Program, operators: Sequence[Operator], rng: Random, suspicion: Mapping[int, float]
) -> list[CodeEdit]:
    aimed = [(site, _suspicion(program, site, suspicion)) for site in program.sites if program.touches(site)]
    if len(aimed) > _SITES:
        aimed = sorted(aimed, key=lambda pair: rng.expovariate(pair[1]))[:_SITES]
    return [
        CodeEdit(edit.operator, edit.weight * weight, edit.splices, edit.motif)
        for site, weight in aimed
        for operator in operators
        for edit in operator(program, site)
        if program.allows(edit.splices)
    ]


def _suspicion(program: Program, site: Located, suspicion: Mapping[int, float]) -> float:
    statement = program.statement(site)
    if not suspicion or isinstance(statement, ast.FunctionDef) or program.parents[statement] is program.tree:
        return 1.0  # These lines run when the module loads, so no call's trace holds them.
    seen = max(suspicion.get(site.lineno, 0.0), suspicion.get(statement.lineno, 0.0))
    # A line that every case runs scores low, yet faults are common there, so the score only tilts the weights.
    return 0.5 + 0.5 * seen if seen else _UNSUSPECTED


def _everywhere(edits: Sequence[CodeEdit]) -> Iterator[CodeEdit]:
    """A mistake that was made once was often made each time."""
    alike: dict[tuple[str, str], list[CodeEdit]] = {}
    for edit in edits:
        if edit.motif:
            alike.setdefault((edit.operator, edit.motif), []).append(edit)
    for (operator, _), group in alike.items():
        splices = sorted(splice for edit in group for splice in edit.splices)
        if len(group) > 1 and all(one[1] <= other[0] for one, other in pairwise(splices)):
            yield CodeEdit(operator, 0.7 * max(edit.weight for edit in group), tuple(splices))


def shuffled(edits: list[CodeEdit], rng: Random) -> list[CodeEdit]:
    """Drawn by weight, without replacement."""
    return sorted(edits, key=lambda edit: rng.expovariate(edit.weight))


def _made(source: ParsedSource, edits: Iterable[CodeEdit]) -> Iterator[Variant]:
    seen = {source.text}
    for edit in edits:
        text = source.apply(edit.splices)
        if text not in seen:
            seen.add(text)
            if compiles(text):
                yield Variant(text, edit.operator)

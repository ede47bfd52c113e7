"""Mutants of the target and its helpers, and which of them a set of pytest tests lets live."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from coevolve.authoring.markers import lines_of
from coevolve.mutators.code.operators import mutants
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.suite import pytest_arguments, run_tests
from coevolve.programs.repository.task.guest import run_guest
from coevolve.programs.repository.task.patch import changed_lines, with_source
from coevolve.programs.repository.task.pieces import FunctionNode, Piece, first_line, indented, parse, pieces
from coevolve.programs.repository.task.target import Target

HELPERS_SHARE = 0.4  # Of the mutants, where the target alone would fill them all.
MOSTLY_EQUIVALENT = ("addition", "idiom")  # Such as list(x) or float(n). They would bury the survivors that matter.
SUITE_SECONDS, SECONDS_A_MUTANT = 1200.0, 10.0


@dataclass(frozen=True)
class Mutant:
    """`source` is the whole file, with one fault in `function`, which is the key of a piece."""

    source: str
    function: str

    @classmethod
    def of(cls, target: Target, piece: Piece, text: str) -> "Mutant":
        lines = lines_of(target.source)
        head, tail = lines[: piece.lines.start], lines[piece.lines.stop :]
        return cls("".join([*head, indented(text, piece.indent), *tail]), piece.key)

    def line(self, target: Target) -> int:
        went, came = changed_lines(target.source, self.source)
        return min(went + came)

    def describe(self, target: Target) -> str:
        old, new = (
            " ".join(lines_of(source)[line - 1].strip() for line in lines[:3])
            for source, lines in zip(
                (target.source, self.source), changed_lines(target.source, self.source), strict=True
            )
        )
        return f"`{old}` becomes `{new}`" if old and new else f"`{old}` is left out" if old else f"`{new}` is added"


def mutants_of(target: Target, rng: Random, most: int) -> list[Mutant]:
    """Up to `most`, in the file's order. The likelier faults are the likelier to be among them."""
    own, *others = (_mutants_of(piece, target, rng, most) for piece in target.editable)
    size = max(map(len, others), default=0)
    in_turn = [each[at] for at in range(size) for each in others if at < len(each)]
    chosen = in_turn[: max(int(HELPERS_SHARE * most), most - len(own))]
    return sorted([*own[: most - len(chosen)], *chosen], key=lambda mutant: mutant.line(target))


def _mutants_of(piece: Piece, target: Target, rng: Random, most: int) -> list[Mutant]:
    faults = (each.source for each in mutants(piece.text, rng) if each.operator not in MOSTLY_EQUIVALENT)
    distinct = {ast.dump(parse(text)): text for text in islice(faults, most)}
    distinct.pop(ast.dump(parse(piece.text)), None)
    return [Mutant.of(target, piece, text) for text in distinct.values()]


def surviving(
    project: Project, target: Target, among: Sequence[Mutant], tests: Sequence[str] = (), left_out: Collection[str] = ()
) -> list[Mutant]:
    """Those that pass the files of `tests`, by default the whole suite, apart from the tests `left_out` and those that
    the original fails. Raises GuestFailed."""
    plan = {
        "path": target.path,
        "lines": [line + 1 for piece in target.editable for line in piece.lines],
        "arguments": ["--assert=plain", *pytest_arguments(project, tests)],
        "left_out": list(left_out),
        "mutants": [_planned(mutant, target) for mutant in among],
    }
    found = run_guest(project, "survivors", plan, seconds=SUITE_SECONDS + SECONDS_A_MUTANT * len(among))

    def passes(mutant: Mutant) -> bool:
        if not found["reaching"]:
            return True
        run = run_tests(
            with_source(project, target, mutant.source), found["reaching"], stop_at_failure=True, seconds=60
        )
        return not run.failed and not run.problem

    fates = zip(among, found["fates"], strict=True)
    return [mutant for mutant, fate in fates if fate == "alive" or (fate == "unknown" and passes(mutant))]


def _planned(mutant: Mutant, target: Target) -> dict[str, object]:
    """The guest compiles the function at its own line, under its classes' bare names."""
    old = next(each for each in target.editable if each.key == mutant.function)
    lines = lines_of(mutant.source)
    stop = old.lines.stop + len(lines) - len(lines_of(target.source))
    classes = old.owner.split(".") if old.owner else []
    heads = [f"{old.indent[:depth]}class {name}:\n" for depth, name in enumerate(classes)]
    heads = heads or ["if True:\n"] * bool(old.indent)
    program = "\n" * (old.lines.start - len(heads)) + "".join([*heads, *lines[old.lines.start : stop]])
    new = next(each.node for each in pieces(program) if each.is_function)
    assert isinstance(old.node, FunctionNode) and isinstance(new, FunctionNode)
    changed = set(changed_lines(target.source, mutant.source)[0])
    return {
        "function": old.names[0],
        "first_line": first_line(old.node),
        "program": program,
        "lines": _lines_that_lead_to(changed, old.node),
        "same_signature": ast.dump(old.node.args) == ast.dump(new.args),
    }


def _lines_that_lead_to(changed: set[int], function: FunctionNode) -> list[int]:
    """A test that runs none of these cannot tell the mutant from the original."""
    found: set[int] = set()
    statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)]
    for line in changed or {function.lineno}:
        spans = [range(node.lineno, (node.end_lineno or 0) + 1) for node in statements]
        holding = sorted((span for span in spans if line in span), key=len)
        found.update(holding[0] if holding else spans[0])
    return sorted(found)

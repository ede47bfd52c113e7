"""A problem whose program is one Python function with plain arguments."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from coevolve.core.execution import Limits
from coevolve.programs.function.signatures import Signature
from coevolve.programs.problem import Problem


@dataclass(frozen=True, kw_only=True)
class FunctionProblem(Problem):
    """`limits` are for one call. `files` are what programs and evaluators may import and open."""

    function: str
    limits: Limits
    files: Mapping[str, bytes] = field(default_factory=dict)

    @cached_property
    def signature(self) -> Signature | None:
        """The start's. None where no `def` at its top level shows it."""
        return signature_in(self.start.text, self.function) if self.start else None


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

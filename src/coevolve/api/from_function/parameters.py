"""What to pass for each parameter, from its hint, its doctests and its default."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from coevolve.api.from_function.reading import compared_constants
from coevolve.api.from_function.shapes import Shape, of_hint, of_values, union
from coevolve.mutators.inputs.literals import literal
from coevolve.programs.function.signatures import Signature


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """`omitted` holds its default, if it has one. `notable` are values that the function compares it with.

    `shape` is None where nothing says what it is. `rest` marks *args, whose shape is that of each item.
    """

    name: str
    shape: Shape | None
    hint: ast.expr | None = None
    omitted: tuple[Any, ...] = ()
    notable: tuple[Any, ...] = ()
    keyword: bool = False
    rest: bool = False
    guessed: bool = False

    @property
    def default(self) -> str:
        """As source, or "" if the parameter is required."""
        return "".join(map(literal, self.omitted))

    @property
    def known(self) -> Shape:
        """The shape, with the default."""
        return _including([self.shape] if self.shape else [], self.omitted)

    def draw(self) -> str:
        draw, shape = self.known.draw(), self.known
        if self.rest:
            return f"*[{draw} for _ in range(rng.randint(1, 3))]"
        notable = [literal(value) for value in self.notable if shape.holds(value)]
        usual = [] if self.default in ("", "None") else [self.default]
        if shape.kind in ("bool", "literal") or not (choices := list(dict.fromkeys([*usual, *notable]))):
            return draw
        return f"rng.choice([{', '.join([*choices, *[draw] * (1 if usual else len(choices))])}])"

    def admits(self) -> str:
        if self.rest:
            return f"all({self.known.admits('one')} for one in {self.name})"
        return self.known.admits(self.name)

    def taking(self, shape: Shape) -> "Parameter":
        return replace(self, shape=shape, guessed=True)


def parameters_of(
    function: ast.FunctionDef,
    calls: Sequence[Mapping[str, Any]],
    defaults: Mapping[str, Any],
    aliases: Mapping[str, ast.expr],
) -> list[Parameter]:
    """In the order of a case's values. They end before the first whose default is not plain data.

    `calls` are the doctests' arguments, and `aliases` the module's names for types.
    """
    signature = Signature.of(function)
    hints = {node.arg: node.annotation for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    found = []
    for name in [*signature.names, *filter(None, [signature.rest])]:
        if name in signature.defaults and name not in defaults:
            break
        shown = [call[name] for call in calls if name in call]
        shape = of_hint(hints[name], aliases) or of_values([value for value in shown if value is not None])
        if shape is None and defaults.get(name) is not None:
            shape = of_values([defaults[name]])
        parameter = Parameter(
            name=name,
            shape=_including([shape], shown) if shape else None,
            hint=hints[name],
            omitted=(defaults[name],) if name in defaults else (),
            notable=compared_constants(function, name),
            keyword=name in signature.keywords,
            rest=name == signature.rest,
        )
        found.append(parameter)
    return found


def _including(shapes: Sequence[Shape], values: Sequence[Any]) -> Shape:
    outside = [value for value in values if not any(shape.holds(value) for shape in shapes)]
    return union([*shapes, *(of_values([value]) or Shape("literal", choices=(value,)) for value in outside)])


def draws(parameters: Sequence[Parameter]) -> str:
    """The source of a tuple of arguments."""
    return f"({''.join(f'{each.draw()}, ' for each in parameters).rstrip()})"

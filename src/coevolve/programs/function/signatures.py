"""A function's parameters, as the values of a case fill them: the positional ones, and then the keyword-only ones."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from coevolve.mutators.inputs.literals import Args


@dataclass(frozen=True)
class Signature:
    """The first `unnamed` of `positional` cannot be passed by name. `defaults` holds source text. `rest` and `options`
    are the names of *args and **kwargs."""

    positional: tuple[str, ...]
    keywords: tuple[str, ...]
    defaults: Mapping[str, str]
    unnamed: int = 0
    rest: str = ""
    options: str = ""

    @classmethod
    def of(cls, function: ast.FunctionDef) -> "Signature":
        args = function.args
        positional = tuple(each.arg for each in (*args.posonlyargs, *args.args))
        keywords = tuple(each.arg for each in args.kwonlyargs)
        given = [
            *zip(positional[::-1], args.defaults[::-1], strict=False),
            *zip(keywords, args.kw_defaults, strict=True),
        ]
        return cls(
            positional,
            keywords,
            defaults={name: ast.unparse(node) for name, node in given if node},
            unnamed=len(args.posonlyargs),
            rest=args.vararg.arg if args.vararg else "",
            options=args.kwarg.arg if args.kwarg else "",
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The parameter of each value of a case. Any further values go to *args."""
        return self.positional if self.rest else self.positional + self.keywords

    @property
    def unreachable(self) -> tuple[str, ...]:
        """The parameters that no case can fill."""
        return (self.keywords if self.rest else ()) + ((f"**{self.options}",) if self.options else ())

    def takes(self, count: int) -> bool:
        return bool(self.rest) or count <= len(self.names)

    def by_name(self, count: int) -> tuple[str, ...]:
        """The names under which the last values are passed, in a case of `count` values."""
        return self.names[len(self.positional) : count] if self.takes(count) else ()

    def completed(self, args: Args) -> Args:
        """The arguments, followed by the defaults that they leave out, as far as those are literals."""
        values = list(args)
        for name in self.names[len(args) :]:
            try:
                values.append(ast.literal_eval(self.defaults[name]))
            except (KeyError, ValueError, TypeError):
                break
        while len(values) > len(args) and values[-1] is None:  # None says nothing of what else may be passed.
            values.pop()
        return tuple(values)

    def broken_by(self, other: "Signature") -> str:
        """Why a call that suits this signature may not suit the other, or "". One that newly takes *args is left to
        the cases."""
        if other.rest and not self.rest:
            return ""
        for at, name in enumerate(self.positional):
            renamed = at >= self.unnamed and (at < other.unnamed or other.positional[at : at + 1] != (name,))
            if at >= len(other.positional) or renamed:
                return f"it must keep the parameter {name}, in its place and under its name"
        for name in self.keywords:
            if name not in other.positional + other.keywords:
                return f"it must keep the parameter {name}"
        theirs = dict(zip(self.positional, other.positional, strict=False))
        for name, default in self.defaults.items():
            if other.defaults.get(theirs.get(name, name)) != default:
                return f"it must keep the default {name}={default}"
        if self.rest and not other.rest:
            return f"it must keep *{self.rest}"
        return f"it must keep **{self.options}" if self.options and not other.options else ""

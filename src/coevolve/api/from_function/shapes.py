"""What a parameter's values are like, as source that draws one and source that recognises one."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from coevolve.mutators.inputs.literals import literal

# How to draw a value at the top level, where `size` is its length or its largest value, and inside a collection.
SCALARS = {
    "int": ("rng.randint(size // 2, size)", "rng.randint(-size, size)"),
    "float": ("rng.uniform(0, size)", "rng.uniform(-size, size)"),
    "bool": ("rng.random() < 0.5",) * 2,
    "complex": ("complex(rng.uniform(-size, size), rng.uniform(-size, size))",) * 2,
    "str": ("text(rng, size)", 'text(rng, rng.randint(0, 5), "abcde")'),
    "bytes": ("rng.choice([rng.randbytes(size), text(rng, size).encode()])", "rng.randbytes(rng.randint(0, 5))"),
    "bytearray": ("bytearray(rng.randbytes(size))", "bytearray(rng.randbytes(rng.randint(0, 5)))"),
    "none": ("None",) * 2,
}
# The `text` that draws call. A few of the function's own special characters at a time let them meet and repeat.
TEXT = """\
SPECIAL = {special!r}


def text(rng, size, letters="abcde "):
    return "".join(rng.choices([*letters, *rng.sample(SPECIAL, rng.randint(0, 3))], k=size))
"""
COLLECTIONS = {
    **dict.fromkeys(("list", "sequence", "mutablesequence", "iterable", "collection"), "list"),
    **dict.fromkeys(("dict", "mapping", "mutablemapping"), "dict"),
    **dict.fromkeys(("set", "abstractset"), "set"),
    "frozenset": "frozenset",
    "tuple": "tuple",
}


@dataclass(frozen=True)
class Shape:
    """`kind` is a scalar, a collection, "record" for a tuple of fixed length, "union" or "literal". A "source"
    can only be drawn, and is the expression in `choices`."""

    kind: str
    parts: tuple["Shape", ...] = ()
    choices: tuple[Any, ...] = ()

    def draw(self, *, inner: bool = False) -> str:
        if self.kind in SCALARS:
            return SCALARS[self.kind][inner]
        if self.kind == "source":
            return str(self.choices[0])
        if self.kind == "literal":
            return f"rng.choice({literal(list(self.choices))})"
        if self.kind == "union":
            return f"rng.choice([{', '.join(part.draw(inner=inner) for part in self.parts)}])"
        parts = [part.draw(inner=True) for part in self.parts]
        if self.kind == "record":
            return f"({', '.join(parts)},)"
        each = f"{': '.join(parts)} for _ in range({'min(size, 4)' if inner else 'size'})"
        return {"list": f"[{each}]", "dict": f"{{{each}}}"}.get(self.kind, f"{self.kind}({each})")

    def admits(self, name: str, depth: int = 0) -> str:
        if self.kind == "none":
            return f"{name} is None"
        if self.kind in SCALARS:
            return f"type({name}) in (int, float)" if self.kind == "float" else f"type({name}) is {self.kind}"
        if self.kind == "literal":
            return f"{name} in {literal(list(self.choices))}"
        if self.kind == "union":
            return f"({' or '.join(part.admits(name, depth) for part in self.parts)})"
        if self.kind == "record":
            fields = [part.admits(f"{name}[{at}]", depth) for at, part in enumerate(self.parts)]
            return " and ".join([f"type({name}) is tuple and len({name}) == {len(fields)}", *fields])
        names = [f"{word}{depth or ''}" for word in (("key", "each") if self.kind == "dict" else ("each",))]
        tests = " and ".join(part.admits(each, depth + 1) for part, each in zip(self.parts, names, strict=True))
        members = f"{name}.items()" if self.kind == "dict" else name
        return f"type({name}) is {self.kind} and all({tests} for {', '.join(names)} in {members})"

    def holds(self, value: Any) -> bool:
        """Whether the source that `admits` writes is true of the value."""
        return bool(eval(self.admits("value"), {"value": value}))

    def __str__(self) -> str:
        """As a type hint."""
        if self.kind == "union":
            return " | ".join(map(str, self.parts))
        if self.kind == "literal":
            return f"Literal{literal(list(self.choices))}"
        kind = {"none": "None", "record": "tuple"}.get(self.kind, self.kind)
        return f"{kind}[{', '.join(map(str, self.parts))}]" if self.parts else kind


NONE = Shape("none")


def union(shapes: Sequence[Shape]) -> Shape:
    members = tuple(dict.fromkeys(part for each in shapes for part in (each.parts if each.kind == "union" else [each])))
    return Shape("union", members) if len(members) > 1 else members[0]


def of_hint(hint: ast.expr | None, aliases: Mapping[str, ast.expr]) -> Shape | None:
    """None where the hint, or a part of it, says too little. Of a union, the members that are plain data count."""
    match hint:
        case ast.Constant(value=None):
            return NONE
        case ast.Constant(value=str(text)):
            with suppress(SyntaxError):
                return of_hint(ast.parse(text, mode="eval").body, aliases)
        case ast.Name(id=name) if name in SCALARS:
            return Shape(name)
        case ast.Name(id=name) if name in aliases:
            return of_hint(aliases[name], {key: alias for key, alias in aliases.items() if key != name})
        case ast.Name(id="AnyStr") | ast.Attribute(attr="AnyStr"):
            return union([Shape("str"), Shape("bytes")])
        case ast.BinOp(op=ast.BitOr()):
            members = [of_hint(side, aliases) for side in _sides(hint)]
            return _plain_members(members)
        case ast.Subscript():
            inner = hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
            return _of_generic(ast.unparse(hint.value).rpartition(".")[2].lower(), inner, aliases)
    return None


def _sides(hint: ast.expr) -> list[ast.expr]:
    return [*_sides(hint.left), *_sides(hint.right)] if isinstance(hint, ast.BinOp) else [hint]


def _plain_members(members: Sequence[Shape | None]) -> Shape | None:
    plain = [each for each in members if each]
    return union(plain) if set(plain) - {NONE} else None


def _of_generic(name: str, inner: Sequence[ast.expr], aliases: Mapping[str, ast.expr]) -> Shape | None:
    parts = [of_hint(each, aliases) for each in inner]
    if name == "literal":
        with suppress(ValueError):
            return Shape(name, choices=tuple(map(ast.literal_eval, inner)))
    if name in ("optional", "union"):
        return _plain_members([*parts, *[NONE] * (name == "optional")])
    if name == "annotated":
        return parts[0]
    if name == "tuple":
        return _compound(name, parts[:1]) if inner and ast.unparse(inner[-1]) == "..." else _compound("record", parts)
    kind = COLLECTIONS.get(name)
    return _compound(kind, parts) if kind and len(parts) == 1 + (kind == "dict") else None


def of_values(values: Sequence[Any]) -> Shape | None:
    """The shape that these values share."""
    groups: dict[str, list[Any]] = {}
    for value in values:
        groups.setdefault("none" if value is None else type(value).__name__, []).append(value)
    if "float" in groups:
        groups.pop("int", None)
    shapes = [_of_kind(kind, group) for kind, group in groups.items()]
    return union([shape for shape in shapes if shape]) if shapes and all(shapes) else None


def _of_kind(kind: str, values: Sequence[Any]) -> Shape | None:
    if kind in SCALARS:
        return Shape(kind)
    if kind == "tuple" and len(set(map(len, values))) == 1:
        return _compound("record", [of_values(column) for column in zip(*values, strict=True)])
    if kind not in COLLECTIONS:
        return None
    inner = [of_values([each for value in values for each in value])]
    inner += [of_values([each for value in values for each in value.values()])] if kind == "dict" else []
    return _compound(kind, inner)


def _compound(kind: str, parts: Sequence[Shape | None]) -> Shape | None:
    return Shape(kind, tuple(part for part in parts if part)) if parts and all(parts) else None

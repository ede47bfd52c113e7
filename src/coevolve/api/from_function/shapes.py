"""What a parameter's values are like, as source that draws one and source that recognises one."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# How to draw a value at the top level, where `size` is its length or its largest value, and inside a collection.
SCALARS = {
    "int": ("rng.randint(size // 2, size)", "rng.randint(-size, size)"),
    "float": ("rng.uniform(0, size)", "rng.uniform(-size, size)"),
    "bool": ("rng.random() < 0.5",) * 2,
    "str": ('"".join(rng.choices("abcde ", k=size))', '"".join(rng.choices("abcde", k=rng.randint(0, 5)))'),
    "bytes": ("rng.randbytes(size)", "rng.randbytes(rng.randint(0, 5))"),
    "none": ("None",) * 2,
}
COLLECTIONS = {
    **dict.fromkeys(("list", "sequence", "mutablesequence", "iterable", "collection"), "list"),
    **dict.fromkeys(("dict", "mapping", "mutablemapping"), "dict"),
    **dict.fromkeys(("set", "abstractset"), "set"),
    "frozenset": "frozenset",
    "tuple": "tuple",
}


@dataclass(frozen=True)
class Shape:
    """`kind` is a scalar, a collection, "record" for a tuple of fixed length, "union" or "literal"."""

    kind: str
    parts: tuple["Shape", ...] = ()
    choices: tuple[Any, ...] = ()

    def draw(self, *, inner: bool = False) -> str:
        if self.kind in SCALARS:
            return SCALARS[self.kind][inner]
        if self.kind == "literal":
            return f"rng.choice({list(self.choices)!r})"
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
            return f"{name} in {list(self.choices)!r}"
        if self.kind == "union":
            return f"({' or '.join(part.admits(name, depth) for part in self.parts)})"
        if self.kind == "record":
            fields = [part.admits(f"{name}[{at}]", depth) for at, part in enumerate(self.parts)]
            return " and ".join([f"type({name}) is tuple and len({name}) == {len(fields)}", *fields])
        names = [f"{word}{depth or ''}" for word in (("key", "each") if self.kind == "dict" else ("each",))]
        tests = " and ".join(part.admits(each, depth + 1) for part, each in zip(self.parts, names, strict=True))
        members = f"{name}.items()" if self.kind == "dict" else name
        return f"type({name}) is {self.kind} and all({tests} for {', '.join(names)} in {members})"


def of_hint(hint: ast.expr | None) -> Shape | None:
    """None where the hint, or a part of it, says too little."""
    match hint:
        case ast.Constant(value=None):
            return Shape("none")
        case ast.Constant(value=str(text)):
            with suppress(SyntaxError):
                return of_hint(ast.parse(text, mode="eval").body)
        case ast.Name(id=name) if name in SCALARS:
            return Shape(name)
        case ast.BinOp(op=ast.BitOr()):
            return _compound("union", [of_hint(hint.left), of_hint(hint.right)])
        case ast.Subscript():
            inner = hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
            return _of_generic(ast.unparse(hint.value).rpartition(".")[2].lower(), inner)
    return None


def _of_generic(name: str, inner: Sequence[ast.expr]) -> Shape | None:
    parts = [of_hint(each) for each in inner]
    if name == "literal":
        with suppress(ValueError):
            return Shape(name, choices=tuple(map(ast.literal_eval, inner)))
    if name in ("optional", "union"):
        return _compound("union", [*parts, *[Shape("none")] * (name == "optional")])
    if name == "annotated":
        return parts[0]
    if name == "tuple":
        return _compound(name, parts[:1]) if inner and ast.unparse(inner[-1]) == "..." else _compound("record", parts)
    kind = COLLECTIONS.get(name)
    return _compound(kind, parts) if kind and len(parts) == 1 + (kind == "dict") else None


def of_values(values: Sequence[Any]) -> Shape | None:
    """The shape that these values share."""
    kinds = {"none" if value is None else type(value).__name__ for value in values}
    if len(kinds := kinds - {"int"} if "float" in kinds else kinds) != 1:
        return None
    if (kind := kinds.pop()) in SCALARS:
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

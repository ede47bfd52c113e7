"""A rough guess at what each expression holds, so that edits which could only raise TypeError are not made."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class InferredType(NamedTuple):
    """`name` is empty where it is not known. `item` is the kind that iterating gives."""

    name: str
    item: "InferredType | None" = None

    @property
    def each(self) -> "InferredType":
        return self if self.name == "text" else self.item or UNKNOWN

    def fits(self, other: "InferredType") -> bool:
        return self.name == other.name or not self.name or not other.name


UNKNOWN, NUMBER, TEXT, TRUTH = InferredType(""), InferredType("number"), InferredType("text"), InferredType("truth")
COLLECTIONS = ("list", "set", "dict")
_OF_TYPE = {bool: TRUTH, int: NUMBER, float: NUMBER, str: TEXT}
_HOLDERS: dict[type, str] = {list: "list", tuple: "list", set: "set", frozenset: "set", dict: "dict"}
_RESULTS = {
    **dict.fromkeys(("len", "int", "float", "abs", "round", "sum", "ord", "pow", "count", "index", "find"), NUMBER),
    **dict.fromkeys(("rfind", "floor", "ceil", "sqrt", "isqrt", "gcd", "log", "exp", "factorial", "prod"), NUMBER),
    **dict.fromkeys(("str", "chr", "bin", "hex", "repr", "format", "join", "lower", "upper", "replace"), TEXT),
    **dict.fromkeys(("strip", "lstrip", "rstrip", "swapcase", "title", "capitalize", "zfill"), TEXT),
    **dict.fromkeys(("bool", "any", "all", "isinstance", "startswith", "endswith", "isdigit", "isalpha"), TRUTH),
    **dict.fromkeys(("isupper", "islower", "isspace", "isalnum", "isnumeric", "is_integer"), TRUTH),
    **dict.fromkeys(("split", "rsplit", "splitlines", "findall"), InferredType("list", TEXT)),
    **dict.fromkeys(("dict", "Counter", "defaultdict"), InferredType("dict")),
    "range": InferredType("list", NUMBER),
}
_SAMPLE = 20  # Items of a collection that are looked at.


def kind_of_value(value: Any) -> InferredType:
    if type(value) in _HOLDERS:
        items = (item for item, _ in zip(value, range(_SAMPLE), strict=False))
        return InferredType(_HOLDERS[type(value)], agreed(map(kind_of_value, items)))
    return _OF_TYPE.get(type(value), UNKNOWN)


def agreed(kinds: Iterable[InferredType]) -> InferredType:
    """What the known ones have in common."""
    known = [kind for kind in kinds if kind.name]
    if not known or any(kind.name != known[0].name for kind in known):
        return UNKNOWN
    return (
        InferredType(known[0].name, agreed(kind.each for kind in known)) if known[0].name in COLLECTIONS else known[0]
    )


def called(node: ast.Call) -> str:
    """The name of the function or method."""
    return node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")


class InferredTypes:
    """A name has one kind throughout the program, or none. `given` holds those of the function's parameters."""

    def __init__(self, roots: Sequence[ast.stmt], given: Mapping[str, InferredType]) -> None:
        nodes = [node for root in roots for node in ast.walk(root)]
        self._functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
        self._names = dict(given)
        for _ in range(3):  # Enough to follow an argument into a helper, and through a loop there.
            self._seen: dict[str, list[InferredType]] = {name: [kind] for name, kind in given.items()}
            for node in nodes:
                self._learn(node)
            self._names = {name: agreed(kinds) for name, kinds in self._seen.items()}

    def named(self, name: str) -> InferredType:
        return self._names.get(name, UNKNOWN)

    def of(self, node: ast.AST) -> InferredType:
        match node:
            case ast.Constant(value=value):
                return kind_of_value(value)
            case ast.Name(id=name):
                return self.named(name)
            case ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return TRUTH
            case ast.UnaryOp():
                return NUMBER
            case ast.JoinedStr():
                return TEXT
            case ast.BoolOp(values=values):
                return agreed(map(self.of, values))
            case ast.IfExp(body=body, orelse=orelse):
                return agreed([self.of(body), self.of(orelse)])
            case ast.BinOp(left=left, op=op, right=right):
                return self._operated(self.of(left), op, self.of(right))
            case ast.Subscript(value=value, slice=index):
                whole = self.of(value)
                return whole if isinstance(index, ast.Slice) else UNKNOWN if whole.name == "dict" else whole.each
            case ast.Call():
                return self._result(node)
        return self._displayed(node)

    def _displayed(self, node: ast.AST) -> InferredType:
        name = "set" if isinstance(node, ast.Set | ast.SetComp) else "list"
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            return InferredType(name, agreed(map(self.of, node.elts[:_SAMPLE])))
        if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
            return InferredType(name, self.of(node.elt))
        return InferredType("dict") if isinstance(node, ast.Dict | ast.DictComp) else UNKNOWN

    def _operated(self, left: InferredType, op: ast.operator, right: InferredType) -> InferredType:
        if isinstance(op, ast.Div | ast.FloorDiv | ast.Pow):
            return NUMBER
        return next((kind for kind in (left, right) if kind.name in ("text", *COLLECTIONS)), agreed([left, right]))

    def _result(self, node: ast.Call) -> InferredType:
        name, first = called(node), self.of(node.args[0]) if node.args else UNKNOWN
        if name in self._functions:
            return self.named(f"{name}()")
        if name in ("sorted", "list", "tuple", "reversed", "set", "frozenset"):
            return InferredType("set" if name.endswith("set") else "list", first.each)
        if name in ("min", "max"):
            return first.each if len(node.args) == 1 else agreed(map(self.of, node.args))
        if isinstance(node.func, ast.Attribute) and name in ("copy", "union", "intersection", "difference"):
            return self.of(node.func.value)
        return _RESULTS.get(name, UNKNOWN)

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target=target, value=value):
                self._assign(target, value)
            case ast.For(target=target, iter=over) | ast.comprehension(target=target, iter=over):
                self._iterate(target, over)
            case ast.Call(func=ast.Attribute(value=owner, attr="append" | "add" as method), args=[item]):
                self._bind(owner, InferredType("list" if method == "append" else "set", self.of(item)))
            case ast.Call(func=ast.Name(id=name), args=args) if name in self._functions:
                for parameter, argument in zip(self._functions[name].args.args, args, strict=False):
                    self._bind(ast.Name(parameter.arg), self.of(argument))
            case ast.FunctionDef(name=name):
                returned = (part.value for part in ast.walk(node) if isinstance(part, ast.Return) and part.value)
                self._bind(ast.Name(f"{name}()"), agreed(map(self.of, returned)))

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for one, other in zip(target.elts, value.elts, strict=False):
                self._assign(one, other)
        else:
            self._bind(target, self.of(value))

    def _iterate(self, target: ast.expr, over: ast.expr) -> None:
        match target, over:
            case ast.Tuple(elts=[index, item]), ast.Call(func=ast.Name(id="enumerate"), args=[inner, *_]):
                self._bind(index, NUMBER)
                self._iterate(item, inner)
            case ast.Tuple(elts=items), ast.Call(func=ast.Name(id="zip"), args=inners):
                for item, inner in zip(items, inners, strict=False):
                    self._iterate(item, inner)
            case _:
                self._bind(target, self.of(over).each)

    def _bind(self, target: ast.expr, kind: InferredType) -> None:
        if isinstance(target, ast.Name):
            self._seen.setdefault(target.id, []).append(kind)
        elif isinstance(target, ast.Tuple | ast.List):
            for part in target.elts:
                self._bind(part, kind.each)

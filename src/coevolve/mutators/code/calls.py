"""Edits of calls and subscripts: a related function, other arguments, a step added around a value or taken away."""

import ast
from collections.abc import Iterator

from coevolve.mutators.code.inference import NUMBER, called
from coevolve.mutators.code.program import Program
from coevolve.mutators.code.source import (
    ATOM,
    CHOICE,
    COMPARE,
    OR,
    PRODUCT,
    SIGN,
    SUM,
    CodeEdit,
    Located,
    binding,
)
from coevolve.mutators.code.symbols import constant_at, is_called

_FUNCTIONS = ("min max", "any all", "sorted list set tuple", "int round float abs", "sum len max", "sorted reversed")
_METHODS = (
    "lower upper swapcase capitalize title",
    "strip lstrip rstrip",
    "isalpha isalnum isdigit islower isupper isspace",
    "isdigit isdecimal isnumeric",
    "find rfind index count",
    "startswith endswith",
    "split rsplit",
    "append extend",
    "remove discard",
    "pop popleft",
    "sort reverse",
    "keys values items",
    "union intersection difference symmetric_difference",
    "floor ceil trunc",
    "sqrt isqrt",
    "match search fullmatch",
    "bisect_left bisect_right",
    "argmin argmax",
    "permutations combinations combinations_with_replacement",
)
_KEYWORDS = {
    **dict.fromkeys(("sorted", "sort"), ("reverse=True", "key=abs", "key=len", "key=str")),
    **dict.fromkeys(("min", "max"), ("default=0", "default=None", "key=abs", "key=len")),
    "enumerate": ("start=1",),
}
_EXTRA = {
    "range": ("2", "-1"),
    "round": ("1", "2"),
    "replace": ("1",),
    "split": ('" "', "1"),
    "strip": ('" "',),
    "pop": ("0",),
}

# A step around a value: its weight, its text, how tightly it binds, and how tightly the value in it must.
Step = tuple[float, str, int, int]
STEPS: dict[str, tuple[Step, ...]] = {
    "number": (
        (0.25, "{} + 1", SUM, SUM),
        (0.25, "{} - 1", SUM, SUM),
        (0.25, "abs({})", ATOM, CHOICE),
        (0.08, "int({})", ATOM, CHOICE),
        (0.05, "round({})", ATOM, CHOICE),
        (0.05, "-{}", SIGN, SIGN),
        (0.04, "max({}, 0)", ATOM, CHOICE),
        (0.02, "max({}, 1)", ATOM, CHOICE),
        (0.02, "min({}, 0)", ATOM, CHOICE),
        (0.02, "float({})", ATOM, CHOICE),
        (0.02, "{} * 2", PRODUCT, PRODUCT),
        (0.02, "{} // 2", PRODUCT, PRODUCT),
    ),
    "text": (
        (0.2, "{}.lower()", ATOM, ATOM),
        (0.15, "{}.strip()", ATOM, ATOM),
        (0.08, "{}.upper()", ATOM, ATOM),
        (0.04, "{}[::-1]", ATOM, ATOM),
        (0.04, "{}[1:]", ATOM, ATOM),
        (0.04, "{}[:-1]", ATOM, ATOM),
        (0.03, '{}.replace(" ", "")', ATOM, ATOM),
        (0.03, "set({})", ATOM, CHOICE),
        (0.03, "sorted({})", ATOM, CHOICE),
        (0.02, '" ".join({}.split())', ATOM, ATOM),
    ),
    "list": (
        (0.25, "sorted({})", ATOM, CHOICE),
        (0.12, "sorted(set({}))", ATOM, CHOICE),
        (0.1, "set({})", ATOM, CHOICE),
        (0.1, "list({})", ATOM, CHOICE),
        (0.05, "{}[::-1]", ATOM, ATOM),
        (0.05, "{}[1:]", ATOM, ATOM),
        (0.05, "{}[:-1]", ATOM, ATOM),
        (0.04, "list(dict.fromkeys({}))", ATOM, CHOICE),
        (0.03, "tuple({})", ATOM, CHOICE),
        (0.03, "list(filter(None, {}))", ATOM, CHOICE),
    ),
    "set": ((0.25, "sorted({})", ATOM, CHOICE), (0.1, "list({})", ATOM, CHOICE)),
}
STEPS[""] = tuple((weight / 3, *rest) for steps in STEPS.values() for weight, *rest in steps if weight >= 0.1)  # type: ignore[misc]


def relatives(program: Program, node: Located) -> Iterator[CodeEdit]:
    if not isinstance(node, ast.Call) or not (name := called(node)):
        return
    end = program.span(node.func)[1]
    families = _METHODS if isinstance(node.func, ast.Attribute) else _FUNCTIONS
    others = (other for family in map(str.split, families) if name in family for other in family if other != name)
    for other in dict.fromkeys(others):
        yield CodeEdit("call", 0.15, ((end - len(name), end, other),), f"{name} {other}")


def arguments(program: Program, node: Located) -> Iterator[CodeEdit]:
    if not isinstance(node, ast.Call) or any(isinstance(argument, ast.GeneratorExp) for argument in node.args):
        return
    name, close = called(node), program.span(node)[1] - 1
    for left, right in zip(node.args, node.args[1:], strict=False):
        if name not in ("min", "max", "isinstance"):
            splices = program.put(left, program.of(right, CHOICE)), program.put(right, program.of(left, CHOICE))
            yield CodeEdit("argument", 0.1, splices)
    given = [program.of(argument, CHOICE) for argument in node.args]
    given += [f"{f'{word.arg}=' if word.arg else '**'}{program.of(word.value, CHOICE)}" for word in node.keywords]
    if len(given) > 1 or name in ("split", "strip", "pop"):
        for at in range(len(given)):
            text = f"{program.of(node.func, ATOM)}({', '.join(given[:at] + given[at + 1 :])})"
            yield CodeEdit("argument", 0.2, (program.put(node, text),), f"{name} without {given[at]}")
    for extra in (*_EXTRA.get(name, ()), *_KEYWORDS.get(name, ())):
        yield CodeEdit("argument", 0.06, ((close, close, f", {extra}" if given else extra),), f"{name} with {extra}")
    if name == "range" and len(node.args) == 1:
        start = program.span(node.args[0])[0]
        yield from (CodeEdit("argument", 0.15 / first, ((start, start, f"{first}, "),)) for first in (1, 2))


def additions(program: Program, node: Located) -> Iterator[CodeEdit]:
    """A step that was forgotten: off by one, an absolute value, a sort, a remainder."""
    if not isinstance(node, ast.expr) or not is_value(program, node) or constant_at(program, node) is not None:
        return
    kind, old = program.kinds.of(node), program.of(node)
    for weight, template, binds, needed in STEPS.get(kind.name, ()):
        splice = program.put(node, template.format(program.of(node, needed)), binds)
        yield CodeEdit("off_by_one" if binds == SUM else "addition", weight, (splice,), f"{old} {template}")
    if kind.fits(NUMBER) and isinstance(program.parents[node], ast.stmt | ast.Call):
        for name, held in program.variables(node):
            if held == NUMBER and name != old:
                yield from _combinations(program, node, name)


def removals(program: Program, node: Located) -> Iterator[CodeEdit]:
    """A step too many: the expression is replaced by one of its parts."""
    parts: list[ast.expr] = []
    motif = ""
    match node:
        case ast.Call(func=function, args=args):
            parts, motif = [*args[:2], *([function.value] if isinstance(function, ast.Attribute) else [])], called(node)
        case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
            parts = [left, right]
        case ast.UnaryOp(operand=part) | ast.Subscript(value=part, slice=ast.Slice()):
            parts = [part]
    if isinstance(node, ast.expr) and parts and constant_at(program, node) is None:
        for at, part in enumerate(parts):
            weight = 0.4 if program.kinds.of(part).fits(program.kinds.of(node)) else 0.2 * (motif in ("set", "list"))
            if weight and not isinstance(part, ast.Starred):
                splice = program.put(node, program.of(part, CHOICE), max(binding(part), CHOICE))
                yield CodeEdit(
                    "removal",
                    weight / (4 if isinstance(part, ast.Constant) else 1),
                    (splice,),
                    motif and f"{motif} {at - len(parts)}",
                )


def idioms(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Ways to say nearly the same thing, which differ at the edges."""
    if isinstance(node, ast.expr):
        for weight, text, binds in _near_synonyms(program, node):
            yield CodeEdit(
                "idiom", weight, (program.put(node, text, binds),), f"{type(node).__name__} {weight} {binds}"
            )


def is_value(program: Program, node: ast.expr) -> bool:
    """Whether it is read for its value, so that another expression could stand there."""
    stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    discarded = isinstance(program.parents[node], ast.Expr)
    module = isinstance(node, ast.Name) and node.id in program.imported
    return not (stored or discarded or module or is_called(program, node) or isinstance(node, ast.Slice | ast.Starred))


def _combinations(program: Program, node: ast.expr, name: str) -> Iterator[CodeEdit]:
    whole, term, factor = program.of(node, CHOICE), program.of(node, SUM), program.of(node, PRODUCT)
    options = [(0.05, f"{factor} % {name}", PRODUCT), (0.01, f"{factor} * {name}", PRODUCT)]
    options += [(0.015, f"{term} + {name}", SUM), (0.015, f"{term} - {name}", SUM)]
    options += [(0.03, f"min({whole}, {name})", ATOM), (0.03, f"max({whole}, {name})", ATOM)]
    return (CodeEdit("addition", weight, (program.put(node, text, binds),)) for weight, text, binds in options)


def _near_synonyms(program: Program, node: ast.expr) -> Iterator[tuple[float, str, int]]:
    of = program.of
    match node:
        case ast.Call(func=ast.Name(id="isinstance"), args=[value, ast.Name(id=name)]):
            yield 0.2, f"type({of(value)}) is {name}", COMPARE
            yield 0.1, f"isinstance({of(value)}, {'int' if name == 'float' else '(int, float)'})", ATOM
        case ast.Call(func=ast.Name(id="isinstance"), args=[value, ast.Tuple(elts=types)]):
            yield from ((0.2, f"isinstance({of(value)}, {of(one)})", ATOM) for one in types)
            yield 0.15, f"type({of(value)}) in {of(node.args[1])}", COMPARE
        case ast.Compare(left=ast.Call(func=ast.Name(id="type"), args=[value]), ops=[ast.Eq() | ast.Is()]):
            yield 0.2, f"isinstance({of(value)}, {of(node.comparators[0])})", ATOM
        case ast.Compare(left=value, ops=[ast.Eq()], comparators=[ast.Constant(value=" ")]):
            yield 0.2, f"{of(value, ATOM)}.isspace()", ATOM
        case ast.Call(func=ast.Attribute(value=value, attr="isspace")):
            yield 0.2, f'{of(value, ATOM)} == " "', COMPARE
        case ast.Call(func=ast.Name(id="int") | ast.Attribute(attr="floor"), args=[ast.BinOp(op=ast.Div()) as ratio]):
            yield 0.4, f"{of(ratio.left, PRODUCT)} // {of(ratio.right, SIGN)}", PRODUCT
        case ast.Call(func=ast.Attribute(attr="ceil"), args=[ast.BinOp(op=ast.Div()) as ratio]):
            yield 0.3, f"-(-{of(ratio.left, SIGN)} // {of(ratio.right, SIGN)})", SIGN
        case ast.Call(func=ast.Name(id="round"), args=[value]):
            yield 0.1, f"int({of(value, SUM)} + 0.5)", ATOM
        case ast.Subscript(value=value, slice=ast.Slice() as cut, ctx=ast.Load()):
            lower, upper = (of(bound) if bound else "" for bound in (cut.lower, cut.upper))
            if not cut.step:
                bounds = [f"{lower}:", f":{upper}", f"{lower or 1}:{upper}", f"{lower}:{upper or -1}"]
                yield from ((0.08, f"{of(value, ATOM)}[{b}]", ATOM) for b in bounds if b != f"{lower}:{upper}")
        case ast.Subscript(value=value, slice=index, ctx=ast.Load()):
            if (end := constant_at(program, index)) in (0, -1) and program.kinds.of(value).name in ("text", ""):
                yield 0.2, f"{of(value, ATOM)}[{'-1:' if end else ':1'}]", ATOM
            if program.kinds.of(value).name in ("dict", ""):
                yield 0.1, f"{of(value, ATOM)}.get({of(index, CHOICE)}, 0)", ATOM
        case ast.Call(func=ast.Attribute(attr="join")) if isinstance(program.parents[node], ast.Return):
            yield from ((0.02, f"{of(node)} or {answer}", OR) for answer in program.clues.answers)

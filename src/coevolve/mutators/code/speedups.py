"""Edits that often make Python faster. Each may also make it wrong, which the cases decide."""

import ast
from collections.abc import Iterator

from coevolve.mutators.code.inference import called
from coevolve.mutators.code.program import Program
from coevolve.mutators.code.source import ATOM, CHOICE, POWER, SUM, CodeEdit, Located, Splice

_REPEATING = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CHANGING = frozenset({"append", "add", "extend", "insert", "pop", "remove", "discard", "update", "sort", "clear"})


def sets(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Look an item up in a set, which is kept beside the list that was searched."""
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Name(id=name) as whole]):
            loop = _outermost_loop(program, node)
            if not loop or program.kinds.named(name).name not in ("list", ""):
                return
            twin = _fresh(program, f"in_{name}")
            splices = [program.before(loop, f"{twin} = set({name})"), program.put(whole, twin)]
            for part in ast.walk(loop):
                match part:
                    case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=owner), attr=attr), args=[item])):
                        if owner == name and attr in ("append", "remove"):
                            method = "add" if attr == "append" else "discard"
                            splices.append(program.after(part, f"{twin}.{method}({program.of(item)})"))
            yield CodeEdit("set", 2.0, tuple(splices))


def counters(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Count every item once, in place of a search for each."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="count"), args=[item]):
            if loop := _outermost_loop(program, node):
                counts = _fresh(program, f"{name}_counts")
                lines = [*_import(program, "collections", "Counter"), f"{counts} = Counter({name})"]
                yield CodeEdit(
                    "count", 2.0, (program.before(loop, *lines), program.put(node, f"{counts}[{program.of(item)}]"))
                )


def hoists(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Work out once, before a loop, what does not change in it."""
    if not isinstance(node, ast.Call | ast.ListComp | ast.SetComp | ast.Subscript) or isinstance(
        program.parents[node], ast.Expr
    ):
        return
    reads = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - _changed(node)
    for loop in reversed([part for part in program.ancestors(node) if isinstance(part, _REPEATING)]):
        statement = program.statement(loop)
        if program.indent(statement) and reads.isdisjoint(_changed(loop)) and not _is_stored(node):
            name = _fresh(program, f"{called(node)}_result" if isinstance(node, ast.Call) else "fixed")
            lines = f"{name} = {program.of(node)}"
            yield CodeEdit("hoist", 1.0, (program.before(statement, lines), program.put(node, name)))
            return


def caches(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Remember the results of a function that calls itself, or of a helper."""
    if isinstance(node, ast.FunctionDef) and not node.decorator_list and program.indent(node) is not None:
        recursive = any(isinstance(part, ast.Call) and called(part) == node.name for part in ast.walk(node))
        if recursive or node is not program.function:
            lines = _import(program, "functools", "cache")
            yield CodeEdit("cache", 2.0, (program.before(node, *lines, *[""] * len(lines), "@cache"),))


def shortcuts(program: Program, node: Located) -> Iterator[CodeEdit]:
    if isinstance(node, ast.expr | ast.Assign):
        yield from (CodeEdit("shortcut", 1.0, (splice,)) for splice in _shorter(program, node))


def _shorter(program: Program, node: ast.expr | ast.Assign) -> Iterator[Splice]:
    of = program.of
    match node:
        case ast.Call(func=ast.Name(id="any" | "all" as name), args=[ast.ListComp() as items]):
            yield program.put(node, f"{name}({of(items)[1:-1]})")
        case ast.Subscript(value=ast.Call(func=ast.Name(id="sorted")) as call, slice=index) if of(index) in ("0", "-1"):
            yield program.put(node, ("min" if of(index) == "0" else "max") + of(call).removeprefix("sorted"))
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.BinOp(ast.Name(id=left), ast.Add(), right)):
            if left == name:
                yield *program.span(node), f"{name} += {of(right)}"
        case ast.Call(func=ast.Name(id="range"), args=[*start, stop]) if len(start) < 2:
            for name, kind in program.variables(node):
                if kind.name == "number":
                    yield program.put(stop, f"int({name} ** 0.5) + 1", SUM)
                    if not start:
                        yield from (program.put(node, f"range({b})") for b in (name, f"{name} + 1, {of(stop, CHOICE)}"))
        case ast.BinOp(left=ast.BinOp(base, ast.Pow(), exponent), op=ast.Mod(), right=modulus):
            yield program.put(node, f"pow({of(base, CHOICE)}, {of(exponent, CHOICE)}, {of(modulus, CHOICE)})", ATOM)
        case ast.BinOp(left=ast.Name() as base, op=ast.Pow(), right=ast.Constant(value=2)):
            yield program.put(node, f"({of(base, POWER)} * {of(base, POWER)})")


def _outermost_loop(program: Program, node: ast.AST) -> ast.stmt | None:
    found = None
    for part in program.ancestors(node):
        if isinstance(part, ast.FunctionDef):
            break
        if isinstance(part, _REPEATING):
            found = program.statement(part)
    return found if found and program.indent(found) else None


def _changed(node: ast.AST) -> set[str]:
    """The names that are bound, or whose values are visibly changed, within the node."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name) | ast.Subscript(value=ast.Name(id=name)) if _is_stored(part):
                names.add(name)
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _CHANGING:
                names.add(name)
    return names


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _import(program: Program, module: str, name: str) -> list[str]:
    return [] if name in program.imported else [f"from {module} import {name}"]


def _fresh(program: Program, name: str) -> str:
    taken = {part.id for part in ast.walk(program.tree) if isinstance(part, ast.Name)}
    return next(free for n in range(1, len(taken) + 2) if (free := name if n == 1 else f"{name}_{n}") not in taken)

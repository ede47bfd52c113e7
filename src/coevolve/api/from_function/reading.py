"""What a function's source says: the lines that it needs, and the calls in its doctests."""

import ast
import doctest
from contextlib import suppress
from typing import Any

from coevolve.arena.problem import parse
from coevolve.authoring.markers import lines_of


def excerpt(source: str, function: str) -> str:
    """The function with the statements that it depends on, as they were written."""
    body = [node for node in parse(source).body if "__name__" not in _read(getattr(node, "test", ast.Pass()))]
    needed, kept = {function, "*"}, set[int]()
    while more := {at for at, node in enumerate(body) if at not in kept and _changed(node) & needed}:
        kept |= more
        needed |= {name for at in more for name in _read(body[at])}
    lines, parts, last = lines_of(source), [], 0
    for node in (body[at] for at in sorted(kept)):
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))]) - 1
        while first > last and (not lines[first - 1].strip() or lines[first - 1].startswith("#")):
            first -= 1
        parts += lines[max(first, last) : node.end_lineno]
        last = node.end_lineno or last
    return "".join(parts).strip() + "\n"


def _read(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _changed(node: ast.stmt) -> set[str]:
    """The names that a statement binds or may fill. "*" stands for any."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return {"*"}
    names: set[str] = set()
    for each in ast.walk(node):
        match each:
            case ast.alias():
                names.add(each.asname or each.name.partition(".")[0])
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                names |= _read(each.value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))):
                names.add(name)
    return names


def doctest_calls(function: ast.FunctionDef) -> list[dict[str, Any]]:
    """The arguments, by name, of each call in the docstring whose arguments are all literals."""
    names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    calls: list[ast.Call] = []
    with suppress(ValueError):
        for example in doctest.DocTestParser().get_examples(ast.get_docstring(function) or ""):
            with suppress(SyntaxError):
                calls += [node for node in ast.walk(parse(example.source)) if isinstance(node, ast.Call)]
    found = []
    for call in (call for call in calls if ast.unparse(call.func) == function.name):
        with suppress(ValueError, TypeError):
            given = dict(zip(names, call.args, strict=False)) | {str(each.arg): each.value for each in call.keywords}
            found.append({name: ast.literal_eval(value) for name, value in given.items()})
    return found

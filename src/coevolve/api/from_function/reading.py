"""What a function's source says: the lines that it needs, and the calls in its doctests."""

import ast
import doctest
import symtable
import warnings
from contextlib import suppress
from typing import Any

from coevolve.authoring.markers import lines_of
from coevolve.programs.function.problem import parse

MOST_SPECIAL = 20


def excerpt(source: str, function: str) -> str:
    """The function with the statements that it depends on, as they were written.

    An optional import that replaces the module's own functions with compiled ones is left out, since edits of those
    functions would then change nothing.
    """
    body = [node for node in parse(source).body if "__name__" not in _read(getattr(node, "test", ast.Pass()))]
    body = [node for at, node in enumerate(body) if not _is_accelerator(node, body[:at])]
    changes = [_changed(node) | _changed_by_call(node, body) for node in body]
    needed, kept = {function, "*"}, set[int]()
    while more := {at for at, names in enumerate(changes) if at not in kept and names & needed}:
        kept |= more
        needed |= {name for at in more for name in _globals(body[at])}
    lines, parts, last = lines_of(source), [], 0
    for node in (body[at] for at in sorted(kept)):
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))]) - 1
        while first > last and (not lines[first - 1].strip() or lines[first - 1].startswith("#")):
            first -= 1
        parts += lines[max(first, last) : node.end_lineno]
        last = node.end_lineno or last
    return "".join(parts).strip() + "\n"


def _is_accelerator(node: ast.stmt, earlier: list[ast.stmt]) -> bool:
    match node:
        case ast.Try(body=[ast.ImportFrom(names=imported)], handlers=[ast.ExceptHandler(body=[ast.Pass()])], orelse=[]):
            defined = {each.name for each in earlier if isinstance(each, ast.FunctionDef)}
            return bool(defined) and {each.asname or each.name for each in imported} <= {*defined, "*"}
    return False


def _globals(node: ast.stmt) -> set[str]:
    """The module's names that a statement uses. A local variable of the same name is none."""
    with warnings.catch_warnings(action="ignore"):
        top = symtable.symtable(ast.unparse(node), "<excerpt>", "exec")
    names, waiting = set(top.get_identifiers()), top.get_children()
    while waiting:
        table = waiting.pop()
        # A class body reads the module's name until it has bound its own.
        names.update(each.get_name() for each in table.get_symbols() if each.is_global() or table.get_type() == "class")
        waiting += table.get_children()
    return names & _read(node)


def _changed_by_call(node: ast.stmt, body: list[ast.stmt]) -> set[str]:
    """The names that a statement such as `fill_tables()` may fill."""
    match node:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=args)):
            called = [each for each in body if isinstance(each, ast.FunctionDef) and each.name == name]
            filled = {found for each in called for line in each.body for found in _changed(line) & _globals(each)}
            return filled | {each.id for each in args if called and isinstance(each, ast.Name)}
    return set()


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
    """The arguments, by name, of each call in the docstring whose arguments are all literals, or names that an
    earlier line gave one."""
    names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
    lines: list[ast.Module] = []
    with suppress(ValueError):
        for example in doctest.DocTestParser().get_examples(ast.get_docstring(function) or ""):
            with suppress(SyntaxError):
                lines.append(parse(example.source))
    found, bound = [], dict[str, ast.expr]()
    for line in lines:
        for call in ast.walk(line):
            if isinstance(call, ast.Call) and ast.unparse(call.func) == function.name and len(call.args) <= len(names):
                given = dict(zip(names, call.args, strict=False)) | {str(one.arg): one.value for one in call.keywords}
                with suppress(ValueError, TypeError):
                    found.append({key: ast.literal_eval(bound.get(ast.unparse(v), v)) for key, v in given.items()})
        bound |= assignments(line)
    return found


def assignments(module: ast.Module) -> dict[str, ast.expr]:
    """What each name is last set to at the top level."""
    found = {}
    for node in module.body:
        match node:
            case ast.Assign([ast.Name(id=name)], value) | ast.AnnAssign(ast.Name(id=name), _, ast.expr() as value):
                found[name] = value
    return found


def compared_constants(function: ast.FunctionDef, name: str) -> tuple[Any, ...]:
    """The numbers and strings that the function tests a parameter against for equality, such as a method's names."""
    found = []
    for node in ast.walk(function):
        match node:
            case ast.Compare(ast.Name(id=left), [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()], [right]) if (
                left == name
            ):
                found += [each.value for each in getattr(right, "elts", [right]) if isinstance(each, ast.Constant)]
    return tuple(dict.fromkeys(each for each in found if type(each) in (int, float, str, bytes)))


def special_characters(program: str) -> list[str]:
    """What text should hold besides small letters: the program's own short strings and signs, and a few usual ones."""
    tree = parse(program)
    prose = [node for node in ast.walk(tree) if _is_prose(node)]
    skipped = {part for node in prose for part in ast.walk(node)}
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in skipped)
    decoded = (each.decode("latin-1") if isinstance(each, bytes) else each for each in constants)
    texts = [each for each in decoded if isinstance(each, str) and each.isascii()]
    signs = [sign for each in texts for sign in each if not sign.isalnum()]
    own = list(dict.fromkeys([*(each for each in texts if 0 < len(each) <= 3), *signs]))
    return list(dict.fromkeys([*own[:MOST_SPECIAL], "A", "0", "\n", "\xe9"]))


def _is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))

"""Turn a recursion that runs out of stack into a loop."""

import ast
from collections.abc import Iterator

from coevolve.mutators.code.program import Program
from coevolve.mutators.code.source import CHOICE, PRODUCT, SIGN, CodeEdit, Located, Splice
from coevolve.mutators.code.statements import first_statement

# For each operator that a pending result can be gathered with: its symbol, its identity, and what an operand needs.
_GATHERING: dict[type, tuple[str, str, int]] = {ast.Add: ("+", "0", PRODUCT), ast.Mult: ("*", "1", SIGN)}
_TOTAL = "gathered"


def loops(program: Program, node: Located) -> Iterator[CodeEdit]:
    """For a function whose calls of itself are all returned, either as they are or added to or multiplied by a term."""
    if "RecursionError" not in program.clues.raised or not isinstance(node, ast.FunctionDef):
        return
    first = first_statement(program, node)
    returns = [part for part in ast.walk(node) if isinstance(part, ast.Return) and part.value]
    steps = {part: _step(node, part.value) for part in returns if part.value}
    calls = [step for step in steps.values() if step]
    operators = {type(op) for _, op, _ in calls if op}
    if not first or not calls or len(operators) > 1 or len(calls) != sum(_recurs(node, n) for n in ast.walk(node)):
        return
    if any(not program.indent(part) or program.enclosing(part, ast.For, ast.While) for part in returns):
        return
    symbol, identity, needed = _GATHERING[operators.pop()] if operators else ("", "", CHOICE)
    splices = []
    for part, step in steps.items():
        if step:
            call, _, term = step
            gather = [f"{_TOTAL} {symbol}= {program.of(term)}"] if term else []
            splices.append(_repeat(program, node, part, call, gather))
        elif symbol and part.value:
            splices.append((*program.span(part), f"return {_TOTAL} {symbol} {program.of(part.value, needed)}"))
    yield CodeEdit("loop", 0.5, (_looped(program, first, node.body[-1], splices, identity),))


def _recurs(function: ast.FunctionDef, node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            return name == function.name and len(args) == len(function.args.args)
    return False


def _step(function: ast.FunctionDef, value: ast.expr) -> tuple[ast.Call, ast.operator | None, ast.expr | None] | None:
    if isinstance(value, ast.Call) and _recurs(function, value):
        return value, None, None
    if isinstance(value, ast.BinOp) and type(value.op) in _GATHERING:
        for call, term in ((value.left, value.right), (value.right, value.left)):
            if isinstance(call, ast.Call) and _recurs(function, call):
                return call, value.op, term
    return None


def _repeat(program: Program, function: ast.FunctionDef, part: ast.Return, call: ast.Call, gather: list[str]) -> Splice:
    names = ", ".join(argument.arg for argument in function.args.args)
    values = ", ".join(program.of(argument, CHOICE) for argument in call.args)
    lines = [*gather, f"{names} = {values}", "continue"]
    return *program.span(part), f"{program.newline}{program.indent(part)}".join(lines)


def _looped(program: Program, first: ast.stmt, last: ast.stmt, splices: list[Splice], identity: str) -> Splice:
    start, end = program.whole_lines(first)[0], program.whole_lines(last)[1]
    changed = program.apply(tuple(splices))
    body = changed[start : len(changed) - len(program.text) + end].splitlines()
    head = program.before(first, *([f"{_TOTAL} = {identity}"] if identity else []), "while True:")[2]
    ending = [] if isinstance(last, ast.Return) else [f"{program.indent(first)}return None"]
    return start, end, head + "".join(program.step * bool(line) + line + program.newline for line in body + ending)

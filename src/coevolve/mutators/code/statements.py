"""Edits of whole statements: delete, move, and insert a step or an early way out."""

import ast
from collections.abc import Iterator

from coevolve.mutators.code.calls import STEPS
from coevolve.mutators.code.conditions import terms_at, tests_of
from coevolve.mutators.code.program import Program, Term, is_docstring
from coevolve.mutators.code.source import SUM, CodeEdit, Located, Splice

_LOOPS = (ast.For, ast.While)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def deletions(program: Program, node: Located) -> Iterator[CodeEdit]:
    if isinstance(node, ast.Pass | ast.FunctionDef | ast.ClassDef) or not _is_movable(program, node):
        return
    assert isinstance(node, ast.stmt)
    weight = 0.4 if isinstance(node, ast.If | ast.Assert | ast.Break | ast.Continue) else 0.2
    yield CodeEdit("deletion", weight, (_deleted(program, node),), type(node).__name__ * isinstance(node, ast.Assert))
    if isinstance(node, ast.If) and program.indent(node.body[0]):
        start, first = program.whole_lines(node)[0], program.whole_lines(node.body[0])[0]
        last, end = program.whole_lines(node.body[-1])[1], program.whole_lines(node)[1]
        yield CodeEdit("deletion", 0.15, ((start, end, _shifted(program, program.text[first:last], -1)),))
        if node.orelse:
            yield CodeEdit("deletion", 0.15, ((last, end, ""),))


def branches(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Another keyword, or one branch fewer in a chain."""
    if not isinstance(node, ast.stmt):
        return
    start = program.span(node)[0]
    swaps = {"elif": "if", "if": "while", "while": "if", "break": "continue", "continue": "break"}
    for old, new in swaps.items():
        if isinstance(node, (ast.If, ast.While, ast.Break, ast.Continue)) and program.text.startswith(old, start):
            yield CodeEdit("statement", 0.03 if new == "while" else 0.15, ((start, start + len(old), new),), old)
    if not isinstance(node, ast.If) or program.indent(node) is None:
        return
    if _is_elif(program, node):
        yield CodeEdit("deletion", 0.4, ((program.whole_lines(node)[0], program.whole_lines(node.body[-1])[1], ""),))
    elif isinstance(_neighbour(program, node, -1), ast.If):
        yield CodeEdit("statement", 0.1, ((start, start, "el"),))
    if node.orelse and _is_elif(program, node.orelse[0]):
        yield CodeEdit(
            "deletion", 0.3, ((start, program.span(node.orelse[0])[0] + 2 * (not _is_elif(program, node)), ""),)
        )


def moves(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Swap with the next statement, or step out of or into the block above."""
    if not _is_movable(program, node):
        return
    assert isinstance(node, ast.stmt)
    start, end = program.whole_lines(node)
    text, block = _ended(program, program.text[start:end]), program.block_of(node)
    if following := _neighbour(program, node, 1):
        first, last = program.whole_lines(following)
        yield CodeEdit("move", 0.08, ((start, end, _ended(program, program.text[first:last])), (first, last, text)))
    elif len(block) > 1 and not isinstance(program.parents[node], ast.FunctionDef):
        yield CodeEdit("move", 0.1, ((start, end, _shifted(program, text, -1)),))
    if isinstance(_neighbour(program, node, -1), (ast.If, *_LOOPS)):
        yield CodeEdit("move", 0.05, ((start, end, _shifted(program, text, 1)),))


def insertions(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Tidy a value once where it arrives, or leave a loop once its work is done."""
    if isinstance(node, ast.FunctionDef) and (first := first_statement(program, node)):
        for name in (argument.arg for argument in node.args.args):
            yield from _tidied(program, first, Term(name, program.kinds.named(name)))
    if not _is_movable(program, node):
        return
    assert isinstance(node, ast.stmt)
    if isinstance(node, ast.For) and isinstance(node.target, ast.Name) and program.indent(node.body[0]):
        yield from _tidied(program, node.body[0], Term(node.target.id, program.kinds.of(node.target)))
    if node is program.block_of(node)[-1] and not isinstance(node, _JUMPS) and program.enclosing(node, *_LOOPS):
        for jump in ("break", "continue") if isinstance(program.parents[node], ast.If) else ():
            yield CodeEdit("insertion", 0.1, (program.after(node, jump),))


def exits(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Skip an item, or return early, where a simple test holds. `guards` does this better at the function's start."""
    if not _is_movable(program, node) or isinstance(node, ast.FunctionDef):
        return
    assert isinstance(node, ast.stmt)
    parent = program.parents[node]
    if isinstance(parent, _LOOPS) and node is parent.body[0]:
        for weight, test, opposite in tests_of(program.variables(node)[:3]):
            yield CodeEdit("guard", 0.06 * weight, (program.before(node, f"if {opposite}:", "\tcontinue"),))
            yield CodeEdit("guard", 0.02 * weight, (program.before(node, f"if {test}:", "\tcontinue"),))
            yield CodeEdit("guard", 0.01 * weight, (program.before(node, f"if {opposite}:", "\tbreak"),))
    elif isinstance(parent, ast.FunctionDef):
        for weight, _, opposite in tests_of(terms_at(program, node)[:3]):
            for answer in program.clues.answers if weight >= 0.2 else ():
                yield CodeEdit("guard", 0.04 * weight, (program.before(node, f"if {opposite}:", f"\treturn {answer}"),))


def results(program: Program, node: Located) -> Iterator[CodeEdit]:
    """Return something else: a right answer that the cases show, or a variable."""
    if not isinstance(node, ast.Return | ast.Raise):
        return
    start, end = program.span(node)
    fixed = isinstance(node, ast.Raise) or not isinstance(node.value, ast.Name | ast.Call | ast.BinOp)
    options = [(0.2 if fixed else 0.02, answer) for answer in program.clues.answers]
    options += [(0.03, variable.text) for variable in program.variables(node)]
    for weight, text in options:
        if program.of(node) != f"return {text}":
            yield CodeEdit("statement", weight, ((start, end, f"return {text}"),), f"{program.of(node)} {text}")


def first_statement(program: Program, function: ast.FunctionDef) -> ast.stmt | None:
    """The first after the docstring, if it begins a line."""
    first = next((statement for statement in function.body if not is_docstring(statement)), None)
    return first if first and program.indent(first) else None


def _tidied(program: Program, first: ast.stmt, variable: Term) -> Iterator[CodeEdit]:
    for weight, template, binds, _ in STEPS.get(variable.kind.name, ()):
        line = f"{variable.text} = {template.format(variable.text)}"
        yield CodeEdit("insertion", weight / (8 if binds == SUM else 1), (program.before(first, line),))


def _is_elif(program: Program, node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and program.text.startswith("elif", program.span(node)[0])


def _is_movable(program: Program, node: Located) -> bool:
    """Whether it is a statement in a function, with its lines to itself."""
    if not isinstance(node, ast.stmt) or not program.indent(node) or _is_elif(program, node):
        return False
    following = _neighbour(program, node, 1)
    return following is None or following.lineno > (node.end_lineno or 0)


def _neighbour(program: Program, node: ast.stmt, step: int) -> ast.stmt | None:
    block = program.block_of(node)
    at = block.index(node) + step
    return block[at] if 0 <= at < len(block) else None


def _deleted(program: Program, node: ast.stmt) -> Splice:
    """Its comments stay, and `pass` where the block would be left empty."""
    start, end = program.whole_lines(node)
    lines = [*program.comments_in(start, end), *["pass"] * (len(program.block_of(node)) == 1)]
    return start, end, program.before(node, *lines)[2]


def _ended(program: Program, text: str) -> str:
    return text if text.endswith(("\n", "\r")) else text + program.newline


def _shifted(program: Program, text: str, levels: int) -> str:
    lines = text.splitlines(keepends=True)
    if levels > 0:
        return "".join(program.step + line if line.strip() else line for line in lines)
    return "".join(line.removeprefix(program.step) for line in lines)

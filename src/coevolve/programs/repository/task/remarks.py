"""The docstring and the comments of a function, put back where a rewrite has dropped them."""

import ast
import tokenize
from collections import Counter

from coevolve.authoring.markers import lines_of
from coevolve.mutators.code.source import tokens
from coevolve.programs.repository.task.pieces import FunctionNode, first_line, parse


def with_remarks(old: str, new: str) -> str:
    """Both texts hold one function. The new gets the old one's docstring, and the comments of each statement that it
    still has. A comment on code that is gone goes with it."""
    return _with_comments(old, _with_docstring(old, new))


def _with_docstring(old: str, new: str) -> str:
    before, after, lines = _function(old), _function(new), lines_of(new)
    first, was = after.body[0], before.body[0]
    if ast.get_docstring(before) is None or not (_begins_line(first, new) and _begins_line(was, old)):
        return new
    docstring = lines_of(old)[was.lineno - 1 : was.end_lineno]
    docstring[0] = lines[first.lineno - 1][: first.col_offset] + docstring[0].lstrip()
    if ast.get_docstring(after) is not None:
        lines[first.lineno - 1 : first.end_lineno] = docstring
    else:
        at = first_line(first) - 1
        while _is_comment(lines[at - 1]) or not lines[at - 1].strip():
            at -= 1
        lines[at:at] = docstring
    return "".join(lines)


def _with_comments(old: str, new: str) -> str:
    had, has = _comments(old), _comments(new)
    old_lines, lines, kept = lines_of(old), lines_of(new), set(has.values())
    places = _statements(new)
    for line, place in {line: places[code] for code, line in _statements(old).items() if code in places}.items():
        top, text = line, lines[place - 1]
        while top - 1 in had and _is_comment(old_lines[top - 2]):
            top -= 1
        same_line = line in had and old_lines[line - 1].replace(had[line], "").strip() == text.strip()
        if same_line and had[line] not in kept:
            text = f"{text.rstrip()}  {had[line]}\n"
        above = [had[each] for each in range(top, line)]
        if kept.isdisjoint(above) and not (place - 1 in has and _is_comment(lines[place - 2])):
            indent = text[: len(text) - len(text.lstrip())]
            text = "".join(f"{indent}{comment}\n" for comment in above) + text
        lines[place - 1] = text
    return "".join(lines)


def _statements(text: str) -> dict[str, int]:
    """The first line of each statement that its code, or that and its parent's, tells from all others."""
    function = _function(text)
    found = [(function.name, first_line(function))]
    for parent in ast.walk(function):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.stmt) and _begins_line(node, text):
                found += [(ast.dump(node) + within, first_line(node)) for within in ("", ast.dump(parent))]
    counts = Counter(code for code, _ in found)
    return {code: line for code, line in found if counts[code] == 1}


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _comments(text: str) -> dict[int, str]:
    return {token.start[0]: token.string for token in tokens(text) if token.type == tokenize.COMMENT}


def _function(text: str) -> FunctionNode:
    [node] = parse(text).body
    assert isinstance(node, FunctionNode)
    return node


def _begins_line(node: ast.stmt, text: str) -> bool:
    return not lines_of(text)[node.lineno - 1].encode()[: node.col_offset].strip()

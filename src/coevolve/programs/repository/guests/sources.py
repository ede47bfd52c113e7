"""The source of the functions and classes that tests define, so that a script can define them again."""

from __future__ import annotations

import ast
import copy
import sys
import tokenize
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from .importing import relative

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
LONGEST = 40  # Lines. A longer helper would not make a case that anyone wants to read.


class Sources:
    """`texts` holds code that is in no file, such as a doctest's examples, by the name that it was compiled under."""

    def __init__(self, tests: list[str]) -> None:
        self.tests = frozenset(tests)
        self.texts: dict[str, str] = {}
        self._nodes: dict[str, list[Any]] = {}

    def is_test(self, module: Any) -> bool:
        return module.__name__ == "__main__" or self.is_test_file(getattr(module, "__file__", None) or "")

    def is_test_file(self, filename: str) -> bool:
        return filename in self.texts or relative(filename) in self.tests

    def definition(self, value: Any) -> tuple[Any, dict[str, Any]]:
        """Its node, or None, and the values of the names that it can see."""
        if isinstance(value, FunctionType):
            nodes = [node for node in self._nodes_of(value.__code__.co_filename) if _compiles_to(node, value.__code__)]
            return (_undecorated(nodes[0]), _scope(value)) if nodes else (None, {})
        methods = [each for each in vars(value).values() if isinstance(each, FunctionType)]
        methods = [each for each in methods if self.is_test_file(each.__code__.co_filename)]
        module = sys.modules.get(value.__module__)
        filename = methods[0].__code__.co_filename if methods else getattr(module, "__file__", None) or ""
        scope = {**getattr(module, "__dict__", {}), **{base.__name__: base for base in value.__bases__}}
        for method in methods:
            scope.update(_scope(method))
        line = methods[0].__code__.co_firstlineno if methods else 0
        for node in self._nodes_of(filename):
            is_named = isinstance(node, ast.ClassDef) and node.name == value.__name__
            if is_named and (not line or node.lineno <= line <= node.end_lineno):
                return node, scope
        return None, {}

    def _nodes_of(self, filename: str) -> list[Any]:
        if filename not in self._nodes and self.is_test_file(filename):
            if filename not in self.texts:
                with tokenize.open(filename) as file:
                    self.texts[filename] = file.read()
            nodes = [node for node in ast.walk(ast.parse(self.texts[filename])) if isinstance(node, _DEFINITIONS)]
            self._nodes[filename] = [node for node in nodes if (node.end_lineno or 0) - node.lineno < LONGEST]
        return self._nodes.get(filename, [])


def free_names(node: ast.AST) -> list[str]:
    """The names that it reads and nowhere binds."""
    inner = list(ast.walk(node))
    bound = {each.arg for each in inner if isinstance(each, ast.arg)}
    bound |= {each.id for each in inner if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)}
    return list(dict.fromkeys(each.id for each in inner if isinstance(each, ast.Name) and each.id not in bound))


def _scope(function: FunctionType) -> dict[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):
            scope[name] = cell.cell_contents
    return scope


def _compiles_to(node: Any, code: CodeType) -> bool:
    """Lambdas that share a line are told apart by their names and constants."""
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    if first != code.co_firstlineno or getattr(node, "name", "<lambda>") != code.co_name:
        return False
    if not isinstance(node, ast.Lambda):
        return not isinstance(node, ast.ClassDef)
    compiled = compile(ast.Expression(node), "", "eval")
    own = next(each for each in compiled.co_consts if isinstance(each, CodeType))
    return _words(own) == _words(code) and (bool(code.co_freevars) or own.co_code == code.co_code)


def _words(code: CodeType) -> set[Any]:
    constants = [repr(each) for each in code.co_consts if not isinstance(each, CodeType) and "<" not in repr(each)]
    return {*code.co_names, *code.co_varnames, *code.co_freevars, *constants}


def _undecorated(node: Any) -> Any:
    """A function that a decorator was given is the bare one."""
    bare = copy.copy(node)
    bare.decorator_list = []
    return bare

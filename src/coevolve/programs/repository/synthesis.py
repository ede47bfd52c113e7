"""Calls that no test makes, built from signatures, type hints and the values that like parameters are given."""

import ast
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any

from coevolve.programs.repository.arguments import Arguments, Key, default_of, operands
from coevolve.programs.repository.dictionary import Dictionary
from coevolve.programs.repository.expressions import Call, Form, Member, Name, names_in, substituted
from coevolve.programs.repository.guests.syntax import TEMPLATES
from coevolve.programs.repository.script import Script, Step, expression
from coevolve.programs.repository.surface import Parameter, Signature

DEEPEST = 3
FUNCTIONS = tuple(map(expression, ("lambda x: x", "lambda x: x % 2", "lambda x: x > 1", "lambda a, b: a + b", "str")))
PLAIN: dict[str, tuple[Any, ...]] = {
    "int": (0, 1, 2, 3, -1, 10),
    "float": (0.0, 0.5, 1.0, -2.5, 100.25),
    "bool": (True, False),
    "str": ("", "a", "abc", "a b", "1"),
    "bytes": (b"", b"a", b"abc"),
    "None": (None,),
}
ANYTHING = (*(value for values in PLAIN.values() for value in values), [], [1, 2, 3], ["a", "b"], {"a": 1}, (1, 2))
STANDARD = {
    "Decimal": expression("Decimal('1.5')", ["from decimal import Decimal"]),
    "Fraction": expression("Fraction(1, 3)", ["from fractions import Fraction"]),
    "date": expression("date(2020, 2, 29)", ["from datetime import date"]),
    "datetime": expression("datetime(2020, 2, 29, 12, 30)", ["from datetime import datetime"]),
    "timedelta": expression("timedelta(1, 30)", ["from datetime import timedelta"]),
    "Path": expression("Path('a/b.txt')", ["from pathlib import Path"]),
    "ndarray": expression("numpy.array([1.0, 2.0, 3.0])", ["import numpy"]),
}
_PICKLED, _COPIED = "import pickle\npickle.loads(pickle.dumps({0}))", "import copy\ncopy.deepcopy({0})"
USES = {
    **{name: text for name, text in TEMPLATES.items() if name not in ("__enter__", "__exit__", "__setattr__")},
    **dict.fromkeys(("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__"), _PICKLED),
    "__deepcopy__": _COPIED,
    "__copy__": _COPIED.replace("deep", ""),
    "__hash__": "hash({0}) == hash({1})",
}
"""How a script makes Python call each special method of {0}."""
_SEQUENCES = ("list", "sequence", "mutablesequence", "iterable", "collection", "iterator", "set", "frozenset")


class Synthesis:
    def __init__(self, arguments: Arguments, dictionary: Dictionary, rng: Random) -> None:
        self.arguments, self.api, self.dictionary, self.rng = arguments, arguments.api, dictionary, rng

    def value(self, key: Key, parameter: Parameter | None = None, depth: int = 0) -> Any:
        """From the first source that has one: the parameter's own values, its hint, its name, its default."""
        rng = self.rng
        own, named = self.arguments.own.get(key), self.arguments.named.get(key[1])
        default = default_of(parameter) if parameter and parameter.default else None
        hint = _parsed(parameter.hint) if parameter else None
        if type(default) is bool and rng.random() < 0.9:
            return not default
        if own and rng.random() < (0.85 if len(own) > 3 else 0.6):
            return rng.choice(own)
        if hint and not (named and rng.random() < 0.4):
            return self._hinted(hint, depth)
        if named and rng.random() < 0.85:
            return rng.choice(named)
        if own or default is not None:
            return rng.choice(own) if own and default is None else default
        return self._anything()

    def call(self, function: Any, signature: Signature, depth: int = 0) -> Call:
        """With the arguments of a recorded call, or with each required argument and a few options."""
        rng, recorded = self.rng, self.arguments.calls.get(signature.name)
        if recorded and rng.random() < 0.6:
            model = rng.choice(recorded)
            return Call(function, model.arguments, model.keywords)
        given, options = [], dict[str, Any]()
        for each in signature.parameters:
            key = signature.name, each.name
            if each.kind == "VAR_POSITIONAL" and not options:
                given += [self.value(key, each, depth) for _ in range(rng.randint(0, 3))]
            elif not each.default and each.kind.startswith("POSITIONAL"):
                given.append(self.value(key, each, depth))
            elif each.kind in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD") and (not each.default or rng.random() < 0.25):
                options[each.name] = self.value(key, each, depth)
        return Call(function, (*given, *options.values()), tuple(options))

    def use(self, receiver: Any, member: Signature, like: Any) -> Step:
        """A step that uses a member of the receiver. `like` is an expression of the receiver's class."""
        if member.name in USES and member.kind == "method":
            return self._special(receiver, member, like)
        if member.kind == "get":
            return Step(Member(receiver, member.name))
        if member.kind == "set":
            form = Form(("", f".{member.name} = ", ""), (receiver, None))
            value = self.value(self.arguments.keys(form)[1] if self.rng.random() < 0.5 else ("", member.name))
            return Step(Form(form.texts, (receiver, value)), is_statement=True)
        return Step(self.call(receiver if member.name == "__call__" else Member(receiver, member.name), member))

    def instance(self, name: str, depth: int = 0) -> Any:
        """Of the class or a subclass, preferring those that the tests make."""
        classes = self.api.subclasses(name)
        chosen = self.rng.choice([each for each in classes if each.name in self.arguments.calls] or classes)
        function, constructor = Name(chosen.name, (chosen.need,)), self.api.constructor(chosen.name)
        if chosen.choices:
            return Member(function, self.rng.choice(chosen.choices))
        return self.call(function, constructor, depth + 1) if constructor and depth < DEEPEST else Call(function)

    def _special(self, receiver: Any, member: Signature, like: Any) -> Step:
        step, values = _template(member.name), {"_0": receiver}
        takes_like = not any(word in member.name for word in ("item", "attr", "contains", "format"))
        for key, operand in zip(self.arguments.keys(step.value), operands(step.value), strict=True):
            for name in names_in(operand):
                if name.id in ("_1", "_2"):
                    values[name.id] = like if takes_like and self.rng.random() < 0.7 else self.value(key)
        return Step(substituted(step.value, values), is_statement=step.is_statement)

    def _anything(self) -> Any:
        roll = self.rng.random()
        if roll < 0.15 and self.dictionary.words:
            return self.rng.choice(self.dictionary.words)
        return self.rng.choice(FUNCTIONS if roll > 0.9 else ANYTHING)

    def _hinted(self, hint: ast.expr, depth: int) -> Any:
        rng = self.rng
        match hint:
            case ast.BinOp(left, _, right):
                return self._hinted(rng.choice((left, right)), depth)
            case ast.Constant(str() as text):
                inner = _parsed(text)
                return self._hinted(inner, depth) if inner else None
            case ast.Constant():
                return None
            case ast.Subscript(outer, inside):
                items = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                return self._generic(_last_name(outer), items, depth)
        name = _last_name(hint)
        if name in PLAIN:
            seen = self.arguments.typed.get(type(PLAIN[name][0]))
            return rng.choice(seen if seen and rng.random() < 0.5 else PLAIN[name])
        if name in self.api.classes:
            return self.instance(name, depth)
        return STANDARD.get(name) or self._generic(name, [ast.Name("str"), ast.Name("int")], depth, bare=True)

    def _generic(self, name: str, items: list[ast.expr], depth: int, *, bare: bool = False) -> Any:
        rng, kind = self.rng, name.lower()
        count = rng.choice((0, 1, 2, 3, 4)) if depth < DEEPEST and items else 0
        if kind in _SEQUENCES or (kind == "tuple" and (bare or not items or _last_name(items[-1]) == "Ellipsis")):
            values = [self._hinted(items[-1 if bare else 0], depth + 1) for _ in range(count)]
            wrapper = {"iterator": "iter", "set": "set", "frozenset": "frozenset"}.get(kind)
            return Call(Name(wrapper), (values,)) if wrapper else tuple(values) if kind == "tuple" else values
        if kind == "tuple":
            return tuple(self._hinted(item, depth + 1) for item in items)
        if kind in ("dict", "mapping", "mutablemapping"):
            with suppress(TypeError):
                return {self._hinted(items[0], depth + 1): self._hinted(items[-1], depth + 1) for _ in range(count)}
        if kind == "literal" and isinstance(chosen := rng.choice(items), ast.Constant):
            return chosen.value
        if kind in ("optional", "union", "annotated") and not bare:
            return self._hinted(rng.choice(items) if kind == "union" else items[0], depth)
        if name in self.api.classes:
            return self.instance(name, depth)
        return (
            rng.choice(FUNCTIONS)
            if kind == "callable"
            else STANDARD["ndarray"]
            if kind == "ndarray"
            else self._anything()
        )


@cache
def _parsed(hint: str) -> ast.expr | None:
    with suppress(SyntaxError, ValueError):
        return ast.parse(hint, mode="eval").body
    return None


@cache
def _template(method: str) -> Step:
    return Script.parse(USES[method].format("_0", "_1", "_2")).steps[0]


def _last_name(node: ast.expr) -> str:
    return repr(node.value) if isinstance(node, ast.Constant) else getattr(node, "attr", "") or getattr(node, "id", "")

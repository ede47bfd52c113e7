"""Mutation of one expression of a script: its data, and the options of its calls."""

import math
from collections import deque
from collections.abc import Sequence
from random import Random
from typing import Any

from coevolve.mutators.inputs.constants import Constants
from coevolve.mutators.inputs.numbers import vary_number
from coevolve.mutators.inputs.sequences import rearrange
from coevolve.mutators.inputs.value_pool import SizeBounds, ValuePool
from coevolve.programs.repository.arguments import Arguments, Key, operands
from coevolve.programs.repository.dictionary import Dictionary
from coevolve.programs.repository.expressions import (
    COLLECTIONS,
    NODES,
    Call,
    Form,
    Member,
    Name,
    children,
    rebuilt,
    walk,
)
from coevolve.programs.repository.surface import Parameter
from coevolve.programs.repository.synthesis import ANYTHING, FUNCTIONS, Synthesis
from coevolve.programs.repository.texts import vary_formatted

MOST_ITEMS = 40
SMALL = 300  # A number that has been given no larger than this may well be a count, and a huge one would only hang.
EMPTY: tuple[Any, ...] = (None, "", 0, False, [], (), {})
_SPECIAL_FLOATS = (math.inf, -math.inf, math.nan, -0.0)


class ValueMutator:
    """`keywords` are the parameters of the code in focus, which a function with **kwargs may hand on."""

    def __init__(
        self, arguments: Arguments, dictionary: Dictionary, keywords: Sequence[Parameter], rng: Random
    ) -> None:
        self.arguments, self.dictionary, self.keywords, self.rng = arguments, dictionary, keywords, rng
        self.synthesis = Synthesis(arguments, dictionary, rng)
        constants = Constants(dictionary.numbers, dictionary.words)
        self.pool = ValuePool(rng, constants, SizeBounds(size=24, magnitude=1e70), arguments.typed, records=False)
        self.witnesses: dict[type, deque[Any]] = {}
        self.aimed: dict[type, list[Any]] = {}  # The constants of the one change that is aimed at.
        self.slow: set[Key] = set()
        self.enlarged: Key | None = None
        self._parts: dict[Key, dict[type | None, list[Any]]] = {}

    def vary(self, value: Any, key: Key, parameter: Parameter | None = None) -> Any:
        """An argument: another that the parameter takes, one from elsewhere in the script, or a neighbour."""
        rng = self.rng
        roll = rng.random()
        if roll < 0.12 or value is None or (type(value) is Name and roll < 0.7):
            other = self.synthesis.value(key, parameter)
            return self.nearby(other, key) if rng.random() < 0.4 else other
        if roll < 0.16 and (alike := [each for each in self.pool.nearby if type(each) is type(value)]):
            return rng.choice(alike)
        if roll < 0.18:
            return _converted(value, rng)
        return self.nearby(value, key)

    def nearby(self, value: Any, key: Key) -> Any:
        """A neighbour of the same type."""
        kind = type(value)
        if kind in self.aimed and self.rng.random() < 0.06:
            return self.rng.choice(self.aimed[kind])
        if kind in self.witnesses and self.rng.random() < 0.06:
            return self.rng.choice(self.witnesses[kind])
        if kind is str:
            return vary_formatted(value, self._kin(key, str), self.dictionary.patterns, self.pool)
        if kind is bytes:
            text = self.nearby(value.decode(errors="surrogateescape"), key)
            return _encoded(text) if self.rng.random() < 0.85 else text.encode("latin-1", "replace")
        if kind is bool:
            return not value
        if kind is int or kind is float:
            return self._number(value, key)
        if kind in COLLECTIONS:
            return self._collection(value, key)
        if kind is Call:
            return self._call(value)
        if kind is Form and value.parts:
            return self._operand(value, [_weight(each) for each in value.parts])
        return self._member(value, key) if kind is Member else value

    def _number(self, value: int | float, key: Key) -> int | float:
        rng = self.rng
        if type(value) is float and (rng.random() < 0.04 or not math.isfinite(value)):
            return rng.choice((*_SPECIAL_FLOATS, 1.5))
        if type(value) is int and rng.random() < 0.25:
            return rng.choice((0, 0, 1, -1, 2, value + 1, value - 1, -value, rng.randint(-3, 12)))
        number = vary_number(value, self.pool)
        if abs(number) > max(SMALL, abs(value)):
            if key in self.slow:
                return type(value)(rng.randint(0, 30))
            self.enlarged = key
        return number

    def _collection(self, value: Any, key: Key) -> Any:
        rng, parts = self.rng, list(children(value))
        roll = rng.random()
        if parts and roll < (0.75 if type(value) is tuple else 0.55):
            at = rng.randrange(len(parts))
            parts[at] = self._item(parts[at], key)
        elif roll > 0.96:
            parts = []
        elif type(value) is dict:
            pairs = list(value.items())
            kin = pairs * 2 + [
                pair for each in rng.choices(self._kin(key, dict) or [{"a": 1}]) for pair in each.items()
            ]
            name, item = rng.choice(kin or [("a", 1)])
            pairs = rearrange(pairs, lambda: (self._item(name, key), self._item(item, key)), self.pool)
            parts = [each for pair in pairs[:MOST_ITEMS] for each in pair]
        else:
            kin = parts or list(rng.choice(self._kin(key, type(value)) or [[1]])) or [1]
            parts = rearrange(parts, lambda: self._item(rng.choice(kin), key), self.pool)[:MOST_ITEMS]
        try:
            return rebuilt(value, parts)
        except TypeError:
            return value

    def _item(self, item: Any, key: Key) -> Any:
        """It may become any kind of thing that the parameter's collections have held."""
        rng = self.rng
        roll = rng.random()
        if roll < 0.08:
            return rng.choice(EMPTY)
        if roll < 0.25 or item is None or type(item) is Name:
            return rng.choice(self._kin(key, None) or ANYTHING)
        if roll < 0.3 and self.dictionary.words and type(item) not in COLLECTIONS and self._kin(key, str):
            return rng.choice(self.dictionary.words)
        return self.nearby(item, key)

    def _call(self, call: Call) -> Any:
        rng = self.rng
        roll = rng.random()
        if isinstance(call.function, Member | Call) and _weight(call.function) > 1 and roll < 0.4:
            return Call(self.nearby(call.function, ("", "")), call.arguments, call.keywords)
        if roll > 0.75 or not call.arguments:
            changed = self._options(call)
            if changed is not call or not call.arguments:
                return changed
        names = self.dictionary.names
        pairs = zip(call.arguments, self.arguments.keys(call), strict=True)
        return self._operand(call, [_weight(each) * (3 + names.get(key[1], 0)) for each, key in pairs])

    def _operand(self, node: Call | Form, weights: list[float]) -> Any:
        [at] = self.rng.choices(range(len(weights)), weights) if len(weights) > 1 else [0]
        (keys, parameters), parts = self.arguments.places(node), list(children(node))
        old = operands(node)[at]
        is_variable = type(old) is Name and not old.needs and isinstance(node, Form)
        parts[at + isinstance(node, Call)] = old if is_variable else self.vary(old, keys[at], parameters[at])
        return rebuilt(node, parts)

    def _options(self, call: Call) -> Call:
        """One more option or variadic argument, or one fewer."""
        rng, signature = self.rng, self.arguments.api.signature(call)
        if signature is None:
            return call
        if call.keywords and rng.random() < 0.25:
            return call.without(rng.randrange(call.positional, len(call.arguments)))
        given = signature.names(call)
        free = [each for each in signature.parameters if each.is_variadic or each.name not in given]
        free = [each for each in free if not each.name.startswith("_") and each.kind != "POSITIONAL_ONLY"]
        if not free:
            return call
        [chosen] = rng.choices(free, [1 + self.dictionary.names.get(each.name, 0) for each in free])
        if chosen.kind == "VAR_KEYWORD":
            recorded = rng.choice(self.arguments.calls.get(call.name) or [call]).keywords
            chosen = rng.choice([*self.keywords, *(Parameter(name, "", "", "") for name in recorded), chosen])
        key = call.name, chosen.name
        value = self.synthesis.value(key, chosen)
        value = self.nearby(value, key) if type(value) is not bool and rng.random() < 0.35 else value
        if chosen.kind == "VAR_POSITIONAL":
            if chosen.name in given and rng.random() < 0.5:
                return call.without(rng.randrange(given.index(chosen.name), call.positional))
            return Call(
                call.function,
                (*call.arguments[: call.positional], value, *call.arguments[call.positional :]),
                call.keywords,
            )
        return call if chosen.name in given or chosen.is_variadic else call.with_keyword(chosen.name, value)

    def _member(self, value: Member, key: Key) -> Any:
        owner = value.owner
        cls = self.arguments.api.classes.get(owner.id) if isinstance(owner, Name) else None
        if cls and value.name in cls.choices:
            return Member(owner, self.rng.choice(cls.choices))
        return Member(self.nearby(owner, key), value.name)

    def _kin(self, key: Key, kind: type | None) -> list[Any]:
        """The parts of this type of the parameter's values. With None, all that lies inside its collections."""
        if key not in self._parts:
            own = self.arguments.own.get(key, [])
            found = self._parts[key] = {}
            for value in own if len(own) > 10 else [*own, *self.arguments.named.get(key[1], ())]:
                for _, (path, part) in zip(range(30), walk(value), strict=False):
                    found.setdefault(type(part), []).append(part)
                    if path and not isinstance(value, NODES) and type(part) is not Name:
                        found.setdefault(None, []).append(part)
        return self._parts[key].get(kind, [])


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")


def _weight(value: Any) -> float:
    """How much there is to vary."""
    kind = type(value)
    if kind is Member:
        return _weight(value.owner)
    return 0.3 if kind is Name else 1 if value is None or kind is bool else 2 if kind in (int, float) else 4


def _converted(value: Any, rng: Random) -> Any:
    """The same meaning in another type, or an empty value."""
    kind = type(value)
    if rng.random() < 0.3:
        return rng.choice(EMPTY)
    if kind is list or kind is tuple:
        return rng.choice((tuple(value), list(value), Call(Name("iter"), (value,))))
    if kind is str:
        return value.encode(errors="replace")
    if kind is int and abs(value) < 2**53:
        return rng.choice((float(value), value + 0.5, str(value)))
    if kind is float and math.isfinite(value):
        return rng.choice((int(value), str(value)))
    return value.decode("latin-1") if kind is bytes else rng.choice(FUNCTIONS if kind is Form else ANYTHING)

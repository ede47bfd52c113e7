"""Runs in the sandbox, as source: a plain differential fuzz of two programs. It imports nothing of coevolve."""

import copy
import inspect
import itertools
import math
import operator
import random
import signal
import types
import typing
from collections.abc import Iterator

CALLABLES = {"key": (abs, operator.neg), "predicate": (bool, str.islower)}
LETTERS = ("a", "b", "c", "A", " ", " ", "word", "é")


class TooSlow(BaseException):
    pass


def first_difference(seed, champion, name, hints, pieces, count, with_callables):
    """The first of `count` random calls on which the programs differ, as text, or None."""
    signal.signal(signal.SIGVTALRM, _too_slow)
    old, new = _load(seed, name), _load(champion, name)
    kinds = {key: eval(text, vars(typing).copy()) for key, text in hints.items()}
    rng = random.Random(0)
    for _ in range(count):
        size = rng.choice((1, 2, 3, 4, 6, 9, 14, 30, 120))
        args, keywords = _call(inspect.signature(old), kinds, Draw(rng, size, pieces), with_callables)
        wanted = _observe(old, args, keywords, 0.2)
        if wanted != "too slow" and not _same(wanted, got := _observe(new, args, keywords, 2.0)):
            return f"{name}(*{args!r:.300}, **{keywords!r}): {wanted!r:.300}, but {got!r:.300}"
    return None


class Draw:
    def __init__(self, rng, size, pieces):
        self.rng, self.size = rng, size
        self.pieces = rng.sample([*LETTERS, *pieces], rng.randint(2, 6))

    def value(self, kind, size=None):
        rng, size, inner = self.rng, size or self.size, typing.get_args(kind)
        if typing.get_origin(kind) is typing.Literal:
            return rng.choice(inner)
        if isinstance(kind, types.UnionType):
            return self.value(rng.choice(inner), size)
        if typing.get_origin(kind) is list:
            items = [self.value(inner[0], 4 if inner[0] is str else size) for _ in range(rng.randint(0, size))]
            return sorted(items) if rng.random() < 0.4 else items
        if kind in (str, bytes):
            text = "".join(rng.choices(self.pieces, k=rng.randint(0, size)))
            return text if kind is str else text.encode()
        if kind is int:
            return rng.randint(-2, size) if rng.random() < 0.9 else rng.randint(-500, 2500)
        if kind is float:
            return rng.choice((rng.random(), rng.random(), rng.randint(0, 4) / 4, rng.uniform(-size, size)))
        return rng.random() < 0.5 if kind is bool else None


def _call(signature, kinds, draw, with_callables):
    """Optional parameters are passed by name, or left out."""
    args, keywords, rng = [], {}, draw.rng
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            args += [draw.value(kinds[name]) for _ in range(rng.randint(0, 4))]
        elif name in kinds and parameter.default is parameter.empty:
            args.append(draw.value(kinds[name]))
        elif name in kinds and rng.random() < 0.6:
            keywords[name] = draw.value(kinds[name])
        elif name in CALLABLES and with_callables:
            keywords[name] = rng.choice(CALLABLES[name])
    return args, keywords


def _load(source, name):
    namespace = {"__name__": "program"}
    exec(compile(source, "program.py", "exec"), namespace)
    return namespace[name]


def _observe(function, args, keywords, seconds):
    """The result, whether it was lazy, the exception's type and when it came, and the arguments afterwards."""
    args, keywords = copy.deepcopy((args, keywords))
    seen = {}
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        result = function(*args, **keywords)
        if isinstance(result, Iterator):
            seen["yields"] = []
            for item in itertools.islice(result, 10_000):
                seen["yields"].append(item)
        else:
            seen["returns"] = result
    except TooSlow:
        return "too slow"
    except Exception as error:
        seen["raises"] = type(error).__name__
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return seen | {"arguments": [*args, *keywords.values()]}


def _same(one, other):
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return _same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, float):
        return repr(one) == repr(other) or math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    return one == other


def _too_slow(number, frame):
    raise TooSlow

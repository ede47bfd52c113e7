"""All that a caller can see of one call.

This needs only the standard library, since it runs inside the sandbox and is copied into the tests that a run writes.
"""

import pickle
import sys
import zlib
from collections import deque
from collections.abc import Callable, ItemsView, Iterator, KeysView, Sequence, ValuesView
from itertools import chain, islice
from typing import Any

ITERATOR = "iterator"
_VARARGS = 0x04  # The flag of a code object that takes *args.
_PRINTED_KEPT = 200
_MUTABLE = (list, dict, set, deque, bytearray)
_CONTAINERS = (list, dict, set, deque, tuple, frozenset)
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_BUILT_IN = _ATOMS | {*_MUTABLE, *_CONTAINERS}


def invoke(function: Callable[..., Any], args: Sequence[Any]) -> Any:
    """Call the function. Values beyond its positional parameters go to its keyword-only ones, in their order."""
    inner = function
    while hasattr(inner, "__wrapped__"):
        inner = inner.__wrapped__
    code = getattr(inner, "__code__", None)
    if code is None or code.co_flags & _VARARGS or not 0 < len(args) - code.co_argcount <= code.co_kwonlyargcount:
        return function(*args)
    count = code.co_argcount
    return function(*args[:count], **dict(zip(code.co_varnames[count : len(args)], args[count:], strict=True)))


def observe(function: Callable[..., Any], args: Sequence[Any], items: int) -> tuple[Any, Any, dict[str, Any]]:
    """The result, the exception or None, and the effects. An iterator is drained into a list of at most `items`.

    Effects always have `form`, which names the result's type. The others appear only where they apply:

    - `after`: the arguments, if the call changed them
    - `yielded`: what an iterator gave before it raised
    - `truncated`: the iterator had more items
    - `shared`: a mutable part of the result is also a part of the arguments, or occurs in the result twice
    - `printed`: what went to standard output
    """
    before = _snapshot(args)
    value, error, effects = None, None, dict[str, Any](form="")
    stdout = sys.stdout
    sys.stdout = recorder = _Recorder(stdout)
    try:
        value = invoke(function, args)
        if isinstance(value, Iterator):
            effects["form"] = ITERATOR
            iterator, value = value, []
            value.extend(islice(iterator, items + 1))
            if len(value) > items:
                value, effects["truncated"] = value[:items], True
    except MemoryError:
        raise
    except Exception as raised:
        if value:
            effects["yielded"] = value
        value, error = None, raised
    finally:
        sys.stdout = stdout
    if error is None:
        effects |= _structure(value, args, effects["form"] or type(value).__name__)
    if before is None or before != _snapshot(args):
        effects["after"] = tuple(args)
    if printed := recorder.summary():
        effects["printed"] = printed
    return list(value) if isinstance(value, KeysView | ValuesView | ItemsView) else value, error, effects


class _Recorder:
    """A text stream that keeps what passes through it."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._texts = stream, list[str]()

    def write(self, text: str) -> Any:
        written = self._stream.write(text)
        self._texts.append(text)
        return written

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def summary(self) -> str:
        text = "".join(self._texts)
        if len(text) <= _PRINTED_KEPT:
            return text
        return f"{text[:_PRINTED_KEPT]}... (CRC {zlib.crc32(text.encode(errors='replace')):08x})"


def _snapshot(args: Sequence[Any]) -> bytes | None:
    """Equal snapshots mean equal arguments. They are never loaded, and far quicker to make than a deep copy."""
    try:
        return pickle.dumps([each for each in args if type(each) not in _ATOMS])
    except Exception:
        return None


def _structure(value: Any, args: Sequence[Any], form: str) -> dict[str, Any]:
    """The result's form, with the types inside it that are not built in, and whether it shares a mutable part."""
    if type(value) in _ATOMS:
        return {"form": form}
    types, mutable = _parts([value])
    if inner := sorted({each.__name__ for each in types - _BUILT_IN - {type(value)}}):
        form = f"{form} of {', '.join(inner)}"
    distinct = set(mutable)
    if len(distinct) < len(mutable) or (distinct and not distinct.isdisjoint(_parts(list(args))[1])):
        return {"form": form, "shared": True}
    return {"form": form}


def _parts(level: list[Any]) -> tuple[set[type], list[int]]:
    """Breadth first: the types in these values, and the id of a mutable part for each time that it is reached."""
    types, mutable, entered = set[type](), list[int](), set[int]()
    while not (found := set(map(type, level))) <= _ATOMS:
        types |= found
        changeable = {kind for kind in found if issubclass(kind, _MUTABLE) or kind.__name__ == "ndarray"}
        mutable += [id(each) for each in level if type(each) in changeable]
        new = {id(each): each for each in level if isinstance(each, _CONTAINERS) and id(each) not in entered}
        entered.update(new)
        values = (each.values() for each in new.values() if isinstance(each, dict))
        level = list(chain(chain.from_iterable(new.values()), chain.from_iterable(values)))
    return types, mutable

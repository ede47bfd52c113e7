"""How calls are compared where the anchor has no `same`.

This needs only the standard library, since it runs inside the sandbox and is copied into the tests that a run writes.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

RELATIVE = 1e-6
# Where nothing was measured, an expected zero gives no scale to be relative to.
UNMEASURED = {0.0: 1e-9}
_TYPES = (bool, int, float, complex, str, bytes, bytearray, list, tuple, dict, set, frozenset, deque, range)


def same(
    output: Any, expected: Any, loose: bool = False, strict: bool = False, slack: Mapping[float, float] | None = None
) -> bool:
    """Equal, with floats within a millionth of their size, or within what `slack` gives for the expected number.

    If `loose`, a tuple or an array counts as a list. If `strict`, types and the order of dictionaries count too.
    """

    def all_same(outputs: Any, wanted: Any) -> bool:
        if {*map(type, outputs), *map(type, wanted)} in ({int}, {str}):  # The usual long result, at the speed of C.
            return list(outputs) == list(wanted)
        pairs = zip(outputs, wanted, strict=False)
        return len(outputs) == len(wanted) and all(same(one, other, loose, strict, slack) for one, other in pairs)

    if strict and type(output) is not type(expected) and _plain_type(output) is not _plain_type(expected):
        return False
    if hasattr(output, "tolist") or hasattr(expected, "tolist"):
        if not loose and getattr(output, "shape", ()) != getattr(expected, "shape", ()):
            return False
        if strict and getattr(output, "dtype", "") != getattr(expected, "dtype", ""):
            return False
        output, expected = (value.tolist() if hasattr(value, "tolist") else value for value in (output, expected))
    if isinstance(expected, list | tuple) and isinstance(output, list | tuple):
        return (loose or isinstance(output, list) == isinstance(expected, list)) and all_same(output, expected)
    if isinstance(expected, deque) and isinstance(output, deque):
        return all_same(output, expected)
    if isinstance(expected, dict) and isinstance(output, dict):
        if output.keys() != expected.keys() or (strict and not all_same(output, expected)):
            return False
        return all_same([output[key] for key in expected], expected.values())
    if strict and isinstance(expected, set | frozenset):
        return {(_plain_type(each), each) for each in output} == {(_plain_type(each), each) for each in expected}
    return _same_scalar(output, expected, UNMEASURED if slack is None else slack)


def differing_effect(
    effects: Mapping[str, Any], expected: Mapping[str, Any], args: Sequence[Any], slack: Mapping[float, float] | None
) -> str:
    """The name of the first effect of a call on `args` that is not as expected, or "".

    Without a `form` to expect, only the arguments count. A result may share less than expected, since a copy is safe.
    """
    strict = "form" in expected
    if strict:
        for name in ("form", "truncated", "yielded", "printed"):
            if not same(effects.get(name), expected.get(name), False, strict, slack):
                return name
    if "after" in effects or "after" in expected:
        after, wanted = (tuple(each.get("after", args)) for each in (effects, expected))
        if not same(after, wanted, False, strict, slack):
            return "after"
    return "shared" if strict and "shared" in effects and "shared" not in expected else ""


def _plain_type(value: Any) -> type:
    return next((kind for kind in _TYPES if isinstance(value, kind)), type(value))


def _same_scalar(output: Any, expected: Any, slack: Mapping[float, float]) -> bool:
    try:
        if isinstance(output, complex) or isinstance(expected, complex):
            return _same_scalar(output.real, expected.real, slack) and _same_scalar(output.imag, expected.imag, slack)
        if isinstance(output, float) or isinstance(expected, float):
            both_nan = math.isnan(output) and math.isnan(expected)
            return both_nan or math.isclose(output, expected, rel_tol=RELATIVE, abs_tol=slack.get(expected, 0.0))
        return bool(output == expected)
    except (TypeError, ValueError, AttributeError, ArithmeticError):
        return False

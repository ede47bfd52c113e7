"""How outputs are compared where the anchor has no `same`. Its text is copied into the test file that a run writes."""

import math
from typing import Any


def same(output: Any, expected: Any, loose: bool = False) -> bool:
    """Equal, with floats within a millionth. If `loose`, a tuple or an array counts as a list."""
    if hasattr(output, "tolist") or hasattr(expected, "tolist"):
        if not loose and getattr(output, "shape", ()) != getattr(expected, "shape", ()):
            return False
        output, expected = (value.tolist() if hasattr(value, "tolist") else value for value in (output, expected))
    if isinstance(expected, list | tuple) and isinstance(output, list | tuple):
        alike = loose or isinstance(output, list) == isinstance(expected, list)
        pairs = zip(output, expected, strict=False)
        return alike and len(output) == len(expected) and all(same(one, other, loose) for one, other in pairs)
    if isinstance(expected, dict) and isinstance(output, dict):
        return output.keys() == expected.keys() and all(same(output[key], expected[key], loose) for key in expected)
    try:
        if isinstance(output, complex) or isinstance(expected, complex):
            return same(output.real, expected.real) and same(output.imag, expected.imag)
        if isinstance(output, float) or isinstance(expected, float):
            both_nan = math.isnan(output) and math.isnan(expected)
            return both_nan or math.isclose(output, expected, rel_tol=1e-6, abs_tol=1e-9)
        return bool(output == expected)
    except (TypeError, ValueError, AttributeError, ArithmeticError):
        return False

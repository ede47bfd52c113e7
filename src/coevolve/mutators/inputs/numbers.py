"""Variation of numbers."""

import math
from typing import Any

from coevolve.mutators.inputs.value_pool import ValuePool

Number = int | float

# Where machine words and doubles run out, and where recursion or a quadratic loop stops being affordable.
LARGE_INTEGERS = (100, 255, 256, 1000, 9999, 10**4, 65536, 10**5, 10**6, 2**31, 10**9 + 7, 2**53 + 1, 2**63, 10**20)
EDGE_FLOATS = (0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, 0.999999, 1e-9, -1e-9, 1e9 + 0.5, 1e16, 1e-300, 1e308)


def vary_number(value: Number, pool: ValuePool) -> Number:
    """A number of the same type. It is finite, since few anchors say what NaN and infinity should mean."""
    try:
        changed = _related(value, pool) if pool.rng.random() < 0.3 else None
        if changed is None:
            changed = _vary_int(value, pool) if isinstance(value, int) else _vary_float(value, pool)
        changed = type(value)(changed)
    except (OverflowError, ValueError):
        return type(value)(0)
    reach = pool.reach
    tame = isinstance(changed, int) or (math.isfinite(changed) and abs(changed) <= reach.real)
    return changed if tame and abs(changed) <= reach.magnitude else value


def _related(value: Number, pool: ValuePool) -> Number | None:
    """A number that stands in some relation to the source's constants or the input's other numbers."""
    rng = pool.rng
    others: list[Any] = [other for other in pool.nearby if type(other) in (int, float)]
    if pool.constants.numbers and (not others or rng.random() < 0.4):
        mark = rng.choice(pool.constants.numbers)
        if abs(mark) > 1 and rng.random() < 0.35:
            # Remainders and quotients turn at the multiples, and one near the value is likely to be as valid as it.
            return (value // mark + rng.choice((0, 1))) * mark + rng.choice((0, 0, 0, -1, 1))
        return rng.choice((mark, mark, mark - 1, mark + 1, -mark, mark * rng.randint(2, 12)))
    if not others:
        return None
    a, b = rng.choice(others), rng.choice(others)
    related: Number = rng.choice(
        (a, a, -a, a + b, abs(a - b), -a - b, a * b, a + 1, a - 1, sum(others) - value, len(others), max(others))
    )
    return related


def _vary_int(value: int, pool: ValuePool) -> int:
    rng = pool.rng
    match rng.randrange(13):
        case 0 | 1:
            return value + rng.choice((-2, -1, -1, 1, 1, 2))
        case 2:
            return rng.choice((0, 0, 1, 1, -1, 2, 3))
        case 3:
            return -value
        case 4:
            return rng.randint(-10, 20)
        case 5:
            return rng.randint(0, 10 ** rng.randint(1, 4))
        case 6:
            return rng.choice(LARGE_INTEGERS) * rng.choice((1, 1, 1, -1)) + rng.choice((-1, 0, 0, 1))
        case 7:
            return rng.choice((value * 2, value // 2, value * 10, value // 10, value * value, value * 3))
        case 8:
            return int(rng.randint(2, 13) ** rng.randint(2, 5)) + rng.choice((-1, 0, 0, 0, 1))
        case 9:
            return _vary_digits(value, pool)
        case 10:
            return rng.choice((1, 1, -1)) * rng.randint(0, 10 ** rng.randint(4, 19))
        case 11:
            return round(value, -rng.randint(1, 3))
    return int(pool.like(value))


def _vary_digits(value: int, pool: ValuePool) -> int:
    rng, digits = pool.rng, str(abs(value) % 10**30)
    at, digit = rng.randrange(len(digits)), rng.choice("0123456789")
    changed = rng.choice(
        (digits[:at] + digit + digits[at + 1 :], digits[:at] + digit + digits[at:], digits + digits[::-1], digit * 3)
    )
    return -int(changed) if value < 0 else int(changed)


def _vary_float(value: float, pool: ValuePool) -> float:
    rng = pool.rng
    match rng.randrange(9):
        case 0:
            return rng.choice(EDGE_FLOATS)
        case 1:
            return -value
        case 2:
            return round(value + rng.choice((-1, -0.5, -0.1, 0.1, 0.5, 1)), 9)
        case 3:
            return math.floor(value) + rng.choice((0.0, 0.5))
        case 4:
            return value * rng.choice((0.5, 2.0, 10.0, 0.1, 1000.0))
        case 5:
            return value + rng.choice((-1, 1)) * 10.0 ** -rng.randint(2, 9)
        case 6:
            return round(rng.uniform(-10, 10), rng.randint(0, 2))
        case 7:
            return rng.uniform(-1, 1) * 10.0 ** rng.randint(0, 4)
    return float(pool.like(value))

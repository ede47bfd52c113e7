"""For each family of edits, faults and their repairs. A repair must be one edit away from its fault."""

from random import Random

import pytest

from coevolve.mutators.code.hints import Example, Hints, Raised, suspicion
from coevolve.mutators.code.operators import neighbourhood, variants
from coevolve.mutators.code.source import ParsedSource
from tests.support.functions import function, loaded

HINTS = Hints(function="f", failing=[Example((3, 4, [1, 2], "a_b"), -1, 0)], passing=[Example((1, 2, [3], "ab"), 7, 7)])
LOOP = "for x in xs:;     "

REPAIRS = [
    ("operator", "return a - b", "return a + b"),
    ("operator", "a += b; return a", "a = b; return a"),
    ("operator", "return a // b", "return b // a"),
    ("operator", "return a > 0 or b > 0", "return a > 0 and b > 0"),
    ("comparison", "return 0 <= a < b", "return 0 <= a <= b"),
    ("comparison", "return a not in xs", "return a in xs"),
    ("comparison", "return a < 0, b < 0", "return a <= 0, b <= 0"),
    ("constant", "return xs[1]", "return xs[0]"),
    ("constant", "return True", "return False"),
    ("constant", "best = 0; return best", 'best = float("-inf"); return best'),
    ("constant", "return s in 'aeiou'", "return s in 'aeiouAEIOU'"),
    ("constant", "return '+' + s", "return '-' + s"),
    ("constant", "return a in (4, 6, 7, 9)", "return a in (4, 6, 9)"),
    ("constant", "return s in ('-', '.')", "return s in ('-', '.', '_')"),
    ("name", "return xs[a]", "return xs[b]"),
    ("name", "best = 0; return best", "best = xs[0]; return best"),
    ("call", "return min(xs)", "return max(xs)"),
    ("call", "return s.lstrip()", "return s.strip()"),
    ("argument", "return divmod(a, b)", "return divmod(b, a)"),
    ("argument", "return s.split(' ')", "return s.split()"),
    ("argument", "return sorted(xs)", "return sorted(xs, reverse=True)"),
    ("argument", "return sum(range(a))", "return sum(range(1, a))"),
    ("off_by_one", "return sum(range(a))", "return sum(range(a + 1))"),
    ("off_by_one", "return 2 * a", "return 2 * (a - 1)"),
    ("addition", "return a - b", "return abs(a - b)"),
    ("addition", "return a * a", "return a * a % b"),
    ("removal", "return sorted(xs)[0]", "return xs[0]"),
    ("idiom", "return int(a / b)", "return a // b"),
    ("idiom", "return s[0]", "return s[:1]"),
    ("condition", "return 1 if xs else 2", "return 1 if not xs else 2"),
    ("condition", "return a > 0 and b > 0", "return b > 0"),
    ("condition", "return xs[0] > a", "return xs and xs[0] > a"),
    ("condition", "return [x for x in xs]", "return [x for x in xs if x > 0]"),
    ("condition", "return [x for x in xs if x]", "return [x for x in xs]"),
    ("deletion", "xs.sort(); return xs", "return xs"),
    ("deletion", "if a:;     b += 1; return b", "b += 1; return b"),
    ("deletion", "if a:;     b = 1; elif b:;     b = 2; return b", "if a:;     b = 1; return b"),
    ("statement", f"{LOOP}if x:;         break", f"{LOOP}if x:;         continue"),
    ("statement", "if a > b:;     a -= b; return a", "while a > b:;     a -= b; return a"),
    ("statement", "raise ValueError", "return -1"),
    ("move", "a = b; b = 0; return a", "b = 0; a = b; return a"),
    ("move", f"{LOOP}a += x;     return a", f"{LOOP}a += x; return a"),
    ("insertion", "return s == s[::-1]", "s = s.lower(); return s == s[::-1]"),
    ("insertion", f"{LOOP}if x:;         a = x", f"{LOOP}if x:;         a = x;         break"),
    ("guard", f"{LOOP}a //= x", f"{LOOP}if x == 0:;         continue;     a //= x"),
    ("guard", "c = a - b; return 1 / c", "c = a - b; if c == 0:;     return -1; return 1 / c"),
    ("operator", 'return f"{a - b} left"', 'return f"{a + b} left"'),
    ("operator", 'return f"{{a - b}} é {a - b!r:>{b}}"', 'return f"{{a - b}} é {a + b!r:>{b}}"'),
    ("operator", 'return f"{s:>{a - b}}"', 'return f"{s:>{a + b}}"'),
    ("operator", 'return f"""{a}; {a - b}"""', 'return f"""{a}; {a + b}"""'),
    ("operator", 'return ("a"; f"{a - b}"; f"{a - b}")', 'return ("a"; f"{a - b}"; f"{a + b}")'),
    ("operator", "return f\"{f'{a - b}'.zfill(2)}\"", "return f\"{f'{a + b}'.zfill(2)}\""),
    ("comparison", 'return f"{a != b, a}"', 'return f"{a == b, a}"'),
    ("removal", 'return f"{-a}"', 'return f"{a}"'),
    ("constant", "return f\"{'+' if a < 0 else ''}{b}\"", "return f\"{'-' if a < 0 else ''}{b}\""),
    ("constant", 'return f"UTC+{a}"', 'return f"UTC-{a}"'),
    ("constant", 'return f"{a:.1f}"', 'return f"{a:.2f}"'),
    ("constant", 'return f"{a}:{b:2d}"', 'return f"{a}:{b:02d}"'),
]


def repairs(source, operator, hints):
    edits = [edit for edit in neighbourhood(source, Random(0), hints) if edit.operator == operator]
    return [ParsedSource(source).apply(edit.splices) for edit in edits]


@pytest.mark.parametrize(("operator", "fault", "repair"), REPAIRS)
def test_a_fault_is_one_edit_from_its_repair(operator, fault, repair):
    assert function("a, b, xs, s", repair) in repairs(function("a, b, xs, s", fault), operator, HINTS)


@pytest.mark.parametrize(
    ("failing", "passing", "guard"),
    [
        ([(([], 1), 0)], [(([2, 4], 1), 3), (([5], 0), 5)], "if not xs:;     return 0"),
        ([(([2], -3), Raised("ValueError"))], [(([2], 0), 2), (([5], 2), 9)], "if n < 0:;     raise ValueError"),
        (
            [(([7], 1), [7]), (([8, 9], 2), [8, 9])],
            [(([2], 3), 2), (([5, 6], 1), 9)],
            "if len(xs) == n:;     return xs",
        ),
    ],
)
def test_a_guard_is_read_off_the_cases_and_breaks_none_of_them(failing, passing, guard):
    hints = Hints(function="f", failing=[Example(*e) for e in failing], passing=[Example(*e) for e in passing])
    # Within a `with` block the body draws no guards of the other kind, which do not look at the cases.
    source = function("xs, n", "with ():;     pass")
    found = [text for text in repairs(source, "guard", hints) if text.endswith("    with ():\n        pass\n")]
    assert function("xs, n", f"{guard}; with ():;     pass") in found


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("if n == 0:;     return k; return f(n - 1, k + 2)", 10_001),
        ("if n == 0:;     return k; return n + f(n - 1, k)", 12_502_501),
        ("if n == 0:;     return k; return f(n - 1, k) * -1", 1),
    ],
    ids=["a tail call", "a pending sum", "a pending product"],
)
def test_a_recursion_that_runs_out_of_stack_becomes_a_loop(body, right):
    hints = Hints(function="f", failing=[Example((5000, 1), right, Raised("RecursionError"))])
    [looped] = repairs(function("n, k", body), "loop", hints)
    assert loaded(looped)(5000, 1) == right
    assert loaded(looped)(3, 5) == loaded(function("n, k", body))(3, 5)


def test_a_line_that_only_failing_cases_run_is_edited_first():
    source = function("a, b", "if a:;     return a - b; return b - a * 2")
    hints = Hints(function="f", suspicion=suspicion(failing=[{2, 3}], passing=[{2, 4}]))
    assert hints.suspicion == {2: pytest.approx(0.5**0.5), 3: 1.0}
    firsts = [next(variants(source, Random(seed), hints)).source for seed in range(40)]
    assert sum("return b - a * 2" in text for text in firsts) >= 36

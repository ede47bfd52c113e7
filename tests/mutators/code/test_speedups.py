from random import Random

import pytest

from coevolve.mutators.code.hints import Example, Hints
from coevolve.mutators.code.operators import neighbourhood
from coevolve.mutators.code.source import ParsedSource
from tests.support.functions import function, loaded

ARGS = ([3, 1, 3, 2, 8, 1], 11)
SPEEDUPS = [
    (
        "set",
        "seen = []; for x in xs:;     if x not in seen:;         seen.append(x); return seen",
        ["in_seen = set(seen)", "x not in in_seen", "in_seen.add(x)"],
    ),
    ("count", "return [xs.count(x) for x in xs]", ["xs_counts = Counter(xs)", "[xs_counts[x] for"]),
    ("hoist", "return [x / max(xs) for x in xs]", ["max_result = max(xs)", "x / max_result"]),
    ("cache", "def g(k):;     return k if k < 2 else g(k - 1) + g(k - 2); return g(n)", ["@cache\n    def g"]),
    ("shortcut", "return any([x > n for x in xs])", ["any(x > n for x in xs)"]),
    ("shortcut", "return sorted(xs)[-1]", ["max(xs)"]),
    ("shortcut", "ys = []; ys = ys + xs; return ys", ["ys += xs"]),
    ("shortcut", "return all(n % d for d in range(2, n))", ["range(2, int(n ** 0.5) + 1)"]),
    ("shortcut", "return 7 ** n % 13", ["pow(7, n, 13)"]),
]


def speedups(source, operator):
    edits = neighbourhood(source, Random(0), Hints(function="f", passing=[Example(ARGS, None)]), speed=True)
    return [ParsedSource(source).apply(edit.splices) for edit in edits if edit.operator == operator]


@pytest.mark.parametrize(("operator", "body", "marks"), SPEEDUPS)
def test_a_slow_idiom_has_its_quick_form_with_the_same_answer(operator, body, marks):
    source = function("xs, n", body)
    [quick] = [text for text in speedups(source, operator) if all(mark in text for mark in marks)]
    assert loaded(quick)(*ARGS) == loaded(source)(*ARGS)


@pytest.mark.parametrize("change", ["xs.append(i)", "xs[0] = i", "xs = [i]"])
def test_what_a_loop_changes_is_not_hoisted_out_of_it(change):
    source = function("xs, n", f"for i in (1, 2):;     n += max(xs);     {change}; return n")
    assert speedups(source, "hoist") == []

import ast
import dataclasses
import inspect
from itertools import islice
from random import Random

import pytest

from coevolve.mutators.code.hints import Hints
from coevolve.mutators.code.operators import crossover, distance, mutants, mutate, tune, variants
from coevolve.mutators.code.source import ParsedSource
from tests.support.functions import function, loaded

BASE = function("a, b", "low = a - 1; mid = a * b; high = b + 1; return low, mid, high")
MARKED = """\
def f(xs):
    total = 0  # Nothing yet.
    # EVOLVE-BLOCK-START
    for x in xs:  # Each once.
        total += x * 2
    # EVOLVE-BLOCK-END
    return total - 1
"""


def test_crossover_joins_the_changes_that_two_programs_made_to_their_ancestor():
    first, second = BASE.replace("a - 1", "a - 2"), BASE.replace("b + 1", "b + 2")
    children = {crossover(first, second, Random(seed), BASE).source for seed in range(8)}
    assert children == {first.replace("b + 1", "b + 2")}


def test_crossover_with_no_ancestor_mixes_lines_and_gives_neither_parent():
    second = BASE.replace("a - 1", "a - 2").replace("b + 1", "b + 2")
    children = {crossover(BASE, second, Random(seed)).source for seed in range(12)}
    assert children == {BASE.replace("a - 1", "a - 2"), BASE.replace("b + 1", "b + 2")}


def test_programs_with_no_line_in_common_exchange_a_function():
    first = "def g(x):\n    return x\ndef f(x):\n    return g(x)\n"
    second = "def g(y):\n    z = y + 1\n    return z\ndef f(y):\n    return 2 * g(y)\n"
    assert {loaded(crossover(first, second, Random(seed)).source)(5) for seed in range(12)} == {6, 10}


def test_tuning_climbs_to_constants_that_are_far_off():
    def error(text):
        weight, count = loaded(text)()
        return abs(weight + 0.37) + abs(count - 140) / 100

    best, rng = function("", "return 1.0, 20"), Random(0)
    for _ in range(300):
        best = min(best, tune(best, rng).source, key=error)
    assert error(best) < 0.05
    assert [type(value) for value in loaded(best)()] == [float, int]


def test_mutants_are_distinct_small_faults():
    made = [variant.source for variant in islice(mutants(BASE, Random(0)), 30)]
    assert len(set(made)) == 30
    assert all(0 < distance(BASE, text) <= 8 for text in made)


def test_distance_counts_tokens_and_not_comments():
    assert distance(BASE, BASE.replace("a * b", "a + b  # Sum.").replace("b + 1", "b + 3")) == 2


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edits_keep_comments_line_ends_and_all_outside_the_markers(newline):
    source = MARKED.replace("\n", newline)
    head, tail = source[: source.index("    for")], source[source.index("    # EVOLVE-BLOCK-END") :]
    made = [*variants(source, Random(0)), *(mutate(source, Random(seed)) for seed in range(10))]
    assert len(made) > 50
    for text in (variant.source for variant in made):
        assert text != source and text.startswith(head) and text.endswith(tail)
        assert "# Each once." in text
        assert text.count("\n") == text.count(newline)


def test_a_function_that_the_target_does_not_use_is_left_alone():
    source = "def used(x):\n    return x + 1\ndef unused(x):\n    return x + 2\ndef f(x):\n    return used(x)\n"
    made = [variant.source for variant in variants(source, Random(0), Hints(function="f"))]
    assert all("def unused(x):\n    return x + 2\n" in text for text in made)
    assert source.replace("x + 1", "x - 1") in made


def test_the_fields_of_an_f_string_over_several_lines_are_located():
    source = ParsedSource('x = f"""é\n  {a +\n b} {c}\n{c, d}"""\n')
    fields = [node.value for node in ast.walk(source.tree) if isinstance(node, ast.FormattedValue)]
    assert [source.of(field) for field in fields] == ["a +\n b", "c", "c, d"]


def test_text_that_is_not_python_has_no_edits():
    text = "int f() { return 1; }"
    assert (mutate(text, Random(0)), tune(text, Random(0)), crossover(text, BASE, Random(0))) == (None, None, None)


@pytest.mark.parametrize("module", [ast, dataclasses])
def test_every_expression_in_the_f_strings_of_real_code_is_located(module):
    source = ParsedSource(inspect.getsource(module))
    values = [node.value for node in ast.walk(source.tree) if isinstance(node, ast.FormattedValue)]
    assert len(values) > 10
    for value in values:
        assert ast.dump(ast.parse(f"({source.of(value)})", mode="eval").body) == ast.dump(value)

"""The searches that try many edits in the sandbox before they propose one."""

import asyncio
from random import Random

import pytest

from coevolve.programs.function.patching.improving import different, faster
from coevolve.programs.function.patching.repair import repair
from coevolve.programs.function.patching.validation import PatchValidation
from tests.support.functions import function, loaded
from tests.support.problems import mutator_of


def searched(sandbox, search, program, reference, inputs, *more):
    async def run():
        mutator = await mutator_of(sandbox, program, reference.replace("def f(", "def reference("), inputs)
        return await search(PatchValidation(sandbox, "f", mutator.limits, {}), program, mutator.home, Random(0), *more)

    return asyncio.run(run())


def is_new(source):
    return True


@pytest.mark.parametrize(
    ("fault", "right"),
    [
        ("return sum(range(a, b))", "return sum(range(a, b + 1))"),
        ('return f"{a - b} in all"', 'return f"{a + b} in all"'),
        ("if a > b:;     return a - b; return min(a, 5)", "if a > b:;     return a + b; return max(a, 5)"),
    ],
    ids=["one edit", "a sign in an f-string", "two edits"],
)
def test_a_repair_is_right_on_cases_that_it_never_saw(sandbox, fault, right):
    fault, right = function("a, b", fault), function("a, b", right)
    inputs = [
        (1, 4),
        (7, 2),
        (3, 3),
        (9, 20),
        (12, 5),
        (-4, 6),
        (6, -9),
        (0, 2),
        (4, 4),
        (5, 5),
        (6, 8),
        (2, 1),
        (-1, -3),
    ]
    found = loaded(searched(sandbox, repair, fault, right, inputs, is_new).source)
    assert all(found(a, b) == loaded(right)(a, b) for a in range(-3, 9) for b in range(-3, 9))


def test_a_right_program_has_no_repair(sandbox):
    right = function("a", "return a + 1")
    assert searched(sandbox, repair, right, right, [(1,), (5,)], is_new) is None


def test_the_search_for_speed_drops_needless_work_and_keeps_the_answers(sandbox):
    slow = function("n", "sorted(range(3000), key=str); return n + 1")
    found = searched(sandbox, faster, slow, slow, [(1,), (5,)], is_new)
    assert "key=str" not in found.source
    assert loaded(found.source)(8) == 9


def test_the_search_for_another_answer_changes_one(sandbox):
    source = function("n", "unused = n * 3 + 2; return n + 1")
    found = searched(sandbox, different, source, source, [(4,), (9,)])
    assert [loaded(found.source)(n) for n in (4, 9)] != [5, 10]

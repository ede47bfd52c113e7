import asyncio
from random import Random

from tests.support.functions import function
from tests.support.problems import mutator_of


def near(sandbox, anchor, inputs, count=100):
    async def run():
        mutator = await mutator_of(sandbox, function("n", "return n"), anchor, inputs)
        return await mutator.near(mutator.home, Random(0), count)

    return asyncio.run(run())


def test_new_cases_are_valid_and_carry_the_references_answer(sandbox):
    cases = near(sandbox, "def valid(n):\n    return n % 2 == 0\ndef reference(n):\n    return n // 2\n", [(4,)], 40)
    assert len(cases) >= 20
    assert all(case.values == (2 * case.answer,) != (4,) for case in cases)


def test_a_constant_of_the_reference_is_tried_and_only_its_deliberate_errors_are_kept(sandbox):
    anchor = "def reference(n):\n    if n == 7919:\n        raise ValueError\n    return 1 // n\n"
    assert [(case.values, case.raises) for case in near(sandbox, anchor, [(4,)]) if case.raises] == [
        ((7919,), "ValueError")
    ]

import asyncio

import pytest

from coevolve.programs.function.evaluator_gate import examine
from coevolve.programs.function.input_space import listing
from tests.support.functions import function
from tests.support.problems import harness_of, mutator_of

ANCHOR = "def valid(n):\n    return n >= 0\ndef reference(n):\n    return 60 // n\n"
CHECK = "def check(output, n):\n    assert output * n <= 60\n"


def yielding(*inputs):
    return f"def cases(rng):\n    yield from {inputs!r}\n"


def suite(sandbox, source):
    async def run():
        mutator = await mutator_of(sandbox, function("n", "return n"), ANCHOR, [(4,)])
        return await examine(harness_of(mutator), mutator, source, 0, most=5)

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module\n", "load"),
        ("def cases(rng):\n    yield (1 / 0,)\n", "raised"),
        (yielding(), "no_cases"),
        (yielding(3), "not_tuples"),
        ("import os\ndef cases(rng):\n    yield (int.from_bytes(os.urandom(8)),)\n", "unstable"),
        (yielding((-1,), (2,)), "invalid_inputs"),
        (yielding((0,)), "invalid_inputs"),
        (yielding((7,)) + CHECK.replace("<=", "=="), "rejects_right_output"),
    ],
)
def test_a_faulty_evaluator_is_refused_by_its_cause(sandbox, source, cause):
    refused = suite(sandbox, source)
    assert (refused.trial.status, refused.cases) == (cause, ())


def test_a_sound_evaluator_keeps_its_distinct_valid_cases_and_is_told_of_the_rest(sandbox):
    kept = suite(sandbox, yielding((7,), (7,), (-1,), (20,)) + CHECK)
    assert [(case.values, case.answer) for case in kept.cases] == [((7,), 8), ((20,), 3)]
    assert kept.checks
    assert "f(-1)" in kept.trial.feedback


def test_a_listing_yields_its_inputs_and_keeps_its_parents_check(sandbox):
    kept = suite(sandbox, listing([(5,), (6,)], yielding((7,)) + CHECK))
    assert [case.values for case in kept.cases] == [(5,), (6,)]
    assert kept.checks

import asyncio
from functools import partial

from coevolve.programs.cases import Case
from coevolve.programs.function.input_space import FunctionInputs
from coevolve.programs.panel import HallEntry, add_counter_example
from tests.support.functions import function
from tests.support.problems import harness_of, mutator_of

ANCHOR = "def valid(xs):\n    return len(xs) != 1\ndef reference(xs):\n    return max(xs, default=0)\n"


def test_a_counter_example_shrinks_to_a_valid_one_that_fails_in_the_same_way(sandbox):
    program = function("xs", "return max(0, *xs)")  # Wrong where all are negative, and it raises where there is none.

    async def run():
        mutator = await mutator_of(sandbox, program, ANCHOR, [([-70, -31, -55, -12, -98],)])
        [trial] = await harness_of(mutator).trials(program, mutator.home)
        return await FunctionInputs(harness_of(mutator), mutator).shrink(program, mutator.home[0], trial)

    case, trial = asyncio.run(run())
    assert (case.values, case.answer, trial.status) == (([-1, -1],), -1, "wrong")


def test_a_full_hall_of_fame_drops_the_oldest_case_that_every_survivor_passes():
    old, solved, later, new = (HallEntry(Case(name), "", "", "", 0) for name in ("old", "solved", "later", "new"))
    add = partial(add_counter_example, still_fails=lambda case: case.args == "old", capacity=3)
    assert add([old, solved, later], new) == (old, later, new)
    assert add([old, solved, later], old) == (old, solved, later)

import asyncio

from coevolve.arena.cases import Case
from coevolve.arena.evaluators.curator import smallest_failure
from coevolve.arena.panel import Exhibit, hung
from tests.support.functions import function
from tests.support.problems import referee_of, scout_of

ANCHOR = "def valid(xs):\n    return len(xs) != 1\ndef reference(xs):\n    return max(xs, default=0)\n"


def test_a_counter_example_shrinks_to_a_valid_one_that_fails_in_the_same_way(sandbox):
    program = function("xs", "return max(0, *xs)")  # Wrong where all are negative, and it raises where there is none.

    async def run():
        scout = await scout_of(sandbox, program, ANCHOR, [([-70, -31, -55, -12, -98],)])
        [trial] = await referee_of(scout).trials(program, scout.home)
        return await smallest_failure(referee_of(scout), scout, program, scout.home[0], trial)

    case, trial = asyncio.run(run())
    assert (case.values, case.answer, trial.status) == (([-1, -1],), -1, "wrong")


def test_a_full_hall_of_fame_drops_the_oldest_case_that_every_survivor_passes():
    old, solved, later, new = (Exhibit(Case(name), "", "", "", 0) for name in ("old", "solved", "later", "new"))
    assert hung([old, solved, later], [new, old], lambda case: case.args == "old", 3) == [old, later, new]

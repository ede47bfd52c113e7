import asyncio

from coevolve.programs.cases import Case
from coevolve.programs.evaluators.coverage import cover, worth
from coevolve.programs.function.tracing import FunctionTracer
from coevolve.programs.harness import Traits
from tests.support.functions import function
from tests.support.problems import admitted, mutator_of

PASSES = function("n", "return n >= 50")


def traits(sandbox, program, home, inputs, *, probing=True, reference=None):
    """Of each input, in order."""

    async def run():
        mutator = await mutator_of(sandbox, program, (reference or program).replace("def f(", "def reference("), home)
        cases = await admitted(mutator.anchor, inputs)
        found = await FunctionTracer(mutator, mutator.anchor.problem.start, probing=probing).traits(cases)
        return [found[case.id] for case in cases]

    return asyncio.run(run())


def words(each, letter):
    return {word for word in each.words if word[0] == letter}


def test_a_case_on_the_boundary_kills_mutants_that_the_users_cases_leave_alive(sandbox):
    boundary, far = traits(sandbox, PASSES, [(10,), (90,), (5,), (95,)], [(50,), (92,)])
    assert len(words(boundary, "m") - words(far, "m")) >= 2
    assert worth([boundary]) > worth([far])


def test_no_mutant_is_run_unless_probing(sandbox):
    [boundary] = traits(sandbox, PASSES, [(10,)], [(50,)], probing=False)
    assert words(boundary, "m") == words(boundary, "r") == set()


def test_a_mutant_that_loops_for_ever_does_not_stop_the_probe(sandbox):
    [each] = traits(sandbox, function("n", "while n > 0:;     n -= 2; return n"), [(0,)], [(7,)])
    assert len(words(each, "m")) > 10


def test_an_input_on_which_a_careless_reading_matters_is_marked(sandbox):
    mixed, plain = traits(sandbox, function("s", "return s.count('a')"), [("b",)], [("aA",), ("ab",)])
    assert "r0 lower case" in mixed.words - plain.words


def test_branches_of_the_program_and_of_the_reference_are_traits(sandbox):
    program = function("n", "if n == 13:;     return n; return n")
    reference = function("n", "if n == 15:;     return n; return n")
    usual, own, theirs = traits(sandbox, program, [(1,)], [(11,), (13,), (15,)], probing=False, reference=reference)
    assert words(own, "p") != words(usual, "p") == words(theirs, "p")
    assert words(theirs, "a") != words(usual, "a") == words(own, "a")
    assert (usual.lines, own.lines) == ({2, 4}, {2, 3})


def test_the_shape_of_an_input_is_a_trait_and_a_hang_is_noted(sandbox):
    program, reference = function("n", "while n:;     n -= 1"), function("n", "return None")
    ends, hangs = traits(sandbox, program, [(1,)], [(3,), (-3,)], probing=False, reference=reference)
    assert (ends.hangs, hangs.hangs) == (False, True)
    assert "s0:negative" in hangs.words - ends.words


def described(**cases):
    pool = [Case(name) for name in cases]
    return pool, {case.id: Traits(frozenset(cases[case.args].split()), frozenset(), False) for case in pool}


def test_cover_takes_what_adds_most_to_the_cases_held():
    pool, known = described(held="m1 m2", same="m1 m2", shape="s1", both="m3 s2", nothing="")
    assert [case.args for case in cover(pool[1:], known, pool[:1], 9)] == ["both", "same", "shape"]


def test_cover_counts_what_it_has_taken_and_prefers_the_smaller_of_equals():
    pool, known = described(longer="m1 m2", short="m1 m2", other="m3")
    assert [case.args for case in cover(pool, known, [], 2)] == ["short", "other"]


def test_a_trait_is_worth_less_each_time_and_nothing_after_the_third():
    each = Traits(frozenset({"m1"}), frozenset(), False)
    one, two, three, four = (worth([each] * count) for count in range(1, 5))
    assert one > two - one > three - two > four - three == 0

from coevolve.core.trial import Trial
from coevolve.programs.cases import Case
from coevolve.programs.function.agreement import Agreement, agreement


def test_programs_that_return_the_same_are_believed_over_those_that_each_go_their_own_way():
    outputs = ["xyz", "abc", "uvw", "abc", "abq"]
    beliefs = agreement([[True] * 3] * 5, outputs)
    assert beliefs[1] == beliefs[3] > beliefs[4] > beliefs[0] == beliefs[2]


def test_a_check_that_only_an_outlier_passes_counts_for_less_than_one_that_most_pass():
    passes = [[True, False]] * 3 + [[False, True], [True, False]]
    *_, outlier, usual = agreement(passes, ["ab", "ab", "ab", "xy", "uv"])
    assert usual > 2 * outlier


def test_programs_that_give_no_output_do_not_agree_with_each_other():
    assert agreement([[True]] * 3, [[None], [None], ["a"]])[:2] == [0, 0]


def test_agreement_orders_programs_that_pass_equally_many_examples_and_no_others():
    example, check = Case("example", expected="1"), Case("check", check="source")

    def row(status, output):
        return {example.id: Trial(status), check.id: Trial(detail=output)}

    rows = {"alone": row("ok", "x"), "one": row("ok", "a"), "two": row("ok", "a")}
    rows |= {f"wrong {number}": row("wrong", "z") for number in range(4)}
    scores = {name: mark.score for name, mark in Agreement().fitnesses(rows, [example, check]).items()}
    assert scores["one"] == scores["two"] > scores["alone"] > scores["wrong 0"]


def test_a_check_that_rejects_a_good_program_everywhere_exposes_nothing():
    assert Agreement().exposure([1, 0, 0, 0]) > Agreement().exposure([1, 1, 1, 1]) == 0

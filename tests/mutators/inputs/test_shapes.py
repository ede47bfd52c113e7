import pytest

from coevolve.mutators.inputs.shapes import kind_of_answer, shapes


@pytest.mark.parametrize(
    ("word", "has", "lacks"),
    [
        ("0:negative", (-3,), (3,)),
        ("0:square", (49,), (47,)),
        ("0:half", (2.5,), (2.25,)),
        ("0:double space", ("a  b",), ("a b",)),
        ("0:has beyond ascii", ("é",), ("e",)),
        ("0:palindrome", ("abba",), ("abca",)),
        ("0:rising", ([1, 2, 3],), ([1, 3, 2],)),
        ("0:greatest tied", ([3, 1, 3, 2],), ([3, 1, 4, 2],)),
        ("0.any:zero", ([4, 0],), ([4, 1],)),
        ("0.all:negative", ([-4, -1],), ([-4, 1],)),
        ("0.values.any:zero", ({"a": 0},), ({"a": 1},)),
        ("0~1:divides", (12, 4), (12, 5)),
        ("0~1:member", ([1, 2], 2), ([1, 2], 3)),
        ("0~1:length equal", ("abc", 3), ("abc", 4)),
        ("0~1:disjoint", ([1], [2]), ([1], [2, 1])),
    ],
)
def test_a_word_tells_apart_inputs_that_find_other_faults(word, has, lacks):
    assert word in shapes(has) - shapes(lacks)


def test_inputs_of_one_kind_have_the_same_words():
    assert shapes(([11, 31, 21], "cat")) == shapes(([13, 37, 23], "bat"))


def test_answers_fall_into_a_few_kinds():
    kinds = [kind_of_answer(value, ([1, 2],)) for value in (None, True, 0, -4, 9, [], [1, 2], [2, 1])]
    assert kinds == ["None", "True", "zero", "negative", "some", "empty", "unchanged", "some"]

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from coevolve.authoring.edits import Edit, apply_edits
from coevolve.authoring.fault import Unusable

SOURCE = "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return total\n"


def edited(text, search, replace):
    return apply_edits({"": text}, [Edit(search, replace)])[""]


def refusal(text, search):
    with pytest.raises(Unusable) as caught:
        edited(text, search, "pass\n")
    return caught.value


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        ("    total = 0\n", "    total = 1\n"),
        ("    total = 0  \n", "    total = 1\n"),
        ("total = 0\n", "total = 1\n"),
        ("        total = 0\n", "        total = 1\n"),
        ("= 0\n", "= 1\n"),
    ],
    ids=["exact", "trailing space", "no indent", "too much indent", "part of a line"],
)
def test_a_unique_near_match_applies(search, replace):
    assert edited(SOURCE, search, replace) == SOURCE.replace("= 0", "= 1")


def test_a_replacement_is_indented_as_its_search_should_have_been():
    result = edited(SOURCE, "for x in xs:\n    total += x\n", "for x in xs:\n    if x:\n        total += x\n")
    assert "    for x in xs:\n        if x:\n            total += x\n" in result


def test_an_exact_match_beats_a_near_one():
    assert edited("a\n  a\n", "  a\n", "  b\n") == "a\n  b\n"


def test_two_matches_are_refused_with_their_lines():
    fault = refusal("x = 1\ny = 2\nx = 1\n", "x = 1\n")
    assert fault.cause == "ambiguous"
    assert "line 1, line 3" in str(fault)


def test_no_match_is_refused_with_the_nearest_line():
    fault = refusal(SOURCE, "    totl += x\n")
    assert fault.cause == "no_match"
    assert "nearest is `total += x`" in str(fault)


@pytest.mark.parametrize("search", ["tal = 0\n", "\n", "    return total\n    total = 0\n"])
def test_half_a_word_nothing_or_lines_out_of_order_match_nowhere(search):
    assert refusal(SOURCE, search).cause == "no_match"


def test_line_ends_are_kept():
    assert edited("a\r\nb\r\nc", "b\nc\n", "x\ny\n") == "a\r\nx\r\ny"


def test_a_later_edit_sees_an_earlier_one_and_a_failure_names_its_number():
    edits = [Edit("a\n", "b\n"), Edit("b\n", "c\n")]
    assert apply_edits({"": "a\n"}, edits) == {"": "c\n"}
    with pytest.raises(Unusable, match="Edit 3 of 3"):
        apply_edits({"": "a\n"}, [*edits, Edit("a\n", "d\n")])


def test_an_edit_finds_its_file_by_label_or_by_its_only_match():
    files = {"src/a.c": "int x;\nint y;\n", "b.c": "int x;\n"}
    assert apply_edits(files, [Edit("int x;\n", "long x;\n", "**b.c**:")]) == files | {"b.c": "long x;\n"}
    assert apply_edits(files, [Edit("int y;\n", "")]) == files | {"src/a.c": "int x;\n"}
    with pytest.raises(Unusable, match=r"src/a\.c line 1, b\.c line 1"):
        apply_edits(files, [Edit("int x;\n", "")])


LINES = st.lists(st.text("ab =\t\f\u2028", max_size=5).map(lambda line: line + "\n"), max_size=8)


@given(LINES, LINES, LINES, LINES)
def test_an_edit_that_matches_once_changes_those_lines_and_no_other(before, old, after, new):
    search = "unique\n" + "".join(old)
    result = edited("".join([*before, search, *after]), search, "".join(new))
    assert result == "".join([*before, *new, *after])


@given(st.text("ab \n\r\t"), st.text("ab \n\t"), st.text("ab \n"))
def test_any_edit_applies_where_its_words_occur_or_is_refused(text, search, replace):
    assume(text.strip())
    try:
        edited(text, search, replace)
    except Unusable as fault:
        assert fault.cause in ("no_match", "ambiguous")
    else:
        assert "".join(search.split()) in "".join(text.split())

import textwrap

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.drafting import drafted
from coevolve.authoring.edits import Edit
from coevolve.authoring.fault import Unusable
from coevolve.authoring.replies import Subtask, read_reply
from coevolve.authoring.templating import fenced

EDIT = "<<<<<<< SEARCH\nx = 1\n=======\nx = 2\n>>>>>>> REPLACE\n"


def draft(reply, parent=None, **more):
    parent = parent or Draft.of("x = 1\n", "python")
    parts = read_reply(reply, prose=parent.language == "text")
    return drafted(parts, Brief(template="", parent=parent, **more), parent)


@pytest.mark.parametrize(
    "reply",
    [
        EDIT,
        EDIT.replace("\n", "\r\n"),
        f"Here:\n```python\n{EDIT}```\nDone.",
        f"```\nprogram.py\n{EDIT}```",
        f"```python\n# A comment.\n# Another.\n\n{EDIT}```",
        f"It was\n```python\nx = 1\n```\nso:\n{EDIT}",
        "```python\nx = 2\n```",
        "~~~\nx = 2\n~~~",
        "1. Try this:\n   ```py\n   x = 2\n   ```\n",
        "```python\nx = 1\n```\nbecomes\n```python\nx = 2\n```\nand prints\n```output\nsomething long\n```",
    ],
)
def test_edits_and_whole_texts_are_accepted_however_they_are_dressed(reply):
    assert draft(reply).text == "x = 2\n"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("```python\nx = 2\n", "cut_off"),
        ("```python\nx = 2\n```\nOr better:\n```python\nx =", "cut_off"),
        (EDIT.removesuffix(">>>>>>> REPLACE\n"), "cut_off"),
        (f"```\n{EDIT}", "cut_off"),
        ("<lean>\ntheorem", "cut_off"),
        (EDIT.replace("=======\n", ""), "malformed"),
        (EDIT.replace(">>>>>>> R", "=======\n>>>>>>> R"), "malformed"),
        ("x = 2", "no_answer"),
        ("", "no_answer"),
    ],
)
def test_a_reply_that_is_not_whole_is_refused_by_cause(reply, cause):
    with pytest.raises(Unusable) as caught:
        draft(reply)
    assert caught.value.cause == cause


@pytest.mark.parametrize("outer", ["```", "```text", "````", "````markdown"])
@pytest.mark.parametrize("inner", ["```", "```python"])
def test_a_prompt_that_holds_fences_is_kept_whole(outer, inner):
    prompt = f"Answer like this:\n{inner}\nreturn 1\n```\nor this:\n{inner}\nreturn 2\n```\nBe brief."
    reply = f"Sure.\n{outer}\n{prompt}\n{'`' * outer.count('`')}\nThat is all."
    assert draft(reply, Draft.of("Old.", "text")).text == prompt


def test_a_prompt_cut_off_after_a_fence_of_its_own_is_refused():
    with pytest.raises(Unusable, match="inside a fence"):
        draft("```\nAnswer like this:\n```\nreturn 1\n```\nand al", Draft.of("Old.", "text"))


def test_a_prompt_that_shows_an_edit_is_text():
    prompt = f"Reply with edits, such as:\n{EDIT}Nothing else."
    assert draft(f"```text\n{prompt}\n```", Draft.of("Old.", "text")).text == prompt


def test_a_fence_in_a_docstring_does_not_end_the_program():
    source = 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'
    assert draft(f"```python\n{source}```").text == source


def test_the_block_that_defines_the_function_beats_a_longer_example():
    reply = "```python\ndef f(): 1\n```\n```python\n" + "print(f())\n" * 9 + "```"
    assert draft(reply, hallmark="def f(").text == "def f(): 1\n"


def test_whole_files_are_told_apart_by_name():
    parent = Draft({"a.rs": "1\n", "b.rs": "2\n", "c.rs": "3\n"}, "rust")
    reply = '### `a.rs`\n```rust\n4\n```\n```rust title="c.rs"\n5\n```'
    assert draft(reply, parent).files == {"a.rs": "4\n", "b.rs": "2\n", "c.rs": "5\n"}
    with pytest.raises(Unusable, match=r"a\.rs, b\.rs, c\.rs"):
        draft("```rust\n4\n```", parent)


def test_requests_are_read_outside_fences_only():
    reply = '<subtask name="a">One.</subtask><subtask>\nTwo.\n</subtask>\n<lean>\n```lean\nexample\n```\n</lean>\n'
    parts = read_reply(reply)
    assert parts.subtasks == [Subtask("a", "One."), Subtask("part_2", "Two.")]
    assert parts.snippets == ["example"]
    inside = read_reply(fenced(reply, "text"), prose=True)
    assert not inside.subtasks
    assert not inside.snippets


PIECES = [
    *("```", "````", "```python", "~~~", "    ```", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "x = 1", "", " "),
    *("<lean>", "</lean>", '<subtask name="a">', "</subtask>", "<think>", "\x00", "\r", "\u2028", "a.py"),
]
SOUP = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("\n".join)


@given(SOUP, st.sampled_from(["python", "text"]))
def test_any_reply_gives_a_draft_or_a_cause(reply, language):
    try:
        result = draft(reply, Draft.of("x = 1\n", language))
    except Unusable as fault:
        assert fault.cause in ("cut_off", "malformed", "no_answer", "no_match", "ambiguous")
    else:
        assert all(line.strip() in reply + "x = 1" for line in result.text.split())


@given(SOUP)
def test_a_text_survives_the_fence_that_the_templates_put_round_it(text):
    text = f"Some words.\nMore words.\n{text}".replace("\r", "").rstrip()
    assert [block.text for block in read_reply(fenced(text, "text"), prose=True).blocks] == [text + "\n"]


@given(st.lists(st.tuples(SOUP, SOUP), min_size=1, max_size=3), st.data())
def test_edits_survive_being_written_out_and_none_survives_being_cut(pairs, data):
    def plain(text):
        return "".join(f"{line}\n" for line in text.replace("\r", "").split("\n") if not set(line) & set("<=>"))

    edits = [Edit(plain(search), plain(replace)) for search, replace in pairs]
    written = [f"<<<<<<< SEARCH\n{edit.search}=======\n{edit.replace}>>>>>>> REPLACE\n" for edit in edits]
    assert read_reply("".join(written)).edits == edits
    cut = data.draw(st.integers(len("<<<<<<< SEARCH"), len(written[-1]) - 2))
    assume(cut < len(written[-1]))
    with pytest.raises(Unusable):
        read_reply("".join(written[:-1]) + written[-1][:cut])


@pytest.mark.parametrize("indent", ["    ", ""], ids=["indented", "at the margin"])
@pytest.mark.parametrize(
    ("search", "replace"),
    [
        ("Returns\n=======\nThe sum.\n", "Returns\n=======\nThe total.\n"),
        ("Returns\n=======\n", "Results\n=======\n"),
        ("Returns\n=======\nThe sum.\n", "The sum.\n"),
        ("The sum.\n", "The sum.\n\nExample\n=======\nNone.\n"),
    ],
    ids=["in both parts", "at their ends", "removed", "added"],
)
def test_an_underline_in_a_docstring_is_not_taken_for_the_divider(indent, search, replace):
    search, replace = textwrap.indent(search, indent), textwrap.indent(replace, indent)
    source = 'def f():\n    """Add.\n\n' + textwrap.indent("Returns\n=======\nThe sum.\n", indent) + '    """\n'
    reply = f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"
    assert draft(reply, Draft.of(source, "python")).text == source.replace(search, replace)


def test_a_search_that_goes_wrong_after_an_underline_changes_nothing():
    reply = "<<<<<<< SEARCH\nReturns\n=======\nA sum.\n=======\nReturns\n=======\nA total.\n>>>>>>> REPLACE\n"
    with pytest.raises(Unusable, match=r"`A sum\.` of its SEARCH part does not occur"):
        draft(reply, Draft.of("Returns\n=======\nThe sum.\n", "text"))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import confined, regions

HEAD, TAIL = "import os  \r\n\r\n# EVOLVE-BLOCK-START\r\n", "# EVOLVE-BLOCK-END\r\nprint(x)"
PARENT = f"{HEAD}x = 1\n{TAIL}"


def test_frozen_bytes_come_from_the_parent_when_a_reply_tidies_their_spacing():
    child = "import os\n# EVOLVE-BLOCK-START\nx = 2\n# EVOLVE-BLOCK-END\nprint(x)\n"
    assert confined(PARENT, child) == f"{HEAD}x = 2\n{TAIL}"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import os", "import sys", "frozen"),
        ("print(x)", "print(x)\nexit()", "frozen"),
        ("print(x)", "    print(x)", "frozen"),
        ("print(x)", "", "frozen"),
        ("# EVOLVE-BLOCK-END", "# EVOLVE-BLOCK-END; y = 2", "frozen"),
        ("# EVOLVE-BLOCK-END", "", "marker"),
        ("# EVOLVE-BLOCK-START", "", "marker"),
        ("EVOLVE-BLOCK", "", "marker"),
        ("x = 1", "# EVOLVE-BLOCK-END\n# EVOLVE-BLOCK-START", "marker"),
    ],
)
def test_a_change_outside_the_markers_or_to_them_is_refused(old, new, cause):
    with pytest.raises(Unusable) as caught:
        confined(PARENT, PARENT.replace(old, new))
    assert caught.value.cause == cause


@pytest.mark.parametrize("comment", ["# {}", "    // {}", "/* {} */", "<!-- {} -->", "-- {}", "% {}"])
def test_markers_are_read_in_the_comments_of_any_language(comment):
    start, end = comment.format("EVOLVE-BLOCK-START"), comment.format("EVOLVE-BLOCK-END")
    assert regions(f"a\n{start}\nb\nc\n{end}\n{start}\n{end}") == [range(2, 4), range(6, 6)]


def test_a_mention_of_a_marker_is_not_one():
    assert regions('# Edit below EVOLVE-BLOCK-START only.\n"EVOLVE-BLOCK-END"\n') == []


@given(st.lists(st.sampled_from([*PARENT.splitlines(keepends=True), "y = 3\n", "\n", " "]), max_size=9))
def test_whatever_is_accepted_keeps_the_frozen_bytes(lines):
    try:
        child = confined(PARENT, "".join(lines))
    except Unusable:
        return
    assert child.startswith(HEAD)
    assert child.endswith(TAIL)
    assert len(regions(child)) == 1

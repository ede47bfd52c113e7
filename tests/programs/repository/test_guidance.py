"""What steers a differential search: its dictionary, its aims, and its deterministic stage."""

import pytest

from coevolve.programs.repository.changes import changes
from coevolve.programs.repository.dictionary import Dictionary
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.recording import record
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.search import DifferentialSearch
from coevolve.programs.repository.variation import deletions
from tests.support.repositories import committed, opened

PACKAGE = """\
import functools
import re

__version__ = "1"


@functools.lru_cache
def _word():
    return re.compile("[a-z]+")


def is_word(text):
    return text[:1] not in "qx" and bool(_word().fullmatch(text))
"""
TESTS = "from pkg import is_word\n\ndef test_word():\n    assert is_word('abc')\n"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return opened(committed(tmp_path_factory.mktemp("repo"), {"pkg.py": PACKAGE, "test_pkg.py": TESTS}))


@pytest.fixture(scope="module")
def recording(base):
    return record(base, [], seconds=30)


def edited(base, old, new):
    head = base.with_files({"pkg.py": PACKAGE.replace(old, new).encode()})
    return head, Focus.of(base, head, changes(base, head))


@pytest.mark.parametrize(
    ("old", "new", "word"), [('"[a-z]+"', r'r"[a-z\U0001F300]+"', "\U0001f300"), ('"qx"', '"qxw"', "w")]
)
def test_the_dictionary_has_the_character_that_a_change_admits(base, recording, old, new, word):
    assert word in Dictionary.of(edited(base, old, new)[1], recording.api).words


def test_a_function_that_is_computed_once_is_aimed_at_through_its_readers(base):
    [aim] = edited(base, "a-z", "a-y")[1].aims
    assert [region.name for region in aim.after] == ["_word", "is_word"]


def test_a_change_that_nothing_enters_gets_few_turns(base, recording):
    head = base.with_files({"pkg.py": PACKAGE.replace('"1"', '"2"').replace("bool(", "not not (").encode()})
    with DifferentialSearch(base, head, recording) as search:
        list(search.run(inputs=0))
        aimed = []
        for _ in range(36):
            search.propose(8)
            aimed.append(search.mutator.values.aimed)
    assert 3 < aimed.count({str: ["1", "2"]}) < 10


def test_deletions_leave_out_each_token_of_each_string():
    found = deletions(Script.parse("print('1.5', ['ab'])"))
    assert [each.text for each in found] == [
        "print('.5', ['ab'])",
        "print('15', ['ab'])",
        "print('1.', ['ab'])",
        "print('1.5', [''])",
    ]

from contextlib import closing
from datetime import datetime

import pytest

from coevolve.memory.facts import Reading, Sentence, Source
from coevolve.memory.storage.cache import Version
from coevolve.memory.storage.file import MemoryFile

FIRST = Source("One.", id="a", author="Ana", title="T", section="s", time=datetime(2024, 3, 9, 14, 30), experience=True)
SECOND = Source("Two.", id="b")
READING, VERSION = Reading((Sentence(0, 4),)), Version("reading", "key")


@pytest.fixture
def file():
    with closing(MemoryFile(None)) as opened:
        opened.store([FIRST, SECOND])
        opened.keep(VERSION, Reading, {FIRST: READING, SECOND: READING})
        yield opened


def stored(file):
    return [source for _, source in file.sources()]


def test_sources_come_back_as_given_and_storing_one_again_changes_nothing(file):
    file.store([FIRST])
    assert stored(file) == [FIRST, SECOND]
    assert file.fetch(VERSION, Reading, [FIRST]) == {FIRST: READING}


def test_another_source_under_an_id_replaces_it_with_its_results_and_counts_as_new(file):
    file.store([changed := Source("Three.", id="a")])
    assert stored(file) == [SECOND, changed]
    assert file.fetch(VERSION, Reading, [changed]) == {}


def test_a_result_of_other_settings_is_not_used(file):
    assert file.fetch(Version("reading", "other"), Reading, [FIRST]) == {}


def test_a_removal_drops_the_readings_that_may_have_drawn_on_it_and_no_earlier_one(file):
    file.remove(["b"])
    assert file.fetch(VERSION, Reading, [FIRST]) == {FIRST: READING}
    file.store([SECOND])
    file.keep(VERSION, Reading, {SECOND: READING})
    file.remove(["a"])
    assert file.fetch(VERSION, Reading, [SECOND]) == {}


def test_a_source_that_was_replaced_meanwhile_gets_no_result(file):
    file.store([changed := Source("Three.", id="b")])
    file.keep(VERSION, Reading, {SECOND: READING})
    assert file.fetch(VERSION, Reading, [changed]) == {}

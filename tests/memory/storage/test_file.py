from contextlib import closing
from dataclasses import replace
from datetime import datetime

import pytest

from coevolve.memory.facts import Reading, Sentence, Source
from coevolve.memory.indexing.parts import Part
from coevolve.memory.storage.cache import Version
from coevolve.memory.storage.file import MemoryFile

FIRST = Source("One.", id="a", author="Ana", title="T", section="s", time=datetime(2024, 3, 9, 14, 30), experience=True)
SECOND = Source("Two.", id="b", section="s", metadata={"tags": ["x", 2]})
PARTS = [Part.whole(FIRST, 1), Part.whole(SECOND, 2)]
READING, VERSION = Reading((Sentence(0, 4),)), Version("reading", "key")


@pytest.fixture
def file():
    with closing(MemoryFile(None)) as opened:
        opened.store([FIRST, SECOND])
        opened.derived.keep(VERSION, Reading, dict.fromkeys(PARTS, READING))
        yield opened


def with_readings(file, version=VERSION):
    return [part.source.id for part in file.derived.fetch(version, Reading, PARTS)]


def test_sources_come_back_as_given_and_storing_one_again_changes_nothing(file):
    file.store([FIRST])
    assert file.sources("") == [FIRST, SECOND]
    assert file.derived.fetch(VERSION, Reading, PARTS) == dict.fromkeys(PARTS, READING)


def test_another_source_under_an_id_replaces_it_with_its_results_and_counts_as_new(file):
    file.store([changed := Source("Three.", id="a")])
    assert file.sources("") == [SECOND, changed]
    assert "a" not in with_readings(file)


def test_an_id_is_another_source_in_another_scope(file):
    file.store([other := replace(FIRST, scope="other", text="Three.")])
    assert (file.sources(""), file.sources("other")) == ([FIRST, SECOND], [other])
    file.remove("other", ["a"])
    assert with_readings(file) == ["a", "b"]


def test_a_result_of_other_settings_is_not_used(file):
    assert with_readings(file, Version("reading", "other")) == []


@pytest.mark.parametrize(("removed", "left"), [("b", ["a"]), ("a", [])])
def test_a_removal_drops_the_readings_that_may_have_drawn_on_it_and_no_earlier_one(file, removed, left):
    file.remove("", [removed])
    assert with_readings(file) == left


def test_a_source_that_was_replaced_meanwhile_gets_no_result(file):
    file.store([changed := Source("Three.", id="b")])
    file.derived.keep(VERSION, Reading, {PARTS[1]: READING})
    assert file.derived.fetch(VERSION, Reading, [PARTS[1], Part.whole(changed, 3)]) == {}

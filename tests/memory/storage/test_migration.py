import shutil
import sqlite3
from contextlib import closing

import pytest

from coevolve.memory import Memory
from coevolve.memory.storage import database
from tests.support.paths import ROOT
from tests.support.scripted import Scripted

pytestmark = pytest.mark.downloads


@pytest.fixture
def old(tmp_path):
    return shutil.copy(ROOT / "tests/fixtures/format_1/memory.db", tmp_path)


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def test_every_source_keeps_its_id_and_fields_in_the_default_scope(old):
    statement = "SELECT position, id, text, author, title, section, time, experience FROM sources"
    before = query(old, statement)
    with Memory(old) as memory:
        assert memory.scopes() == [""]
        assert memory.add("Ana moved to Porto.", author="Cara", time=before[0][6]) == [before[0][1]]
        assert not memory.retrieve("Where did Ana move?", scope="other").excerpts
    assert query(old, statement) == before
    assert ("Ben", "plays") in query(old, "SELECT subject, relation FROM facts")


def test_the_upgraded_file_has_the_schema_of_a_new_one(old, tmp_path):
    Memory(old).close()
    Memory(tmp_path / "new.db").close()
    for statement in ("SELECT name, sql FROM sqlite_master WHERE name != 'meta' ORDER BY name", "PRAGMA user_version"):
        assert query(old, statement) == query(tmp_path / "new.db", statement)


def test_an_upgrade_that_is_cut_short_leaves_the_file_as_it_was(old, monkeypatch):
    upgrade, before = database.from_format_1, query(old, "SELECT * FROM sqlite_master")

    def cut(*arguments):
        upgrade(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(database, "from_format_1", cut)
    with pytest.raises(KeyboardInterrupt):
        Memory(old)
    assert query(old, "SELECT * FROM sqlite_master") == before
    assert query(old, "PRAGMA user_version") == [(1,)]


@pytest.mark.parametrize("with_model", [True, False])
def test_what_a_model_was_paid_for_is_kept_and_not_bought_again(tmp_path, with_model):
    path, model = shutil.copy(ROOT / "tests/fixtures/format_1/memory_with_model.db", tmp_path), Scripted("NONE")
    with Memory(path, models={"default": [model]} if with_model else {}) as memory:
        assert ("Ben", "a bow") in [(fact.subject, fact.object) for fact in memory.facts()]
        assert "Lesson: Test the backup first." in memory.retrieve("What should be tested first?").text
    assert model.requests == []

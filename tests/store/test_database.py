import shutil
import sqlite3
from contextlib import closing

import pytest

from coevolve import EvolutionResult
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.errors import InputError, Outage
from coevolve.core.generation import Assessment, TrackInfo
from coevolve.core.settings import Settings
from coevolve.core.trial import Meeting, Trial
from coevolve.core.usage import Usage
from coevolve.engine.steps import summarise
from coevolve.report.page import page
from coevolve.store.journal import Journal
from coevolve.store.reader import Reader
from tests.support.climb import Climb
from tests.support.engine import run_job
from tests.support.paths import ROOT


@pytest.fixture
def path(tmp_path):
    run_job(Climb(), tmp_path, Settings(max_generations=8)).close()
    with closing(sqlite3.connect(tmp_path / "run.db")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return tmp_path / "run.db"


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE trials (number)")


def scribbled(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * 16384 + content[8192 + 16384 :])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (newer, "format 99, newer than"),
        (foreign, "not a coevolve run database"),
        (scribbled, "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "is damaged"),
        (lambda path: path.write_text("my notes " * 100), "is damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_untouched(path, harm, message):
    harm(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Journal(path.parent)
    assert path.read_bytes() == before


def test_a_folder_in_use_is_refused_but_can_be_read(path):
    with Journal(path.parent):
        with pytest.raises(InputError, match="in use by another run"):
            Journal(path.parent)
        with Reader.open(path.parent) as reader:
            assert reader.latest("number").generation == 8
    Journal(path.parent).close()


def test_a_full_disk_is_an_outage(tmp_path):
    with Journal(tmp_path) as journal:
        journal.query("PRAGMA max_page_count = 1")
        with pytest.raises(Outage, match="cannot be written"):
            journal.add_memo("large", "x" * 100_000)


def test_a_trial_comes_back_as_it_went_in(tmp_path):
    trial = Trial(
        "error", {"big": 1e300, "small": -1e-300}, "naïve\0text", Usage(calls=2, tokens=None), 1.5, {"a": [1]}
    )
    meeting = Meeting(Candidate.of_values("config", {"x": 1}), "case", 3)
    with Journal(tmp_path) as journal:
        journal.add_trials("scorer", 0, {meeting: trial})
        assert journal.recorded("scorer", [meeting]) == {meeting: trial}
        assert not journal.recorded("another scorer", [meeting])


def test_lineage_follows_every_parent(tmp_path):
    def child(text, *parents):
        return Candidate.of_text("program", text, text, origin=Origin("edit", tuple(each.id for each in parents)))

    root = child("root")
    left, right, stranger = child("left", root), child("right", root), child("stranger", root)
    family = [root, left, right, stranger, joined := child("joined", left, right)]
    step = summarise(TrackInfo(name="program"), 0, [*map(Attempt.made, family)], Assessment(population=()), Usage(), 0)
    with Journal(tmp_path) as journal:
        journal.commit(0, [step], {}, keep_from=0)
        assert journal.ancestors(joined) == [right, left, root]
        assert journal.query("SELECT parent_id FROM programs WHERE text = 'joined'") == [(left.id,)]
        assert journal.query("SELECT count(*) FROM lineage") == [(5,)]


def changed(path, table, column, old, new):
    """One byte of the file is changed, inside that column's JSON."""
    with closing(sqlite3.connect(path)) as db, db:
        spot = f"instr({column}, '{old}')"
        edit = f"substr({column}, 1, {spot} - 1) || ? || substr({column}, {spot} + {len(old)})"
        last = f"SELECT max(rowid) FROM {table} WHERE {spot}"
        assert db.execute(f"UPDATE {table} SET {column} = {edit} WHERE rowid = ({last})", (new,)).rowcount


@pytest.mark.parametrize(
    "change",
    [
        ("meta", "value_json", "{", b"x"),
        ("meta", "value_json", "verdict", b"verdicx"),
        ("commits", "state_json", "momentum", b"momentun"),
        ("commits", "state_json", "1", b"2"),
        ("candidates", "values_json", ":", b"\xff"),
        ("trials", "metrics_json", "}", b"]"),
    ],
    ids=str,
)
def test_a_byte_changed_inside_json_is_refused_before_a_resume(path, change):
    changed(path, *change)
    before = path.read_bytes()
    with pytest.raises(InputError, match="is damaged"):
        Journal(path.parent)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "change",
    [
        ("meta", "value_json", "counter_examples", b"counter_exbmples"),
        ("generations", "usage_json", "calls", b"cells"),
        ("generations", "population_json", "[", b"("),
        ("candidates", "values_json", "{", b"\xff"),
    ],
    ids=str,
)
def test_a_byte_changed_in_a_run_with_no_checksum_gives_its_reader_a_message(tmp_path, change):
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1/tune", tmp_path / "run")
    changed(folder / "run.db", *change)
    with pytest.raises(InputError, match="is damaged"), Reader.open(folder) as reader:
        page(reader), reader.candidates("config")


def test_a_leading_track_that_is_none_of_the_tracks_is_damage(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1/tune", tmp_path / "run")
    with closing(sqlite3.connect(folder / "run.db")) as db, db:
        db.execute("UPDATE meta SET value_json = ? WHERE key = 'lead'", ('"confie"',))
    with pytest.raises(InputError, match="is damaged"):
        EvolutionResult(folder)


def test_a_bug_that_is_met_while_reading_a_sound_file_still_raises(path):
    with pytest.raises(KeyError), Reader.open(path.parent):
        raise KeyError("a bug")

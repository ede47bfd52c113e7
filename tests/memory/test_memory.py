import gc
import json
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from coevolve import InputError
from coevolve.memory import Memory
from coevolve.memory.language.decomposition import Decomposer
from coevolve.memory.language.wsd import WordSenses
from tests.support.command import coevolve

pytestmark = pytest.mark.downloads
NOTES = ["Ana lives in Porto.", "Ben plays the cello.", "The shed key is under the mat."]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_is_added_is_recalled_after_reopening_with_its_source():
    with Memory("memory.db") as memory:
        ids = memory.add(NOTES)
        assert memory.add(NOTES[0]) == ids[:1]
    with Memory("memory.db") as memory:
        assert len(memory.sources()) == 3
        assert memory.retrieve("Which instrument does Ben play?").sources[0] == ids[1]
        assert "Porto" in memory.ask("Where does Ana live?").text


@pytest.mark.parametrize("collecting", [True, False])
def test_loading_leaves_the_garbage_collector_as_it_was(collecting, request):
    request.addfinalizer(gc.enable)
    (gc.enable if collecting else gc.disable)()
    with Memory() as memory:
        memory.add(NOTES)
        memory.retrieve("Where does Ana live?")
    assert gc.isenabled() == collecting


def test_facts_keep_negation_modality_time_and_what_is_taken_for_granted():
    with Memory() as memory:
        texts = ["I do not own a car.", "Ben might move to Oslo.", "I visited Rome yesterday.", "Cara stopped cycling."]
        ids = memory.add(texts, author="Ana", time="2024-03-09")
        negated, modal, dated = (memory.facts(each)[0] for each in ids[:3])
        assert (negated.subject, negated.negated, modal.modality) == ("Ana", True, "might")
        assert dated.time.first == date(2024, 3, 8)
        assert any(each.kind == "presupposed" and "used to" in each.relation for each in memory.facts(ids[3]))


def test_forgetting_erases_a_source_from_the_file_and_what_it_outdated_holds_again(tmp_path):
    with Memory("memory.db") as memory:
        memory.add("Ana lives in Porto.", time="2020-01-01")
        [later] = memory.add("Ana lives in Zanzibar.", time="2024-01-01")
        assert memory.retrieve("Where does Ana live?").excerpts[1].replaced_by == later
        assert memory.forget(later) == 1
        assert memory.ask("Where does Ana live?").text == "Ana lives in Porto."
    assert b"Zanzibar" not in (tmp_path / "memory.db").read_bytes()


def test_an_interrupted_add_loses_nothing_and_the_next_use_finishes_it(monkeypatch):
    async def interrupted(*arguments):
        raise RuntimeError("cut")

    with Memory("memory.db") as memory:
        memory.add(NOTES[0])
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="cut"):
            patch.setattr(Decomposer, "run", interrupted)
            memory.add(NOTES[1:])
    with Memory("memory.db") as memory:
        assert {"Ana", "Ben"} <= {fact.subject for fact in memory.facts()}


def test_a_new_configuration_rebuilds_what_it_outdates_and_nothing_else(monkeypatch):
    senses = {"synset_filter_strictness": 0.5}
    with Memory("memory.db", config={"retrieval": senses}) as memory:
        memory.add("Cara stopped cycling.")
        before = len(memory.facts())
    monkeypatch.setattr(WordSenses, "run", None)
    with Memory(
        "memory.db", config={"retrieval": senses | {"max_triples": 5}, "decomposition": {"min_confidence": 0.9}}
    ) as memory:
        assert 0 < len(memory.facts()) < before


def test_the_answer_model_is_given_the_context_as_text():
    seen = []
    with Memory(models={"answer": lambda messages: seen.append(str(messages)) or "Porto"}) as memory:
        memory.add(NOTES)
        assert memory.ask("Where does Ana live?").text == "Porto"
    assert "Porto" in seen[0]


def test_a_newer_or_foreign_file_is_refused_and_left_untouched(tmp_path):
    Memory("newer.db").close()
    with closing(sqlite3.connect("newer.db")) as database:
        database.execute("PRAGMA user_version = 99")
    (tmp_path / "other.db").write_text("not a database, though it is long enough to have a header" * 9)
    for name, message in (("newer.db", "format 99"), ("other.db", "other.db")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=message):
            Memory(name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("bad", ["  ", 7, {"txt": "a"}, {"text": "a", "time": "soon"}])
def test_one_bad_source_adds_nothing_and_is_named(bad):
    with Memory() as memory:
        with pytest.raises(InputError, match="Source 2"):
            memory.add([NOTES[0], bad])
        assert not memory.sources()


@pytest.mark.slow
def test_the_starter_is_checked_tuned_beside_plain_rag_and_used_by_the_command(tmp_path):
    coevolve("init", "memory", "task", cwd=tmp_path)
    checked = coevolve("check", "task", cwd=tmp_path)
    assert "multi_hop (of 15)" in checked.stdout + checked.stderr
    done = coevolve("run", "task", "--out", "run", "--set", "search.max_generations=2", cwd=tmp_path)
    assert "plain RAG" in done.stdout
    coevolve("memory", "add", "--file", "task/notes.jsonl", "--config", "run", cwd=tmp_path)
    assert "watering can" in coevolve("memory", "ask", "Where is the shed key?", cwd=tmp_path).stdout
    with Memory("memory.db") as memory:
        assert memory.config["retrieval"] == json.loads((tmp_path / "run/best/config.json").read_text())["retrieval"]

import json
import os

import pytest

from coevolve.core.errors import InputError, Outage
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.state import State, read_state, save_state

STATE = State(256, {"embedding": {"max_tokens": 256}}, ModelIdentity.of("model", [0.6, 0.8]))


def test_the_state_in_the_working_folder_is_the_default(tmp_path):
    assert read_state() is None
    save_state(tmp_path / "evolution_state.json", STATE)
    assert read_state() == STATE


@pytest.mark.parametrize(
    "content", [b"", b'{"evolution_emb', b"\xff\xfe\x00", b"[]", b'{"evolution_embedding_max_tokens": true}']
)
def test_a_damaged_state_is_reported_and_kept_aside_before_it_is_replaced(tmp_path, caplog, content):
    path = tmp_path / "state.json"
    path.write_bytes(content)
    save_state(path, STATE)
    (aside,) = tmp_path.glob("state.json.damaged-*")
    assert (aside.read_bytes(), read_state(path)) == (content, STATE)
    assert aside.name in caplog.text


def test_a_newer_format_is_neither_read_nor_replaced(tmp_path):
    path = tmp_path / "state.json"
    path.write_text('{"format_version": 2}')
    with pytest.raises(InputError, match="format version 2"):
        save_state(path, STATE)
    assert path.read_text() == '{"format_version": 2}'


def test_a_save_that_fails_leaves_the_old_state_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    save_state(tmp_path / "state.json", STATE)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Outage, match="No space left"):
        save_state(tmp_path / "state.json", State(64))
    assert read_state(tmp_path / "state.json") == STATE
    assert [path.name for path in tmp_path.iterdir()] == ["state.json"]


@pytest.mark.parametrize(
    "evolved",
    [{"evolution_embedding_dimension": 64}, {"best_config": {"embedding": {"max_tokens": 256, "dimension": 64}}}],
)
def test_an_evolved_dimension_is_ignored_with_a_warning(tmp_path, caplog, evolved):
    (tmp_path / "state.json").write_text(json.dumps(STATE.to_json() | evolved))
    assert read_state(tmp_path / "state.json") == STATE
    assert "dimension is ignored" in caplog.text


def test_a_model_that_is_only_named_matches_by_name():
    assert ModelIdentity.from_json("openai:model").matches(STATE.model)
    assert not ModelIdentity.from_json({"name": "other"}).matches(STATE.model)
    assert not ModelIdentity.from_json({"name": "model", "dimension": 3}).matches(STATE.model)

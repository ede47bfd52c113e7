import json

import pytest

from tests.support.command import coevolve
from tests.support.embedding_server import EmbeddingServer


@pytest.fixture
def show(tmp_path):
    def run(server, *arguments, status=0, **env):
        command = ("embedding", "--model", "embedder", "--base-url", server.url, *arguments)
        return coevolve(*command, status=status, cwd=tmp_path, env={"COEVOLVE_CACHE_DIR": str(tmp_path), **env})

    return run


def test_each_value_is_shown_with_its_source(show, tmp_path):
    (tmp_path / "state.json").write_text('{"evolution_embedding_max_tokens": 256, "model": "embedder"}')
    with EmbeddingServer(reported=8192, limit=512, dimension=384) as server:
        as_json, as_text = show(server, "--state", "state.json", "--json"), show(server)
    assert json.loads(as_json.stdout) == {
        "max_tokens": {"value": 256, "source": "evolved"},
        "ceiling": {"value": 512, "source": "measured"},
        "dimension": {"value": 384, "source": "measured"},
    }
    assert "not 8192" in as_json.stderr
    assert "the model refuses text above 512 tokens" in as_text.stdout


def test_a_model_that_cannot_be_asked_gets_the_fallbacks_and_a_warning(show):
    with EmbeddingServer() as server:
        server.failures = [(503, {"error": "loading"})] * 9
        done = show(server, "--json")
    shown = json.loads(done.stdout)
    assert shown["ceiling"] == {"value": 512, "source": "fallback"}
    assert shown["dimension"] == {"value": 768, "source": "fallback"}
    assert "could not be asked" in done.stderr


def test_bad_input_names_its_place(show):
    with EmbeddingServer() as server:
        assert "--max-tokens" in show(server, "--max-tokens", "0", status=2).stderr
        assert "MEMEVOLVE_EMBEDDING_MAX_TOKENS" in show(server, status=2, MEMEVOLVE_EMBEDDING_MAX_TOKENS="x").stderr

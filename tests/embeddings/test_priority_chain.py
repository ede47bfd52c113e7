from dataclasses import replace

import pytest

from coevolve.core.errors import InputError
from coevolve.embeddings.state import State
from tests.support.embedding_server import embedder_on

OWN, OLDER = "COEVOLVE_EMBEDDING_MAX_TOKENS", "MEMEVOLVE_EMBEDDING_MAX_TOKENS"


def shown(value):
    return value.value, value.source


def test_each_step_gives_way_to_the_one_above(serve, monkeypatch):
    server = serve(reported=None, limit=4096)
    assert shown(embedder_on(server).settings.max_tokens) == (512, "fallback")
    server.reported = 2048
    assert shown(embedder_on(server).settings.max_tokens) == (2048, "detected")
    monkeypatch.setenv(OLDER, "1000")
    assert shown(embedder_on(server).settings.max_tokens) == (1000, "environment")
    monkeypatch.setenv(OWN, " 900 ")
    assert shown(embedder_on(server).settings.max_tokens) == (900, "environment")
    embedder = embedder_on(server, max_tokens=800)
    assert shown(embedder.settings.max_tokens) == (800, "setting")
    settings = embedder_on(server, max_tokens=800, state=State(256, model=embedder.identity)).settings
    assert (shown(settings.max_tokens), shown(settings.ceiling)) == ((256, "evolved"), (800, "setting"))


def test_a_blank_variable_is_unset(serve, monkeypatch):
    monkeypatch.setenv(OWN, "  ")
    monkeypatch.setenv(OLDER, "300")
    assert embedder_on(serve()).max_tokens == 300


@pytest.mark.parametrize("junk", ["many", "0", "-5", "12.5", "1e3", "٣٠٠"])
@pytest.mark.parametrize("variable", [OWN, OLDER, "MEMEVOLVE_EMBEDDING_DIMENSION"])
def test_junk_is_an_error_that_names_the_variable(serve, monkeypatch, variable, junk):
    monkeypatch.setenv(variable, junk)
    with pytest.raises(InputError, match=variable):
        embedder_on(serve())


def test_a_value_above_the_reported_one_is_honoured_with_a_warning(serve, monkeypatch):
    monkeypatch.setenv(OWN, "1024")
    embedder = embedder_on(serve(reported=512, limit=2048))
    assert shown(embedder.settings.ceiling) == (1024, "environment")
    assert "above the 512" in embedder.warnings[0]


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama"])
def test_what_the_server_refuses_or_cuts_caps_a_setting(serve, kind):
    assert shown(embedder_on(serve(kind, reported=512), max_tokens=1024).settings.ceiling) == (512, "measured")


@pytest.mark.parametrize(
    ("change", "told"),
    [({"weights": 1}, "model has changed"), ({"dimension": 32}, "model has changed"), ({"limit": 128}, "has dropped")],
)
def test_the_evolved_value_is_reset_and_the_user_is_told(serve, change, told):
    server = serve()
    state = State(256, model=embedder_on(server).identity)
    vars(server).update(change)
    embedder = embedder_on(server, state=state)
    assert embedder.max_tokens == embedder.ceiling != 256
    assert told in embedder.warnings[-1]


def test_a_value_evolved_for_another_name_or_for_none_is_not_used(serve):
    server = serve()
    for model in (replace(embedder_on(server).identity, name="other"), None):
        assert embedder_on(server, state=State(256, model=model)).max_tokens == 512


def test_the_dimension_is_measured_and_not_asked_for(serve, monkeypatch):
    server = serve("vllm", dimension=48)
    assert shown(embedder_on(server).settings.dimension) == (48, "measured")
    monkeypatch.setenv("COEVOLVE_EMBEDDING_DIMENSION", "48")
    assert shown(embedder_on(server).settings.dimension) == (48, "environment")
    assert not any("dimensions" in (body or {}) for _, _, body in server.requests)


def test_a_model_that_can_shorten_its_vectors_is_asked_to(serve):
    assert embedder_on(serve("openai", shortens=True), dimension=16).embed(["a b"]).shape == (1, 16)


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_a_dimension_that_the_model_refuses_or_ignores_is_an_error(serve, monkeypatch, kind):
    monkeypatch.setenv("MEMEVOLVE_EMBEDDING_DIMENSION", "768")
    with pytest.raises(InputError, match=r"MEMEVOLVE_EMBEDDING_DIMENSION asks for 768 .* gives 64"):
        embedder_on(serve(kind))

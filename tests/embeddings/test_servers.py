import asyncio
import base64
import pickle

import numpy as np
import pytest

from coevolve.core.errors import InputError, Outage
from coevolve.embeddings.factory import ChatAddress, chat_address, open_embedder
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.spec import ModelSpec
from tests.support.embedding_server import KINDS, embedder_on, numbered


def assert_all_read(server, text):
    read = {token for tokens in server.read for token in tokens}
    assert read >= set(server.tokens(text))


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("llama.cpp", "n_ctx_train"),
        ("vllm", "max_model_len"),
        ("ollama", "bert.context_length"),
        ("lm studio", "max_context_length"),
        ("tei", "max_input_length"),
    ],
)
def test_the_length_is_read_where_each_server_reports_it(serve, kind, field):
    ceiling = embedder_on(serve(kind, reported=1024, limit=8192)).settings.ceiling
    assert (ceiling.value, ceiling.source) == (1024, "detected")
    assert field in ceiling.reason


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama", "lm studio"])
def test_the_served_length_lowers_the_trained_one(serve, kind):
    assert embedder_on(serve(kind, reported=8192, served=700)).ceiling == 700


@pytest.mark.parametrize("kind", KINDS)
def test_the_true_limit_is_found_and_no_word_is_lost(serve, kind):
    server, text = serve(kind, reported=2048, limit=300), numbered(900)
    embedder = embedder_on(server)
    assert embedder.settings.ceiling.source == "measured"
    assert 296 <= embedder.ceiling <= 300
    assert len(server.batches) < 40
    embedder.embed([text])
    assert_all_read(server, text)


def test_a_server_that_reports_8192_and_fails_above_512_is_not_retried_blindly(serve):
    server = serve(reported=8192, limit=512)
    embedder = embedder_on(server)
    refused = [batch[0] for batch in server.batches if len(server.tokens(batch[0])) > 512]
    assert embedder.ceiling == 512
    assert len(refused) == len(set(refused))
    assert "refuses text above 512 tokens" in embedder.warnings[0]


@pytest.mark.parametrize("kind", ["llama.cpp", "vllm", "ollama"])
def test_a_limit_that_drops_in_mid_run_is_learnt_and_the_text_split_again(serve, kind):
    server, text = serve(kind), numbered(700)
    embedder = embedder_on(server)
    server.limit = 128
    embedder.embed([text])
    assert embedder.max_tokens == 128
    assert "above 128 tokens" in embedder.warnings[-1]
    assert_all_read(server, text)


def test_2049_texts_with_an_empty_and_a_long_one_come_back_in_order(serve):
    server = serve("openai", reported=None, limit=8192, dimension=16)
    texts = [f"text {n}" for n in range(2051)]
    texts[7], texts[900] = "", numbered(9000)
    vectors = embedder_on(server, batch_size=2048).embed(texts)
    assert max(map(len, server.batches)) == 2048
    assert not vectors[7].any()
    assert np.linalg.norm(vectors[900]) == pytest.approx(1)
    assert_all_read(server, texts[900])
    ordinary = [n for n in range(len(texts)) if n not in (7, 900)]
    np.testing.assert_allclose(vectors[ordinary], [server.vector(texts[n]) for n in ordinary], atol=1e-6)


@pytest.mark.parametrize(("kind", "refusals"), [("tei", 0), ("vllm", 6)])
def test_batches_keep_to_a_limit_that_is_stated_or_learnt(serve, kind, refusals):
    server = serve(kind, batch=10)
    assert embedder_on(server).embed([f"text {n}" for n in range(300)]).all()
    assert sum(len(batch) > 10 for batch in server.batches) <= refusals + bool(refusals)


def test_a_passing_failure_is_retried_and_a_lasting_one_is_an_outage(serve):
    server = serve()
    embedder = embedder_on(server, retries=2)
    server.failures = [(500, {"error": "out of memory"}), (429, {"error": "too many requests"})]
    assert embedder.embed(["one"]).any()
    server.failures = [(503, {"error": "loading"})] * 3
    with pytest.raises(Outage, match="loading"):
        embedder.embed(["two"])
    assert embedder.ceiling == 512


@pytest.mark.parametrize(
    "data",
    [
        [],
        [{"index": 1, "embedding": [1.0] * 64}],
        [{"index": 0, "embedding": [float("nan")] * 64}],
        [{"index": 0, "embedding": [1.0] * 63}],
        [{"index": 0, "embedding": [[1.0] * 64]}],
        [{"index": 0, "embedding": None}],
        "words",
    ],
)
def test_a_faulty_answer_is_never_kept(serve, data):
    server = serve()
    embedder = embedder_on(server)
    server.failures = [(200, {"data": data})]
    with pytest.raises(Outage):
        embedder.embed(["one"])
    np.testing.assert_allclose(embedder.embed(["one"])[0], server.vector("one"), atol=1e-6)


def test_an_answer_in_base64_without_usage_is_read_and_its_cost_is_unknown(serve):
    server = serve()
    embedder = embedder_on(server, price=2.0).with_max_tokens(64)
    embedder.embed(["one two"])
    assert (embedder.spent.calls, embedder.spent.tokens, embedder.spent.dollars) == (1, 4, pytest.approx(8e-6))
    server.failures = [(200, {"data": [{"embedding": base64.b64encode(np.ones(64, "<f4").tobytes()).decode()}]})]
    assert embedder.embed(["three"])[0] == pytest.approx(np.full(64, 1 / 8))
    assert (embedder.spent.tokens, embedder.spent.dollars) == (None, None)


def test_a_wrong_key_is_bad_input_and_is_not_shown(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("MY_KEY", "a-made-up-key")
    server.failures = [(401, {"error": "a-made-up-key is wrong"})]
    with pytest.raises(InputError, match="MY_KEY") as raised:
        embedder_on(server, api_key_env="MY_KEY")
    assert "a-made-up-key" not in str(raised.value)


def test_the_chat_models_address_is_borrowed_only_with_its_key(serve, monkeypatch):
    chat, own = serve(), serve()
    monkeypatch.setenv("CHAT_KEY", "made-up")
    address = ChatAddress(chat.url, "CHAT_KEY")
    open_embedder(EmbeddingSpec(**own.spec()), chat=address)
    assert not chat.requests
    assert not any("made-up" in str(headers) for _, headers, _ in own.requests)
    open_embedder(EmbeddingSpec(name="openai:embedder"), chat=address)
    assert all("Bearer made-up" in headers.values() for _, headers, _ in chat.requests)
    assert chat.batches


def test_a_key_of_the_roles_own_is_not_sent_to_the_chat_server(serve):
    chat = serve()
    with pytest.raises(InputError, match="UNSET_KEY is not set"):
        open_embedder(EmbeddingSpec(name="openai:embedder", api_key_env="UNSET_KEY"), chat=ChatAddress(chat.url))
    assert not chat.requests
    assert chat_address(ModelSpec(name="anthropic:any", base_url=chat.url)) is None


def test_an_embedder_works_after_pickling_and_inside_an_event_loop(serve):
    server = serve()
    copy = pickle.loads(pickle.dumps(embedder_on(server)))

    async def embed():
        return copy.embed(["one"])[0]

    np.testing.assert_allclose(asyncio.run(embed()), server.vector("one"), atol=1e-6)

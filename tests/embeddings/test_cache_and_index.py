import numpy as np
import pytest

from coevolve.core.errors import InputError
from tests.support.embedding_server import embedder_on, numbered

DOCUMENTS = [numbered(200), "", "Otters hold hands while they sleep."]


def test_a_vector_is_paid_for_once_across_starts(serve):
    server = serve()
    first = embedder_on(server).embed(["one", "two", "one"])
    assert server.batches[-1] == ["one", "two"]
    again = embedder_on(server).with_max_tokens(512)
    np.testing.assert_array_equal(again.embed(["one", "two", "one"]), first)
    assert again.spent.calls == 0


def test_a_broken_cache_is_a_warning_and_loses_nothing(serve, tmp_path):
    (tmp_path / "embeddings-1.db").write_text("not a database, but long enough to be read as one" * 9)
    embedder = embedder_on(serve(), cache=tmp_path)
    assert embedder.embed(["one"]).any()
    assert "cannot be used" in embedder.warnings[0]


def test_a_long_text_is_the_weighted_mean_of_its_pieces(serve):
    server = serve()
    embedder = embedder_on(server).with_max_tokens(32)
    pieces = embedder.split(numbered(40))
    mean = sum(embedder.count_tokens(piece) * server.vector(piece) for piece in pieces)
    np.testing.assert_allclose(embedder.embed([numbered(40)])[0], mean / np.linalg.norm(mean), atol=1e-6)
    assert len(pieces) == 2
    assert max(len(server.tokens(text)) for text in server.batches[-1]) <= 32


def test_another_chunk_size_or_model_rebuilds_an_index_and_another_top_k_reuses_it(serve):
    server = serve()
    embedder = embedder_on(server, cache=False)
    index = embedder.with_max_tokens(64).index(DOCUMENTS)
    assert len(embedder.with_max_tokens(32).index(DOCUMENTS).pieces) > len(index.pieces)

    calls = len(server.batches)
    again = embedder.with_max_tokens(64).index(DOCUMENTS)
    assert len(server.batches) == calls
    assert [len(again.search("w5", top_k)) for top_k in (1, 3)] == [1, 3]

    server.weights = 1
    swapped = embedder_on(server).with_max_tokens(64).index(DOCUMENTS)
    assert swapped.vectors.shape == index.vectors.shape
    assert np.abs(swapped.vectors - index.vectors).max() > 0.1


def test_a_hit_says_where_its_text_stands(serve):
    index = embedder_on(serve()).with_max_tokens(32).index(DOCUMENTS)
    assert index.search("otters sleep", 1)[0].document == 2
    for hit in index.search("w150", 100):
        assert DOCUMENTS[hit.document][hit.start :].startswith(hit.text)
    assert index.search(" ", 3) == []


@pytest.mark.parametrize(("texts", "told"), [("one", r"Write \[text\]"), (["one", None], "Text 1 .* NoneType")])
def test_what_is_not_a_list_of_texts_is_refused(serve, texts, told):
    with pytest.raises(InputError, match=told):
        embedder_on(serve()).embed(texts)

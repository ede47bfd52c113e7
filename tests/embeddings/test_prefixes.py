import json
import shutil

import numpy as np
import pytest

from coevolve.core.errors import InputError
from coevolve.embeddings.factory import open_embedder
from coevolve.embeddings.model_folder import pooling_of
from coevolve.models.embedding_spec import DEFAULT_MODEL, EmbeddingSpec
from tests.support.embedding_server import embedder_on, numbered

PREFIXES = {"query_prefix": "query: ", "document_prefix": "passage: "}


def save(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(content))


def test_queries_and_documents_each_get_their_prefix(serve):
    server = serve()
    index = embedder_on(server, **PREFIXES).index(["red fox"])
    index.search("red fox", top_k=1)
    assert server.batches[-2:] == [["passage: red fox"], ["query: red fox"]]


@pytest.mark.parametrize("kind", ["llama.cpp", "lm studio"])
def test_every_piece_of_a_long_text_has_the_prefix_and_is_read_whole(serve, kind):
    server = serve(kind, reported=64)
    embedder = embedder_on(server, **PREFIXES)
    server.requests.clear()
    server.read.clear()
    embedder.embed([numbered(200)])
    sent = [text for batch in server.batches for text in batch if "w" in text]
    assert all(text.startswith("passage: ") for text in sent)
    assert set(server.tokens(numbered(200))) <= {token for tokens in server.read for token in tokens}


def test_vectors_made_without_prefixes_are_not_mixed_with_those_made_with_them(serve):
    server = serve()
    bare, prefixed = embedder_on(server), embedder_on(server, **PREFIXES)
    assert len({bare.key, prefixed.key, embedder_on(server, query_prefix="query: ").key}) == 3
    assert not np.allclose(bare.embed(["red fox"]), prefixed.embed(["red fox"]))
    assert not np.allclose(bare.index(["red fox"]).vectors, prefixed.index(["red fox"]).vectors)


@pytest.mark.parametrize(
    ("config", "pooling"),
    [
        ({}, "mean"),
        ({"pooling_mode": "cls"}, "cls"),
        ({"pooling_mode": ["lasttoken"]}, "last"),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode_max_tokens": True}, "max"),
    ],
)
def test_pooling_is_read_as_old_and_new_versions_write_it(tmp_path, config, pooling):
    save(tmp_path, "1_Pooling/config.json", config)
    assert pooling_of(tmp_path) == pooling


def test_a_pooling_that_cannot_be_run_is_refused_and_not_replaced(tmp_path):
    save(tmp_path, "1_Pooling/config.json", {"pooling_mode": "weightedmean"})
    with pytest.raises(InputError, match="weightedmean"):
        pooling_of(tmp_path)


@pytest.mark.downloads
def test_a_folder_gives_pooling_length_and_prefixes_and_a_setting_overrides_it(tmp_path):
    from huggingface_hub import hf_hub_download

    folder = tmp_path / "mine"
    save(folder, "sentence_bert_config.json", {"max_seq_length": 256})
    (folder / "model.onnx").symlink_to(hf_hub_download(DEFAULT_MODEL, "onnx/model.onnx"))
    shutil.copy(hf_hub_download(DEFAULT_MODEL, "tokenizer.json"), folder)
    mean = open_embedder(EmbeddingSpec(name="./mine"))
    save(folder, "1_Pooling/config.json", {"pooling_mode": "cls"})
    save(folder, "config_sentence_transformers.json", {"prompts": {"query": "query: ", "passage": "passage: "}})
    read = open_embedder(EmbeddingSpec(name="./mine"))
    bare = open_embedder(EmbeddingSpec(name="./mine", query_prefix="", document_prefix=""))
    assert (read.ceiling, len({mean.key, read.key, bare.key})) == (256, 3)
    np.testing.assert_allclose(read.embed(["a cat"]), bare.embed(["passage: a cat"]), atol=1e-6)
    np.testing.assert_allclose(read.embed_queries(["a cat"]), bare.embed(["query: a cat"]), atol=1e-6)

import shutil

import numpy as np
import pytest

from coevolve.core.errors import InputError
from coevolve.embeddings.factory import open_embedder
from coevolve.models.embedding_spec import DEFAULT_MODEL, EmbeddingSpec
from tests.support.llama import llama_server
from tests.support.ollama import ollama_server

pytestmark = pytest.mark.downloads

FILLER = "The committee met on Tuesday and discussed the budget at length. " * 40
ENDING = "Then a giraffe walked into the room."


def assert_same_as_in_process(embedder):
    """The local model splits alike and is never cut, so equal vectors mean that the server read everything."""
    texts = ["A short text.", FILLER + ENDING]
    local = open_embedder().with_max_tokens(embedder.max_tokens)
    assert np.sum(embedder.embed(texts) * local.embed(texts), axis=1) == pytest.approx(1, abs=1e-3)


def test_the_default_model_reads_past_the_128_tokens_of_its_tokenizer_file():
    embedder = open_embedder()
    assert (embedder.ceiling, embedder.dimension) == (512, 384)
    plain, ended, giraffe = embedder.embed([FILLER, FILLER + ENDING, "giraffe"])
    assert len(embedder.split(FILLER + ENDING)) == 1
    assert ended @ giraffe > plain @ giraffe + 0.01


def test_a_vector_does_not_depend_on_its_batch():
    embedder = open_embedder(EmbeddingSpec(cache=False))
    np.testing.assert_allclose(embedder.embed(["a cat"])[0], embedder.embed([FILLER, "a dog", "a cat"])[2], atol=1e-6)


def test_a_setting_above_what_the_local_model_takes_is_lowered():
    settings = open_embedder(EmbeddingSpec(max_tokens=600)).settings
    assert (settings.ceiling.value, settings.ceiling.source) == (512, "measured")


def test_a_folder_is_a_model_and_its_pooling_can_be_chosen(tmp_path):
    from huggingface_hub import hf_hub_download

    (tmp_path / "mine").mkdir()
    with pytest.raises(InputError, match=r"holds no onnx/model\.onnx"):
        open_embedder(EmbeddingSpec(name="./mine"))
    (tmp_path / "mine" / "model.onnx").symlink_to(hf_hub_download(DEFAULT_MODEL, "onnx/model.onnx"))
    shutil.copy(hf_hub_download(DEFAULT_MODEL, "tokenizer.json"), tmp_path / "mine")
    mean, first = (open_embedder(EmbeddingSpec(name="./mine", pooling=pooling)) for pooling in (None, "cls"))
    np.testing.assert_allclose(mean.embed(["a cat"]), open_embedder().embed(["a cat"]), atol=1e-6)
    assert not mean.identity.matches(first.identity)
    assert mean.embed(["a cat"])[0] @ first.embed(["a cat"])[0] < 0.9


@pytest.mark.slow
def test_llama_cpp_reports_its_length_in_models():
    with llama_server("embedding") as url:
        embedder = open_embedder(EmbeddingSpec(name="embedding", base_url=url))
        assert (embedder.ceiling, embedder.dimension) == (512, 384)
        assert embedder.settings.ceiling.source == "detected"
        assert "n_ctx_train" in embedder.settings.ceiling.reason
        assert_same_as_in_process(embedder)


def test_llama_cpp_with_a_small_physical_batch_is_found_out_and_nothing_is_lost():
    with llama_server("embedding", "-ub", "200", "-b", "200") as url:
        embedder = open_embedder(EmbeddingSpec(name="any name", base_url=url))
        assert (embedder.ceiling, embedder.settings.ceiling.source) == (200, "measured")
        assert "and not 512" in embedder.warnings[0]
        assert_same_as_in_process(embedder)


def test_ollamas_silent_cut_is_found():
    with ollama_server("minilm") as url:
        embedder = open_embedder(EmbeddingSpec(name="minilm", base_url=url))
        assert embedder.settings.ceiling.source == "measured"
        assert 120 <= embedder.ceiling <= 128
        assert "silently cuts" in embedder.warnings[0]
        assert "bert.context_length" in embedder.warnings[0]
        plain, ended, giraffe = embedder.embed([FILLER, FILLER + ENDING, "giraffe"])
        assert ended @ giraffe > plain @ giraffe + 0.01

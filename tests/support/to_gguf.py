"""Convert SmolLM2 (Llama) or MiniLM (BERT) weights to GGUF for llama.cpp, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors.numpy import load_file

NORMAL_TOKEN, CONTROL_TOKEN = 1, 3


def describe_bert(out: gguf.GGUFWriter, config: dict[str, Any], tokens: list[str]) -> None:
    out.add_layer_norm_eps(config["layer_norm_eps"])
    out.add_causal_attention(False)
    out.add_pooling_type(gguf.PoolingType.MEAN)
    out.add_tokenizer_model("bert")
    out.add_token_type_count(2)
    out.add_bos_token_id(tokens.index("[CLS]"))
    out.add_eos_token_id(tokens.index("[SEP]"))
    out.add_sep_token_id(tokens.index("[SEP]"))
    out.add_unk_token_id(tokens.index("[UNK]"))
    out.add_pad_token_id(tokens.index("[PAD]"))
    out.add_token_list([mark_word_start(token) for token in tokens])


def mark_word_start(token: str) -> str:
    """WordPiece marks continuations; llama.cpp marks the starts of words."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


def describe_llama(out: gguf.GGUFWriter, config: dict[str, Any], tokens: list[str], folder: Path) -> None:
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config.get("rope_theta", 1e5))
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)
    out.add_token_list(tokens)


def add_weights(out: gguf.GGUFWriter, config: dict[str, Any], arch: gguf.MODEL_ARCH, folder: Path) -> None:
    names = gguf.get_tensor_name_map(arch, config["num_hidden_layers"])
    for name, stored in load_file(folder / "model.safetensors").items():
        if "pooler" in name or "position_ids" in name:
            continue
        tensor = stored.astype(np.float32)
        if "q_proj" in name or "k_proj" in name:  # llama.cpp interleaves the rotary halves
            heads = config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"]
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        if tensor.ndim == 2 and "position_emb" not in name and "token_type" not in name:
            tensor = tensor.astype(np.float16)
        out.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    is_bert = config["model_type"] == "bert"

    out = gguf.GGUFWriter(target, "bert" if is_bert else "llama")
    out.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_token_types([CONTROL_TOKEN if token in special else NORMAL_TOKEN for token in tokens])
    if is_bert:
        describe_bert(out, config, tokens)
    else:
        describe_llama(out, config, tokens, folder)
    add_weights(out, config, gguf.MODEL_ARCH.BERT if is_bert else gguf.MODEL_ARCH.LLAMA, folder)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()

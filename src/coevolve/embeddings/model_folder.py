"""What a model's folder says of it, in the files that transformers and sentence-transformers write."""

import json
from pathlib import Path
from typing import Any

from coevolve.core.errors import InputError
from coevolve.embeddings.backend import Prefixes, Report

NAME_KEY = ("models", "embedding", "name")
POOLING_FILE, PROMPTS_FILE = "1_Pooling/config.json", "config_sentence_transformers.json"
LENGTHS = {
    "config.json": "max_position_embeddings",
    "tokenizer_config.json": "model_max_length",
    "sentence_bert_config.json": "max_seq_length",
}
CONFIG_FILES = (*LENGTHS, POOLING_FILE, PROMPTS_FILE)
NO_LENGTH = 10**7  # Tokenizers with no limit report 1e30.
# Dividing by the root of the length changes only a vector's norm, so it is the mean here.
POOLINGS = {
    **dict.fromkeys(("mean", "mean_tokens", "mean_sqrt_len_tokens"), "mean"),
    **dict.fromkeys(("cls", "cls_token"), "cls"),
    **dict.fromkeys(("max", "max_tokens"), "max"),
    "lasttoken": "last",
}
QUERY_PROMPTS = ("query", "search_query", "retrieval.query", "s2p_query")
DOCUMENT_PROMPTS = ("document", "passage", "corpus", "search_document", "retrieval.passage")


def pooling_of(folder: Path) -> str:
    """sentence-transformers 5.4 and later name the mode. Earlier versions write a flag for each."""
    config = _config(folder / POOLING_FILE)
    flagged = [key.removeprefix("pooling_mode_") for key, on in config.items() if "pooling_mode_" in key and on]
    named = config.get("pooling_mode") or flagged or "mean"
    modes = [str(mode) for mode in (named if isinstance(named, list) else [named])]
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise InputError(
            f"{folder / POOLING_FILE} asks for {' and '.join(modes)} pooling, which cannot run in process. "
            "Serve the model, or set pooling to mean, cls, last or max.",
            key=NAME_KEY,
        )
    return POOLINGS[modes[0]]


def length_of(folder: Path) -> Report:
    lengths = [
        (length, f"{key} in {file}")
        for file, key in LENGTHS.items()
        if isinstance(length := _config(folder / file).get(key), int) and 0 < length < NO_LENGTH
    ]
    return Report(*min(lengths)) if lengths else Report()


def prefixes_of(folder: Path) -> Prefixes:
    config = _config(folder / PROMPTS_FILE)
    prompts = config.get("prompts") or {}
    if not isinstance(prompts, dict) or not all(isinstance(text, str | None) for text in prompts.values()):
        raise InputError(f"{folder / PROMPTS_FILE} has prompts that are not texts by name. Repair it.", key=NAME_KEY)

    def first(names: tuple[str, ...]) -> str:
        return next(
            (prompts[name] for name in (*names, str(config.get("default_prompt_name"))) if prompts.get(name)), ""
        )

    return Prefixes(first(QUERY_PROMPTS), first(DOCUMENT_PROMPTS))


def _config(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file} cannot be read ({error}). Repair it, or remove it.", key=NAME_KEY) from None

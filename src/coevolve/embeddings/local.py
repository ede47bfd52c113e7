"""A model that runs in this process, on ONNX Runtime."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from coevolve.core.errors import InputError, Outage
from coevolve.core.usage import Usage
from coevolve.embeddings.backend import Encoded, TooLong, Vectors, unit
from coevolve.embeddings.model_folder import CONFIG_FILES, NAME_KEY, length_of, pooling_of, prefixes_of
from coevolve.models.embedding_spec import DEFAULT_MODEL, EmbeddingSpec

# Never a quantized file: its vectors vary with the rest of the batch, so they cannot be cached.
MODEL_FILES = ("onnx/model.onnx", "model.onnx")
OPTIONAL_FILES = (*CONFIG_FILES, "onnx/model.onnx_data")
TOKENS_PER_RUN = 1024  # Larger runs fall out of the processor's cache, and are no faster.


class LocalModel:
    """Holds paths only, so it can be sent to a worker. Each process loads the files once."""

    exact = True

    def __init__(self, spec: EmbeddingSpec, folder: Path) -> None:
        if not all(find_spec(package) for package in ("onnxruntime", "tokenizers", "huggingface_hub")):
            raise InputError("The in-process embedder is not installed. Run: pip install 'coevolve[retrieval]'")
        self._spec, self._base = spec, folder.absolute()
        self._folder, self.name = _locate(spec.model, self._base)
        self._stamp = _model_file(self._folder).stat().st_mtime_ns
        self._pooling = spec.pooling or pooling_of(self._folder)
        self.batch_size = spec.batch_size or 1024
        self.report = length_of(self._folder)
        self.prefixes = prefixes_of(self._folder)
        self.overhead = len(self._tokenizer.encode("").ids)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if not self._folder.is_dir():  # On another machine, the hub's files are elsewhere.
            self._folder, _ = _locate(self._spec.model, self._base)

    @property
    def _tokenizer(self) -> Any:
        return _load_tokenizer(self._folder, self._stamp)

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def encode(self, texts: Sequence[str]) -> Encoded:
        # Only texts of one length run together. Nothing is padded, so no vector depends on its neighbours.
        ids = [self._tokenizer.encode(text).ids or [0] for text in texts]
        rows_by_length = defaultdict(list)
        for row, tokens in enumerate(ids):
            rows_by_length[len(tokens)].append(row)
        vectors: dict[int, Vectors] = {}
        for length, rows in rows_by_length.items():
            step = max(1, TOKENS_PER_RUN // length)
            for part in (rows[start : start + step] for start in range(0, len(rows), step)):
                vectors.update(zip(part, self._run(np.array([ids[row] for row in part])), strict=True))
        return Encoded(unit(np.stack([vectors[row] for row in range(len(texts))])), sum(map(len, ids)), Usage())

    def _run(self, ids: np.ndarray) -> Vectors:
        session = _load_session(_model_file(self._folder), self._stamp, self._spec.threads or _threads(), os.getpid())
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.ones_like(ids).cumsum(axis=1) - 1,
        }
        feed = {wanted.name: known[wanted.name] for wanted in session.get_inputs() if wanted.name in known}
        names = [output.name for output in session.get_outputs()]
        pooled = "sentence_embedding" in names and self._spec.pooling is None
        try:
            (states,) = session.run(["sentence_embedding" if pooled else names[0]], feed)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise TooLong(str(error), [self.report.length or 0]) from None
        return np.asarray(_pooled(states, self._pooling) if states.ndim == 3 else states, dtype=np.float32)


def _pooled(states: np.ndarray, pooling: str) -> Any:
    if pooling in ("cls", "last"):
        return states[:, 0 if pooling == "cls" else -1]
    return states.max(axis=1) if pooling == "max" else states.mean(axis=1)


def _threads() -> int:
    """Zero leaves it to ONNX Runtime, which takes every core."""
    text = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(text) if text.isdecimal() else 0


@lru_cache(maxsize=4)
def _load_session(file: Path, stamp: int, threads: int, process: int) -> Any:
    """`stamp` and `process` are keys: a file may be replaced, and a session's threads do not survive a fork."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"{file} cannot be loaded ({error}). Fetch or export it again.", key=NAME_KEY) from None


@lru_cache(maxsize=4)
def _load_tokenizer(folder: Path, stamp: int) -> Any:
    from tokenizers import Tokenizer

    file = folder / "tokenizer.json"
    try:
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{file} cannot be loaded ({error}). Fetch or export it again.", key=NAME_KEY) from None
    tokenizer.no_truncation()  # The default model's file would cut at 128 tokens.
    tokenizer.no_padding()
    return tokenizer


def _model_file(folder: Path) -> Path:
    for name in MODEL_FILES:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{folder} holds no {' or '.join(MODEL_FILES)}. Export the model to ONNX there.", key=NAME_KEY)


def _locate(model: str, base: Path) -> tuple[Path, str]:
    """The folder of the model's files, and the model's name, which holds no path."""
    folder = base / Path(model).expanduser()
    if folder.is_dir():
        return folder.resolve(), folder.resolve().name
    if model.startswith((".", "/", "~")):
        raise InputError(f"The embedding model {folder} is not a folder. Name a folder or a hub model.", key=NAME_KEY)
    return _from_hub(model), model


def _from_hub(model: str) -> Path:
    """The network is used only the first time."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    def fetch(name: str) -> Path | None:
        with suppress(errors.RemoteEntryNotFoundError):
            return Path(hf_hub_download(model, name))
        return None

    try:
        # The tokenizer is fetched last, so that it stands for a whole download.
        if isinstance(cached := try_to_load_from_cache(model, "tokenizer.json"), str) and any(
            (Path(cached).parent / name).is_file() for name in MODEL_FILES
        ):
            # Another program may have fetched only the weights. The default model needs nothing more.
            for name in CONFIG_FILES if model != DEFAULT_MODEL else ():
                if try_to_load_from_cache(model, name) is None:
                    with suppress(errors.EntryNotFoundError):
                        hf_hub_download(model, name, revision=Path(cached).parent.name)
            return Path(cached).parent
        if any(fetch(name) for name in MODEL_FILES):
            for name in OPTIONAL_FILES:
                with suppress(errors.EntryNotFoundError):
                    fetch(name)
            if tokenizer := fetch("tokenizer.json"):
                return tokenizer.parent
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        pass
    except (OSError, errors.HfHubHTTPError) as error:
        raise Outage(
            f"{model} could not be fetched from the Hugging Face hub ({error}). Check the name and the connection, "
            "or name a folder that holds model.onnx and tokenizer.json."
        ) from None
    raise InputError(
        f"The embedding model {model} is neither a folder nor a hub model with onnx/model.onnx and tokenizer.json. "
        "Check the name, or add base_url if a server runs it.",
        key=NAME_KEY,
    )

"""The one place where embedders are built, so that the resolved settings govern them all."""

from pathlib import Path
from typing import NamedTuple

from coevolve.core.errors import InputError
from coevolve.models.embedding import settings
from coevolve.models.embedding.backend import Backend
from coevolve.models.embedding.cache import VectorCache, user_cache_folder
from coevolve.models.embedding.embedder import Embedder
from coevolve.models.embedding.local import LocalModel
from coevolve.models.embedding.reader import Reader, Warnings
from coevolve.models.embedding.settings import Value
from coevolve.models.embedding.spec import EmbeddingSpec
from coevolve.models.embedding.state import State


class ChatAddress(NamedTuple):
    """Where the chat model is served, and the variable that holds the key for that place."""

    base_url: str
    api_key_env: str | None = None


def open_embedder(
    spec: EmbeddingSpec | None = None,
    *,
    state: State | None = None,
    folder: Path | None = None,
    chat: ChatAddress | None = None,
) -> Embedder:
    """Reach the model, measure it, and resolve its settings. Relative paths start at `folder`.

    Raises InputError for what the user must correct, and Outage when the model cannot be reached.
    """
    spec, folder, warnings = spec or EmbeddingSpec(), folder or Path(), Warnings()
    length, dimension = settings.chosen_length(spec), settings.chosen_dimension(spec)
    backend = _backend(spec, folder, chat, dimension)
    claimed = settings.claimed_ceiling(length, backend.report, warnings.say)
    trusted = not spec.served and claimed.value <= (backend.report.length or 0)
    reader = Reader(backend, claimed, warnings, trusted=trusted)
    model = reader.identity
    if dimension and dimension.value != model.dimension:
        raise InputError(
            f"{dimension.reason} asks for {dimension.value} dimensions, but {model.name} gives {model.dimension}, and "
            "vectors are never resized. Remove it, or choose a model of that dimension.",
            key=("models", "embedding", "dimension") if dimension.source == "setting" else (),
        )
    kept_in = None if spec.cache is False else user_cache_folder() if spec.cache is True else spec.cache.expanduser()
    return Embedder(
        reader,
        VectorCache(kept_in and (kept_in if spec.cache is True else folder / kept_in), model, warnings.say),
        settings.evolved_length(state, model, reader.ceiling.value, warnings.say),
        dimension or Value(model.dimension, "measured", "the length of the model's vectors"),
    )


def _backend(spec: EmbeddingSpec, folder: Path, chat: ChatAddress | None, dimension: Value | None) -> Backend:
    if not spec.served:
        return LocalModel(spec, folder)
    from coevolve.models.embedding.served import ServedModel

    # An address and its key go together: a key of the role's own is not sent to the chat server, nor the reverse.
    if chat and spec.base_url is None and spec.api_key_env is None:
        spec = spec.model_copy(update=chat._asdict())
    return ServedModel(spec, dimension and dimension.value)

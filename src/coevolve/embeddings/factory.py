"""The one place where embedders are built, so that the resolved settings govern them all."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coevolve.core.errors import InputError
from coevolve.embeddings import settings
from coevolve.embeddings.backend import Backend, Prefixes
from coevolve.embeddings.cache import VectorCache, user_cache_folder
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.local import LocalModel
from coevolve.embeddings.reader import PieceEncoder, Warnings
from coevolve.embeddings.settings import Resolved, Value, Warn
from coevolve.embeddings.state import State
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.spec import ModelSpec


class ChatAddress(NamedTuple):
    """Where the chat model is served, and the variable that holds the key for that place."""

    base_url: str | None
    api_key_env: str | None = None


def chat_address(chat: object) -> ChatAddress | None:
    """What the embedding role may borrow from the `default` chat role: the place of its first model, if that speaks
    OpenAI's protocol."""
    first = chat[0] if isinstance(chat, list) and chat else chat
    if isinstance(first, ModelSpec) and first.provider == "openai":
        return ChatAddress(first.base_url, first.api_key_env)
    return None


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
    prefixes = Prefixes(
        backend.prefixes.query if spec.query_prefix is None else spec.query_prefix,
        backend.prefixes.document if spec.document_prefix is None else spec.document_prefix,
    )
    reader = PieceEncoder(backend, claimed, warnings, prefixes, trusted=trusted)
    model = reader.identity
    if dimension and dimension.value != model.dimension:
        raise InputError(
            f"{dimension.reason} asks for {dimension.value} dimensions, but {model.name} gives {model.dimension}, and "
            "vectors are never resized. Remove it, or choose a model of that dimension.",
            key=("models", "embedding", "dimension") if dimension.source == "setting" else (),
        )
    return Embedder(
        reader,
        VectorCache(_cache_folder(spec, folder), model, warnings.say),
        settings.evolved_length(state, model, reader.ceiling.value, warnings.say),
        dimension or Value(model.dimension, "measured", "the length of the model's vectors"),
        paid=reader.opening,
    )


def unasked_settings(spec: EmbeddingSpec, state: State | None, warn: Warn) -> Resolved:
    """The chain for a model that cannot be reached, and so is known only by its name. Nothing is embedded under it."""
    ceiling = settings.chosen_length(spec) or replace(settings.FALLBACK_LENGTH, reason=settings.UNASKED)
    evolved = settings.evolved_length(state, ModelIdentity(spec.model), ceiling.value, warn)
    return Resolved(evolved or ceiling, ceiling, settings.chosen_dimension(spec) or settings.FALLBACK_DIMENSION)


def _cache_folder(spec: EmbeddingSpec, folder: Path) -> Path | None:
    if isinstance(spec.cache, Path):
        return folder / spec.cache.expanduser()
    return user_cache_folder() if spec.cache else None


def _backend(spec: EmbeddingSpec, folder: Path, chat: ChatAddress | None, dimension: Value | None) -> Backend:
    if not spec.served:
        return LocalModel(spec, folder)
    from coevolve.embeddings.served import ServedEmbeddings

    # An address and its key go together: a key of the role's own is not sent to the chat server, nor the reverse.
    if chat and spec.base_url is None and spec.api_key_env is None:
        spec = spec.model_copy(update=chat._asdict())
    return ServedEmbeddings(spec, dimension)

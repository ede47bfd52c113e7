"""The models and the state that a memory is opened with."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.usage import Budget
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.evolution import COMPONENT
from coevolve.embeddings.factory import chat_address, open_embedder
from coevolve.embeddings.state import State, read_state
from coevolve.memory.stages import Config
from coevolve.memory.storage.file import MemoryFile
from coevolve.models.embedding_spec import DEFAULT_MODEL
from coevolve.models.roles import Roles, RolesSpec

log = logging.getLogger("coevolve")


def roles_of(models: Mapping[str, Any] | None) -> Roles:
    if not isinstance(models, Mapping | RolesSpec | None):
        raise InputError('models maps roles to models. Write it like {"answer": "anthropic:MODEL"}.')
    try:
        return Roles(RolesSpec.model_validate(models or {}), concurrency=1, budget=Budget())
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, ("models", *first["loc"])))
        if first["type"] == "extra_forbidden" and len(first["loc"]) == 1:
            hint = did_you_mean(str(first["loc"][0]), ["default", "answer", "embedding"])
            raise InputError(f"{place} is no role. {hint}") from None
        raise InputError(f"{place}: {first['msg'].removeprefix('Value error, ')}.") from None


def named_state(path: str | Path | None) -> State | None:
    """A state that is named must be there. The one in the working folder need not."""
    if path is not None and not Path(path).expanduser().exists():
        raise InputError(f"The state {path} does not exist. Name a run's best/evolution_state.json.")
    return read_state(path and Path(path).expanduser())


def embedder_of(file: MemoryFile, roles: Roles, state: State | None, config: Config) -> Embedder:
    """A file never says where to connect, so one that was made with another embedder needs it named again."""
    before = (file.meta("embedder") or {}).get("name")
    if roles.spec.embedding is None and before and before.removeprefix("onnx:") != DEFAULT_MODEL:
        raise InputError(
            f"This memory was embedded with {before}. Name that model as the embedder, or name another, such as "
            f"{DEFAULT_MODEL}, to embed the memory again."
        )
    embedder = open_embedder(roles.spec.embedding, state=state, chat=chat_address(roles.spec.default))
    if length := config.get(COMPONENT, {}).get("max_tokens"):
        if length > embedder.ceiling:
            log.warning(f"embedding.max_tokens is {length}, but {embedder.identity.name} takes {embedder.ceiling}.")
        embedder = embedder.with_max_tokens(min(length, embedder.ceiling))
    if before and file.meta("embedder")["key"] != embedder.key:
        log.warning("The embedder or its max_tokens has changed, so the memory is embedded again from its sources.")
    file.adopt(embedder)
    return embedder

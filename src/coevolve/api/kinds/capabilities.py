"""What a task's models can take, as ceilings on the parameters that are `capped_by` it."""

import asyncio
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from coevolve.api.task import Resources
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.space import EvolvableComponent
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.evolution import CAPABILITY, COMPONENT, EmbeddingRun, refuse_dimension
from coevolve.embeddings.factory import chat_address, open_embedder
from coevolve.models.limits import FOR_TEXT
from coevolve.models.roles import CHAT_ROLES
from coevolve.models.served import ServedModel
from coevolve.tuning.scorer import Config


async def open_embedding(
    components: Mapping[str, EvolvableComponent], state: Path | None, resources: Resources
) -> EmbeddingRun | None:
    """None for a task that shows no need of an embedding model. A component named embedding may be the user's own."""
    refuse_dimension(components)
    spec, own = resources.roles.spec, components.get(COMPONENT)
    declared = own is not None and (not own.parameters or "max_tokens" in own.parameters)
    capped = any(each.capped_by == CAPABILITY for c in components.values() for each in c.parameters.values())
    if not (spec.embedding or declared or capped or state):
        return None
    return await asyncio.to_thread(
        EmbeddingRun.open,
        spec.embedding,
        folder=resources.folder,
        state=state,
        recorded=resources.recorded,
        chat=chat_address(spec.default),
    )


def ceilings(
    components: Mapping[str, EvolvableComponent], embedding: EmbeddingRun | None, resources: Resources
) -> dict[str, float]:
    """Raises InputError for a parameter that is capped by what none of the task's models states."""
    known: dict[str, float] = dict(embedding.capabilities) if embedding else {}
    for role in CHAT_ROLES:
        if served := [each for each in resources.roles.chat(role) if isinstance(each, ServedModel)]:
            known[f"{role}.max_tokens"] = min(each.spec.max_tokens or FOR_TEXT for each in served)
    for title, component in components.items():
        for name, parameter in component.parameters.items():
            if parameter.capped_by is not None and parameter.capped_by not in known:
                raise InputError(
                    f"{title}.{name} is capped_by {parameter.capped_by}, which no model of this task states. "
                    + did_you_mean(parameter.capped_by, {*known, CAPABILITY}),
                    key=("components", title, "parameters", name, "capped_by"),
                )
    return known


class DefaultEmbedder:
    """For a pipeline that uses `run.embedder` in a task that says nothing of embeddings. It opens on first use."""

    @cached_property
    def _embedder(self) -> Embedder:
        return open_embedder(None)

    def __call__(self, config: Config) -> Embedder:
        return self._embedder.with_max_tokens(self._embedder.max_tokens)

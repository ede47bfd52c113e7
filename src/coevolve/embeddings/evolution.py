"""The embedder's part in a run: the parameter that evolves, its ceiling, and the state that the run leaves."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coevolve.core.component import EvolvableComponent
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.core.parameter import ParameterDef
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.factory import ChatAddress, open_embedder
from coevolve.embeddings.identity import ModelIdentity
from coevolve.embeddings.settings import STEPS, token_steps
from coevolve.embeddings.state import DIMENSION_NAMES, STATE_FILE, State, read_state, save_state
from coevolve.models.embedding_spec import MIN_TOKENS, EmbeddingSpec

COMPONENT = "embedding"
CAPABILITY = "embedding.max_tokens"


def embedding_component(ceiling: int = STEPS[-1], *, default: int | None = None) -> EvolvableComponent:
    """The steps that fit the ceiling, and the ceiling itself, which is the default unless another is given."""
    max_tokens = ParameterDef(
        type="choice",
        choices=sorted({*token_steps(ceiling), default or ceiling}),
        default=default or ceiling,
        capped_by=CAPABILITY,
        description="The most tokens in one input to the embedding model. Longer text is split.",
    )
    return EvolvableComponent(parameters={"max_tokens": max_tokens})


def refuse_dimension(components: Mapping[str, EvolvableComponent]) -> None:
    for name, component in components.items():
        for parameter in component.parameters:
            if parameter in DIMENSION_NAMES and (name == COMPONENT or parameter.startswith(COMPONENT)):
                raise InputError(
                    f"{name}.{parameter} cannot evolve: the dimension of a vector is the model's. Remove it. To ask a "
                    "model for one fixed dimension, set models.embedding.dimension.",
                    key=("components", name, "parameters", parameter),
                )


@dataclass(frozen=True)
class EmbeddingRun:
    """`state` is what the run began with, and `saved_to` the task's `state:`. It can be sent to a worker."""

    embedder: Embedder
    state: State | None
    saved_to: Path | None
    fingerprint: str

    @classmethod
    def open(
        cls,
        spec: EmbeddingSpec | None,
        *,
        folder: Path,
        state: Path | None,
        recorded: MutableMapping[str, Any],
        chat: ChatAddress | None = None,
    ) -> "EmbeddingRun":
        """The state is read at a run's first start only: by a resume, the file may hold this run's own result."""
        path = state and folder / state.expanduser()
        if "state" not in recorded:
            found = path and read_state(path)
            recorded["state"] = found and found.to_json()
        began = recorded["state"] and State.from_json(recorded["state"], origin=str(state or STATE_FILE))
        embedder = open_embedder(spec, state=began, folder=folder, chat=chat)
        # Rounding differs between machines, so a model keeps the identity under which the run first met it.
        known = recorded.get("embedding_model")
        if not known or not ModelIdentity.from_json(known).matches(embedder.identity):
            recorded["embedding_model"] = embedder.identity.to_json()
        return cls(embedder, began, path, content_id(recorded["embedding_model"], embedder.max_tokens))

    @property
    def capabilities(self) -> dict[str, int]:
        """The `ceilings` of a space."""
        return {CAPABILITY: self.embedder.ceiling}

    @property
    def facts(self) -> dict[str, str]:
        model, ceiling = self.embedder.identity, self.embedder.settings.ceiling
        return {
            "Embedding model": f"{model.name}, {model.dimension} dimensions",
            "Embedding ceiling": f"{ceiling.value} tokens ({ceiling.source}: {ceiling.reason})",
        }

    def component(self) -> EvolvableComponent:
        """It starts from the resolved value, so a run goes on from what the last one evolved."""
        return embedding_component(self.embedder.ceiling, default=self.embedder.max_tokens)

    def bind(self, components: Mapping[str, EvolvableComponent]) -> dict[str, EvolvableComponent]:
        """The components, with `embedding.max_tokens` filled in where it is left out, and capped where it is not."""
        refuse_dimension(components)
        if COMPONENT not in components:
            return dict(components)
        declared = components[COMPONENT]
        own = declared.parameters.get("max_tokens")
        parameter = self.component().parameters["max_tokens"] if own is None else _capped(own)
        return {**components, COMPONENT: replace(declared, parameters={**declared.parameters, "max_tokens": parameter})}

    def embedder_for(self, config: Mapping[str, Any]) -> Embedder:
        """A view for one trial of this nested configuration, with nothing spent yet."""
        return self.embedder.with_max_tokens(config.get(COMPONENT, {}).get("max_tokens", self.embedder.max_tokens))

    def finish(self, best: Mapping[str, Any]) -> dict[str, str]:
        """Save the winner where the task asked, and give the file for `best/`."""
        settings = self.embedder.settings.max_tokens
        inherited = settings.value if settings.source == "evolved" else None
        evolved = self.embedder_for(best).max_tokens if "max_tokens" in best.get(COMPONENT, {}) else inherited
        state = State(evolved, best, self.embedder.identity)
        if self.saved_to:
            save_state(self.saved_to, state)
        return {STATE_FILE: state.to_text()}


def _capped(parameter: ParameterDef) -> ParameterDef:
    values = parameter.choices if parameter.type == "choice" else [parameter.min] if parameter.type == "int" else [None]
    if not all(isinstance(value, int | float) and value % 1 == 0 and value >= MIN_TOKENS for value in values):
        raise InputError(
            f"embedding.max_tokens must be an int or a choice, of whole numbers of {MIN_TOKENS} or more. "
            "Correct it, or write `embedding: {}` for the usual steps.",
            key=("components", COMPONENT, "parameters", "max_tokens"),
        )
    return replace(parameter, capped_by=CAPABILITY)

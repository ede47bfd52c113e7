"""A memory's configuration, from wherever a run or a user left it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json
from coevolve.core.parameter import is_number, shown
from coevolve.core.space import Space, Values, flat, nested
from coevolve.embeddings.evolution import CAPABILITY, COMPONENT
from coevolve.embeddings.state import State
from coevolve.memory.components import FIRST_MODEL, RETRIEVAL, memory_components

MODEL = "encode.llm_model"
# Parameters that release 0.1 did not have, with the values under which they change nothing.
SINCE_0_1 = {"retrieval.role_weight": 0.0, "retrieval.sentence_focus": 0.0, "retrieval.dialogue_hops": True}


def read_config(given: Any) -> dict[str, Json]:
    """Flat values from a mapping, a result's configuration, or the path of a run's folder or of a JSON file."""
    if isinstance(given, str | Path):
        return flat(_from_file(Path(given).expanduser()))
    config = getattr(given, "config", given)
    if not isinstance(config, Mapping):
        raise InputError(f"config is {type(given).__name__}. Give a mapping, a result's best_config, or a path.")
    return flat(config)


def from_state(state: State | None) -> dict[str, Json] | None:
    """The values that a run of a memory task left. A state from any other task holds none for the memory.

    The evolved `max_tokens` is left to the embedder, which knows whether it still applies.
    """
    if state is None or not state.best_config.keys() >= memory_components().keys():
        return None
    return flat({name: values for name, values in state.best_config.items() if name != COMPONENT})


def as_released(values: Values) -> dict[str, Json]:
    """A configuration that release 0.1 saved gains the later parameters, at values that leave its ranking as tuned."""
    lacking = {f"retrieval.{name}" for name in RETRIEVAL.parameters} - values.keys()
    return {**values, **SINCE_0_1} if lacking == SINCE_0_1.keys() else dict(values)


def complete(values: Values, models: Sequence[str], *, key: str = "config") -> dict[str, dict[str, Json]]:
    """The nested configuration, with defaults for what is left out. `models` are the chat models' names."""
    space = Space(memory_components(models))
    given = as_released(values)
    length = given.pop(CAPABILITY, None)
    if length is not None and not (is_number(length) and length == int(length)):
        raise InputError(f"{key}: {CAPABILITY} is {shown(length)}. Give a whole number.", key=(key, COMPONENT))
    if MODEL in given and (not models or given[MODEL] == models[0]):
        given[MODEL] = FIRST_MODEL
    for name, value in given.items():
        place = (key, *name.split(".", 1))
        if name not in space.parameters:
            hint = did_you_mean(name, [*space.parameters, CAPABILITY])
            raise InputError(f"{key} names {name}, which is no parameter of the memory. {hint}", key=place)
        parameter = space.parameters[name]
        # A prompt's limit on length is there to hold the search back, and not the user.
        if fault := replace(parameter, max_chars=None).fault(value):
            raise InputError(f"{key}: {name} is {shown(value)}, {fault}. Change it, or leave it out.", key=place)
        given[name] = value if parameter.type == "prompt" else parameter.nearest(value)
    whole = space.defaults | given
    if broken := next((constraint for constraint in space.constraints if not constraint.holds(whole)), None):
        stated = ", ".join(f"{name} = {whole[name]}" for name in broken.terms)
        raise InputError(f'{key} breaks the rule "{broken.text}" ({stated}). Change one of these.', key=(key,))
    return nested(whole if length is None else whole | {CAPABILITY: int(length)})


def _from_file(path: Path) -> Mapping[str, Json]:
    if path.is_dir():
        path = next((file for file in (path / "config.json",) if file.exists()), path / "best" / "config.json")
    fix = "Give a run's folder, its best/config.json, an evolution_state.json or a candidates file."
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. {fix}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {fix}") from None
    match document:
        case {"best_config": dict(config)} | {"candidates": [{"config": dict(config)}, *_]} | dict(config):
            return config
    raise InputError(f"{path} holds no configuration. {fix}")

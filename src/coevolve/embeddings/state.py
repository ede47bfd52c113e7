"""`evolution_state.json`: what a finished run leaves for the next start."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from coevolve.core.atomic import replacing
from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import Json
from coevolve.embeddings.identity import ModelIdentity
from coevolve.models.embedding_spec import MIN_TOKENS

STATE_FILE = "evolution_state.json"
FORMAT_VERSION = 1
MAX_TOKENS_KEY = "evolution_embedding_max_tokens"
DIMENSION_KEY = "evolution_embedding_dimension"
DIMENSION_NAMES = frozenset({"dimension", "dimensions", "dim", "embedding_dimension", "embedding_dim"})

log = logging.getLogger("coevolve")


@dataclass(frozen=True, slots=True)
class State:
    """`max_tokens` is None when the run did not evolve it. `best_config` is nested, as a pipeline receives it."""

    max_tokens: int | None = None
    best_config: Mapping[str, Json] = field(default_factory=dict)
    model: ModelIdentity | None = None
    origin: str = field(default=STATE_FILE, compare=False)

    def to_json(self) -> Json:
        return {
            "format_version": FORMAT_VERSION,
            MAX_TOKENS_KEY: self.max_tokens,
            "best_config": dict(self.best_config),
            "model": self.model and self.model.to_json(),
        }

    def to_text(self) -> str:
        return json.dumps(self.to_json(), indent=2) + "\n"

    @classmethod
    def from_json(cls, data: Json, *, origin: str = STATE_FILE) -> "State":
        """Raises InputError for a newer format, and a plain ValueError that says what is wrong for a damaged state."""
        if not isinstance(data, dict) or not data.keys() & {"format_version", MAX_TOKENS_KEY, DIMENSION_KEY}:
            raise ValueError(f"it has no {MAX_TOKENS_KEY}")
        version, max_tokens = data.get("format_version", FORMAT_VERSION), data.get(MAX_TOKENS_KEY)
        if type(version) is not int:
            raise ValueError(f"format_version is {version!r}")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{origin} has format version {version}, but this coevolve reads up to {FORMAT_VERSION}. "
                "Upgrade coevolve, or name another state file."
            )
        if max_tokens is not None and (type(max_tokens) is not int or max_tokens < MIN_TOKENS):
            raise ValueError(f"{MAX_TOKENS_KEY} is {max_tokens!r}, not a whole number of {MIN_TOKENS} or more")
        try:
            model = None if data.get("model") is None else ModelIdentity.from_json(data["model"])
        except (KeyError, TypeError, ValueError, OverflowError):
            raise ValueError("model is not a name, a dimension and a signature") from None
        return cls(max_tokens, _without_dimension(data, origin), model, origin)


def _without_dimension(data: dict[str, Json], origin: str) -> dict[str, Json]:
    config = data.get("best_config", {})
    if not isinstance(config, dict) or not isinstance(config.get("embedding", {}), dict):
        raise ValueError("best_config is not a mapping of components")
    named = DIMENSION_NAMES & config.get("embedding", {}).keys()
    if named or data.get(DIMENSION_KEY) is not None:
        log.warning(f"{origin}: the evolved dimension is ignored. The dimension is the model's, and never evolves.")
    if not named:
        return config
    return config | {"embedding": {name: value for name, value in config["embedding"].items() if name not in named}}


def read_state(path: Path | str | None = None) -> State | None:
    """The state at `path`, or in the working folder. None if there is no file, or a damaged one, of which a copy is
    then kept beside it."""
    file = Path(STATE_FILE if path is None else path)
    try:
        content = file.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"The state {file} cannot be read: {error.strerror}. Name a readable file.") from None
    try:
        return State.from_json(json.loads(content), origin=str(file))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        log.warning(f"{file} is damaged ({error}), so it is not used. A copy is kept as {_keep_aside(file, content)}.")
        return None


def _keep_aside(file: Path, content: bytes) -> Path:
    """The name follows the content, so one damaged file never replaces the copy of another."""
    aside = file.with_name(f"{file.name}.damaged-{blake2b(content, digest_size=4).hexdigest()}")
    try:
        if not aside.exists():
            with replacing(aside) as draft:
                draft.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{file} is damaged, and no copy can be kept beside it: {error.strerror}. Repair it, or move it away."
        ) from None
    return aside


def save_state(path: Path, state: State) -> None:
    """Replace the file in one step. A damaged file is first kept aside, and one of a newer format is refused."""
    if read_state(path) == state:
        return
    try:
        with replacing(path) as draft:
            draft.write_bytes(state.to_text().encode())
    except OSError as error:
        raise Outage(f"The state cannot be saved to {path}: {error.strerror}. Mend that, and run again.") from None

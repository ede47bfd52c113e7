"""Candidates, where they came from, and the attempts that made them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from coevolve.core.identity import Json, content_id
from coevolve.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Origin:
    """How a candidate was made. `prompt` is the id of the prompt that wrote it, and `model` the model's name."""

    operator: str
    parents: tuple[str, ...] = ()
    prompt: str | None = None
    model: str | None = None
    island: int = 0


SEED = Origin("seed")


@dataclass(frozen=True, slots=True)
class Candidate:
    """Frozen values, with no score. Two candidates are equal when their ids are.

    `values` maps dotted parameter names to JSON. A prompt, a program or an evaluator has the one parameter "text".
    """

    id: str
    track: str = field(compare=False)
    values: Mapping[str, Json] = field(compare=False)
    generation: int = field(compare=False, default=0)
    origin: Origin = field(compare=False, default=SEED)
    normalised: str | None = field(compare=False, default=None, repr=False)

    @classmethod
    def of_values(
        cls, track: str, values: Mapping[str, Json], *, generation: int = 0, origin: Origin = SEED
    ) -> "Candidate":
        return cls(content_id(track, dict(values)), track, dict(values), generation, origin)

    @classmethod
    def of_text(
        cls, track: str, text: str, normalised: str, *, generation: int = 0, origin: Origin = SEED
    ) -> "Candidate":
        """Texts with one normalised form (see `core.identity`) are one candidate."""
        return cls(content_id(track, normalised), track, {"text": text}, generation, origin, normalised)

    @property
    def text(self) -> str:
        return str(self.values["text"])


@dataclass(frozen=True, slots=True)
class Attempt:
    """What one slot of a generation came to.

    An operator reports `made` or `failed`; the engine turns a candidate that was already tried into a duplicate.
    `cause` is a short fixed word to count failures by, such as "cut_off"; `detail` is for a reader. Where a model
    wrote, `usage` covers its calls, and `unusable` holds the cause of each reply that went unused.
    """

    status: Literal["new", "duplicate", "failed"]
    origin: Origin
    candidate: Candidate | None = None
    cause: str = ""
    detail: str = ""
    usage: Usage = field(default_factory=Usage)
    unusable: tuple[str, ...] = ()

    @classmethod
    def made(cls, candidate: Candidate) -> "Attempt":
        return cls("new", candidate.origin, candidate)

    @classmethod
    def failed(cls, origin: Origin, cause: str, detail: str = "") -> "Attempt":
        return cls("failed", origin, None, cause, detail)

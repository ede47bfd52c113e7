"""Who proposes, and how far a model may go: a task's `tracks` and `authoring` keys."""

from dataclasses import dataclass, fields
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from coevolve.authoring.allowance import Allowance


class TrackSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    operators: list[Literal["model", "builtin"]] | None = Field(
        None, description="By default the built-in ones, and the model where one is set. An empty list freezes it."
    )
    population: int | None = Field(None, ge=1, description="Proposals a generation, shared among the operators.")


@dataclass(frozen=True, slots=True)
class Slots:
    """How many proposals each operator of a track makes in a generation, and how many members survive."""

    population: int
    model: int = 0
    builtin: int = 0

    @property
    def frozen(self) -> bool:
        return not (self.model or self.builtin)


class AuthoringLimits(BaseModel):
    """What is left out of a track's own falls back to the task's, and then to the defaults of Allowance."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    repairs: int | None = Field(None, ge=0, description="How often an unusable reply goes back with its error.")
    turns: int | None = Field(None, ge=0, description="How often the model may delegate or consult Lean.")
    depth: int | None = Field(None, ge=0, description="Levels of delegation.")
    width: int | None = Field(None, ge=0, description="Subtasks at once.")
    lean: bool | None = Field(None, description="Whether the model may have snippets checked by Lean 4.")


class PromptOptions(AuthoringLimits):
    min_tries: int = Field(3, ge=1, description="Programs that a new prompt writes before it is ranked.")
    max_chars: int = Field(3000, ge=1, description="The longest prompt, unless the seed is longer.")


class WriterOptions(AuthoringLimits):
    prompt: PromptOptions = PromptOptions()
    program: AuthoringLimits = AuthoringLimits()
    evaluator: AuthoringLimits = AuthoringLimits()

    def allowance(self, track: str) -> Allowance:
        limits = {limit.name for limit in fields(Allowance)}
        own: AuthoringLimits = getattr(self, track)
        shared = self.model_dump(include=limits, exclude_none=True)
        return Allowance(**shared | own.model_dump(include=limits, exclude_none=True))

    def consults_lean(self, track: str) -> bool:
        """The task's `lean` covers the tracks that write code."""
        own: AuthoringLimits = getattr(self, track)
        return bool(self.lean) and track != "prompt" if own.lean is None else own.lean

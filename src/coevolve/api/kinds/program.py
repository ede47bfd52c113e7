"""The program task: a function, something trusted to check it by, and the tests that evolve against it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from coevolve.api.task import TUNING_ONLY, Task, Workshop
from coevolve.arena.writers.options import WriterOptions
from coevolve.core.job import Job

Operator = Literal["model", "builtin"]

# Built-in edits cost no money, so a run without a model searches wider and waits longer.
WITHOUT_A_MODEL = {"population_size": 16, "max_generations": 100, "patience": 20}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TrackSpec(Section):
    operators: list[Operator] | None = Field(
        None, description="By default the built-in ones, and the model where one is set. An empty list freezes it."
    )
    population: int | None = Field(None, ge=1, description="Proposals a generation, shared among the operators.")


class TracksSpec(Section):
    prompt: TrackSpec = TrackSpec()
    program: TrackSpec = TrackSpec()
    evaluator: TrackSpec = TrackSpec()


class LimitsSpec(Section):
    """For one call of the function."""

    seconds: float = Field(2.0, gt=0, le=86_400, description="CPU time.")
    memory_mb: int = Field(512, ge=16, description="Memory.")
    steps: int | None = Field(None, ge=1, description="Lines run. Unlike time it is exact, but it slows the code.")


class ProgramTask(Task):
    """Evolve a function together with its tests. A source is a file's name, or the text itself on several lines."""

    description: str = Field("", description="What the function must do. Models are told this.")
    function: str = Field(pattern=r"^[^\W\d]\w*$", description="The name of the function that evolves.")
    program: str | Path | None = Field(None, description="The seed. A model can start from the description alone.")
    anchor: str | Path | None = Field(None, description="Trusted code: valid, reference or score, and same.")
    evaluator: str | Path | None = Field(None, description="The seed evaluator: cases(rng), and optionally check.")
    prompt: str | Path | None = Field(None, description="The seed prompt for the program model.")
    goal: Literal["correct", "fast", "score"] = Field("correct", description="What makes a program better.")
    examples: str | Path | list[dict[str, Any]] | None = Field(
        None, description="JSON Lines of args with the expected output: the only truth where there is no anchor."
    )
    files: list[str] = Field([], description="Patterns of the modules and data that a program may import and read.")
    show_evaluator: bool = Field(False, description="Whether the program model may read the best evaluator's source.")
    opponents: list[str] = Field([], description="Patterns of more programs for the evaluators to expose.")
    tracks: TracksSpec = Field(TracksSpec(), description="The operators and the population of each track.")
    limits: LimitsSpec = Field(LimitsSpec(), description="What one call of the function may use.")
    max_cases: int | None = Field(
        None, ge=1, le=500, description="Cases of one evolved evaluator: 16, or 32 where a model writes them."
    )
    fresh_cases: bool | None = Field(
        None, description="Whether to draw the seed evaluator's cases again in each generation. Goal fast does."
    )
    descriptors: dict[str, list[float]] = Field(
        {},
        max_length=2,
        description="Axes of the programs' grid, with their bin edges. The anchor's describe gives them.",
    )
    authoring: WriterOptions = Field(WriterOptions(), description="Self-correction, delegation and Lean.")
    allow_weak_isolation: bool = Field(False, description="Run model-written code where it cannot be fully confined.")

    def _search_defaults(self) -> Mapping[str, Any]:
        roles = (self.models.default, self.models.program, self.models.evaluator)
        return {} if any(roles) else WITHOUT_A_MODEL

    def _ignored_keys(self) -> Sequence[str]:
        return TUNING_ONLY

    async def _build(self, workshop: Workshop) -> Job:
        from coevolve.api.kinds.program_job import build

        return await build(self, workshop)

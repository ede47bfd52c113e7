"""The external task: a program of any language, and an OpenEvolve or ShinkaEvolve evaluator that runs it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue

from coevolve.api.kinds.program import WITHOUT_A_MODEL, Section, TrackSpec
from coevolve.api.task import TUNING_ONLY, Task, Workshop
from coevolve.arena.writers.options import WriterOptions
from coevolve.core.job import Job

MOST_SECONDS, LEAST_MEMORY_MB = 86_400, 16


class ExternalTracks(Section):
    prompt: TrackSpec = TrackSpec()
    program: TrackSpec = TrackSpec()


class ExternalLimits(Section):
    """For one run of the evaluator, with all that it starts."""

    seconds: float = Field(300, gt=0, le=MOST_SECONDS, description="CPU time.")
    memory_mb: int = Field(2048, ge=LEAST_MEMORY_MB, description="Memory.")
    disk_mb: int = Field(512, ge=1, description="What it may write into its scratch folder.")


class ExternalTask(Task):
    """Evolve a program that its evaluator loads or compiles. `coevolve import` writes such a task."""

    description: str = Field("", description="What the program must do. Models are told this.")
    protocol: Literal["openevolve", "shinka"] = Field(description="How the evaluator is called.")
    program: str | list[str] = Field(description="The seed's file, or its files. The evaluator is given the first.")
    evaluator: str = Field(description="The evaluator's Python file.")
    language: str | None = Field(None, pattern=r"^[\w+#-]+$", description="Left out, it follows the file's name.")
    prompt: str | Path | None = Field(None, description="The seed prompt for the program model.")
    files: list[str] = Field([], description="Patterns of the other files that the two may read.")
    tools: list[str] = Field([], description="Folders of compilers or data outside the system's, put on PATH.")
    cascade: list[float] = Field([0.5, 0.75], description="The scores that open stages 2 and 3. Empty calls evaluate.")
    arguments: dict[str, JsonValue] = Field({}, description="More arguments for evaluate, or flags for evaluate.py.")
    tracks: ExternalTracks = Field(ExternalTracks(), description="The operators and the population of each track.")
    limits: ExternalLimits = Field(ExternalLimits(), description="What one evaluation may use.")
    reruns: int = Field(6, ge=0, description="Runs of the champion and of the seed for the verdict, which needs 6.")
    authoring: WriterOptions = Field(WriterOptions(), description="Self-correction, delegation and Lean.")
    allow_weak_isolation: bool = Field(False, description="Run model-written code where it cannot be fully confined.")

    def _search_defaults(self) -> Mapping[str, Any]:
        return {} if self.models.default or self.models.program else {"patience": WITHOUT_A_MODEL["patience"]}

    def _ignored_keys(self) -> Sequence[str]:
        cascade = ["cascade"] if self.protocol == "shinka" else []
        return [*TUNING_ONLY, "models.evaluator", "authoring.evaluator", *cascade]

    async def _build(self, workshop: Workshop) -> Job:
        from coevolve.api.kinds.external_job import build

        return build(self, workshop)

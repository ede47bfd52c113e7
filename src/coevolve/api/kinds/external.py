"""The external task: a program of any language, and an OpenEvolve or ShinkaEvolve evaluator that runs it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue

from coevolve.api.files.program_sources import declared_files, neighbours, read_source
from coevolve.api.kinds.program import WITHOUT_A_MODEL, Section, setup_of
from coevolve.api.task import TUNING_ONLY, Resources, Task
from coevolve.core.errors import InputError
from coevolve.core.execution import Limits
from coevolve.engine.job import Job
from coevolve.programs.options import TrackSpec, WriterOptions
from coevolve.programs.statement import Layout

# Where a fence's word is not the file's suffix.
LANGUAGES = {"py": "python", "h": "c", "cc": "cpp", "cu": "cuda", "jl": "julia", "js": "javascript", "rs": "rust"}
PROCESSES, OUTPUT_KB = 256, 16_384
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

    async def _build(self, resources: Resources) -> Job:
        from coevolve.programs.external.harness import ExternalHarness
        from coevolve.programs.external.job import ExternalJob

        folder = resources.folder
        sources, script = self._sources(folder), _inside(self.evaluator, "evaluator")
        code, names = read_source(folder, script, "evaluator").text, tuple(sources)
        suffix = Path(names[0]).suffix.removeprefix(".").lower()
        layout = Layout(self.language or LANGUAGES.get(suffix, suffix or "text"), names if len(names) > 1 else ())
        modules = {name: content for name, content in neighbours(code, folder).items() if name.endswith(".py")}
        texts = {name: text.encode() for name, text in (sources | {script: code}).items()}
        evaluator = ExternalHarness(
            sandbox=resources.sandbox,
            protocol=self.protocol,
            script=script,
            names=names,
            layout=layout,
            files=modules | declared_files(folder, self.files, ()) | texts,
            limits=Limits(**self.limits.model_dump(), processes=PROCESSES, output_kb=OUTPUT_KB),
            tools=[os.path.expanduser(path) for path in self.tools],
            cascade=self.cascade,
            arguments=self.arguments,
        )
        seeds = layout.seeds(sources, resources.seeds)
        return ExternalJob(setup_of(self, resources), evaluator, self.description, seeds, self.reruns)

    def _sources(self, folder: Path) -> dict[str, str]:
        given = [self.program] if isinstance(self.program, str) else self.program
        names = [_inside(name, "program") for name in given]
        if not names or len(set(names)) < len(names):
            raise InputError("program lists no file, or one of them twice. Name each file once.", key=["program"])
        return {name: read_source(folder, name, "program", python=name.endswith(".py")).text for name in names}


def _inside(name: str, key: str) -> str:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or "\n" in name:
        raise InputError(f"{key} has {name!r}, which is not a file inside the task's folder. Copy it there.", key=[key])
    return path.as_posix()

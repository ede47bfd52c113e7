"""The repository task: a function of a git repository, to be made faster or to get stronger tests."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from coevolve.api.files.program_sources import read_source
from coevolve.api.kinds.program import TracksSpec, setup_of
from coevolve.api.task import TUNING_ONLY, Resources, Task
from coevolve.core.errors import InputError
from coevolve.core.identity import Json
from coevolve.engine.job import Job
from coevolve.programs.options import WriterOptions
from coevolve.programs.repository.task.threads import in_thread
from coevolve.programs.statement import PYTHON

if TYPE_CHECKING:
    from coevolve.programs.repository.task.subject import Subject

SURVEY_FILE = "recorded.json"


class RepositoryTask(Task):
    """The original code is the anchor, and the calls that the project's tests make are the first cases."""

    repository: Path = Field(Path(), description="A folder of the git repository. Nothing is written into it.")
    target: str = Field(description="FILE:NAME: a file of the repository, and a function or Class.method in it.")
    goal: Literal["fast", "tests"] = Field("fast", description="A faster function as a patch, or stronger tests.")
    python: Path | None = Field(None, description="The project's interpreter. By default the active environment's.")
    tests: list[str] = Field([], description="Files or folders of tests, within the repository. By default all.")
    workload: str | Path | None = Field(None, description="A script that uses the package. Goal fast is timed on it.")
    evaluator: str | Path | None = Field(None, description="More cases: its cases(rng) yields scripts, as text.")
    description: str = Field("", description="What else models should know.")
    mutants: int = Field(200, ge=1, le=2000, description="For goal tests, the most mutants to make.")
    prompt: str | Path | None = Field(None, description="The seed prompt for the program model.")
    tracks: TracksSpec = Field(TracksSpec(), description="The operators and the population of each track.")
    authoring: WriterOptions = Field(WriterOptions(), description="Self-correction and delegation.")
    allow_weak_isolation: bool = Field(False, description="Run model-written code where it cannot be fully confined.")

    def _search_defaults(self) -> Mapping[str, Any]:
        """A candidate takes seconds, and most of the gain comes with the first few."""
        if self.goal == "tests":
            return {"max_generations": 4, "patience": 2}
        return {"max_generations": 8, "patience": 2}

    def _ignored_keys(self) -> Sequence[str]:
        others = ("prompt", "models.program", "models.prompt", "tracks.program", "tracks.prompt", "search.repeats")
        return (*TUNING_ONLY, *(others if self.goal == "tests" else ("mutants",)))

    async def _build(self, resources: Resources) -> Job:
        from coevolve.programs.repository.task.anchor import Anchor
        from coevolve.programs.repository.task.fast.job import SpeedJob
        from coevolve.programs.repository.task.hardening.job import HardeningJob
        from coevolve.programs.repository.task.opening import Opening

        if resources.remote:
            raise InputError(
                "A repository task runs on this machine, where its interpreter is. Remove dask.", key=["dask"]
            )
        folder, setup = resources.folder, setup_of(self, resources)
        evaluator = read_source(folder, self.evaluator, "evaluator").text if self.evaluator else None
        known = [resources.recorded.get("survey"), _saved_survey(folder)]
        subject = await in_thread(self._subject, folder, known)
        resources.recorded["survey"] = subject.saved()
        anchor = await in_thread(Anchor, subject)
        resources.cleanup.callback(anchor.close)
        opening = await Opening.of(setup, anchor, self.goal, self.description, evaluator)
        if self.goal == "tests":
            return HardeningJob(opening, self.mutants)
        return SpeedJob(opening, PYTHON.seeds({subject.target.path: subject.target.excerpt}, resources.seeds))

    def _subject(self, folder: Path, known: Sequence[Json] = ()) -> "Subject":
        """A run's folder may lie in the working tree, but is no part of the project."""
        from coevolve.programs.repository.project import Project
        from coevolve.programs.repository.task.subject import Subject

        workload = read_source(folder, self.workload, "workload").text if self.workload else ""
        python = folder / self.python if self.python and (folder / self.python).exists() else self.python
        project = Project.open(folder / self.repository, python, self.tests)
        runs = tuple(path.removesuffix("run.db") for path in project.files if path.endswith("/run.db"))
        runs = tuple(run for run in runs if f"{run}.lock" in project.files or f"{run}report.html" in project.files)
        files = {path: content for path, content in project.files.items() if not path.startswith(runs)}
        return Subject.open(replace(project, files=files), self.target, workload, known)


def _saved_survey(folder: Path) -> Json:
    """`init` leaves it, which saves running the project again. One that cannot be read is as good as none."""
    with suppress(OSError, ValueError):
        return json.loads((folder / SURVEY_FILE).read_bytes())
    return None

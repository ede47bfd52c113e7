"""A repository task, written from the name of a function."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from coevolve.api.files.program_sources import read_source
from coevolve.api.kinds.repository import SURVEY_FILE, RepositoryTask
from coevolve.api.task_file import FILE_NAME
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.task.hot_spots import HotSpot, hot_spots
from coevolve.programs.repository.task.opening import require_cases

_COMMENTS = {
    "fast": "# Makes one function faster, and writes best/change.patch. The repository itself is never written to.\n",
    "tests": "# Evolves tests for one function, and writes best/test_evolved.py. The repository is never written to.\n",
}
_MODELS = {
    "fast": "With no model, built-in edits try a few idioms. A model can find another algorithm.",
    "tests": "With no model, a search finds the inputs. A model can also reason its way to them.",
}


@dataclass(frozen=True)
class RepositoryRequest:
    """The options of `coevolve init repository`. Paths start at the working folder."""

    repo: Path | None = None
    python: Path | None = None
    tests: Sequence[str] = ()
    workload: Path | None = None

    def hot_spots(self) -> list[HotSpot]:
        return hot_spots(Project.open(self.repo, self.python, self.tests), self._workload_text())

    def files(self, folder: Path, target: str, goal: Literal["fast", "tests"]) -> tuple[dict[str, str], list[str]]:
        """The task's files for `folder`, and what the user should know. Raises InputError."""
        project = Project.open(self.repo, self.python, self.tests)
        self._workload_text()
        task = RepositoryTask(
            repository=project.root,
            target=target,
            python=project.python.path,
            tests=list(project.tests),
            workload=self.workload.absolute() if self.workload else None,
        )
        subject = task._subject(Path.cwd())
        require_cases(subject)
        keys = {
            "kind": "repository",
            "repository": _from(folder, project.root),
            "target": f"{subject.target.path}:{subject.target.name}",
            "goal": goal,
            "python": project.python.path,
            "tests": list(project.tests),
            "workload": _from(folder, self.workload) if self.workload else None,
        }
        lines = "".join(f"{key}: {_scalar(value)}\n" for key, value in keys.items() if value)
        models = f'\n# {_MODELS[goal]}\n# models:\n#   default: {{name: "anthropic:MODEL"}}\n# budget: {{dollars: 2}}\n'
        survey = subject.survey
        notes = [f"Calls that reach {subject.target.name}: {len(survey.scripts)}. Tests that do: {len(survey.tests)}."]
        notes += [*survey.notes, *(f"Set aside: {test} {why}" for test, why in survey.set_aside.items())]
        return {FILE_NAME: _COMMENTS[goal] + lines + models, SURVEY_FILE: json.dumps(subject.saved())}, notes

    def _workload_text(self) -> str:
        return read_source(Path.cwd(), self.workload, "workload").text if self.workload else ""


def _from(folder: Path, path: Path) -> str:
    return os.path.relpath(path.resolve(), folder.resolve())


def _scalar(value: object) -> str:
    """JSON is YAML. A plain word needs no quotes."""
    return (
        value
        if value in ("repository", "fast", "tests") and isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )

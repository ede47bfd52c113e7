"""The clones, their interpreter, and a task for one of their functions."""

import subprocess
import sys
from pathlib import Path

from benchmarks.commits.arms import REQUIREMENTS
from benchmarks.harness import CACHE, peer_python
from coevolve.api.from_repository import RepositoryRequest
from coevolve.api.starting import write_files
from coevolve.programs.repository.project import Project


def python() -> Path:
    return peer_python("commits", *REQUIREMENTS)


def clone(repos: Path, library: str) -> Path:
    """A work tree of the given clone, which may be bare."""
    name = library.replace("/", "+")
    if not (given := repos / name / "repo").is_dir():
        sys.exit(f"{given} is missing. Clone {library} there.")
    if not (folder := CACHE / "clones" / name).is_dir():
        subprocess.run(["git", "clone", "--quiet", given, folder], check=True)
    return folder


def project(repos: Path, library: str) -> Project:
    return Project.open(clone(repos, library), python())


def init(repos: Path, library: str, target: str, folder: Path, goal: str, workload: str = "") -> Path:
    """As `coevolve init repository` does, unless the folder has a task already. Raises InputError."""
    if not (folder / "coevolve.yaml").exists():
        script = folder / "workload.py" if workload else None
        if script:
            folder.mkdir(parents=True, exist_ok=True)
            script.write_text(workload)
        request = RepositoryRequest(clone(repos, library), python(), workload=script)
        write_files(folder, request.files(folder, target, "tests" if goal == "tests" else "fast")[0])
    return folder

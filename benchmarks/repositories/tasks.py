"""The share of public functions and methods, among those that a library's tests call, whose task passes `check`.

The functions are a seeded sample. Which are called is seen by a profiler of this file's own, during the whole suite.
"""

import asyncio
import json
import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import publish
from benchmarks.repositories import libraries
from coevolve import InputError
from coevolve.api import checking
from coevolve.api.engine import prepare
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.suite import pytest_arguments
from coevolve.programs.repository.task.pieces import first_line, pieces
from coevolve.sandbox.pool import run_here

LIBRARIES = [
    *("r1chardj0n3s/parse", "python-validators/validators", "pytoolz/toolz"),
    *("tkem/cachetools", "cpburnz/python-pathspec"),
]
PROFILED = """import cProfile, json, os, pstats, sys, pytest
profile = cProfile.Profile()
profile.runcall(pytest.main, sys.argv[1:])
json.dump([(os.path.relpath(path), *rest) for path, *rest in pstats.Stats(profile).stats], open("called.json", "w"))
"""


def main(repos: Path, out: Path, sample: int, only: Sequence[int]) -> None:
    rows = []
    for library in [LIBRARIES[at] for at in only] or LIBRARIES:
        targets = called(libraries.project(repos, library))
        chosen = random.Random(0).sample(targets, len(targets))[:sample]
        refusals = {each: refusal(repos, library, each, out / library / str(targets.index(each))) for each in chosen}
        print(*(f"{target}: {why}\n" for target, why in refusals.items() if why), sep="", end="")
        rows.append([library, len(targets), len(chosen), list(refusals.values()).count("")])
    tried, passed = (sum(row[at] for row in rows) for at in (2, 3))
    publish(["library", "called", "tried", "pass check"], rows, {"tried": tried, "passed": passed / tried})


def called(project: Project) -> list[str]:
    """Public means that no part of its name or of its module's begins with an underscore, special methods apart."""
    done = run_here(project.command(["-c", PROFILED, *pytest_arguments(project)], collect=["called.json"], seconds=600))
    ran = {tuple(each) for each in json.loads(done.files["called.json"])}
    found = []
    for path in project.layout.sources:
        for piece in (each for each in pieces(project.text(path)) if each.is_function):
            *owners, name = f"{project.layout.module(path)}.{piece.names[0]}".split(".")
            is_public = not any(each.startswith("_") for each in owners) and (name[0] != "_" or name.endswith("__"))
            if is_public and (path, first_line(piece.node), name) in ran:
                found.append(f"{path}:{piece.names[0]}")
    return list(dict.fromkeys(found))


def refusal(repos: Path, library: str, target: str, folder: Path) -> str:
    if not (kept := folder / "refusal.txt").exists():
        try:
            task, why = libraries.init(repos, library, target, folder, "fast"), ""
            asyncio.run(checking.check(prepare(task, {}), run_pipeline=False))
        except InputError as error:
            why = str(error)
        folder.mkdir(parents=True, exist_ok=True)
        kept.write_text(why)
    return kept.read_text()

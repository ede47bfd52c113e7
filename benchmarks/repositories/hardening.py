"""Goal tests with no model, scored on Cosmic Ray's mutants that the library's own suite lets live, beside Pynguin.

A mutant is killed if a plain run of pytest fails a generated test that the original passes. Equivalent mutants are not
taken out. Pynguin covers the same function, and keeps every assertion that it can make.
"""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import peer_python, publish
from benchmarks.repositories import libraries
from coevolve import EvolutionEngine
from coevolve.mutators.code.source import compiles
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.suite import run_tests
from coevolve.programs.repository.task.hardening.mutants import Mutant, surviving
from coevolve.programs.repository.task.patch import with_source
from coevolve.programs.repository.task.subject import find_target
from coevolve.programs.repository.task.target import Target
from coevolve.sandbox.pool import run_here

FUNCTIONS = [
    ("r1chardj0n3s/parse", "parse.py:extract_format"),
    ("r1chardj0n3s/parse", "parse.py:Parser.evaluate_result"),
    ("python-validators/validators", "src/validators/cron.py:cron"),
    ("python-validators/validators", "src/validators/email.py:email"),
    ("derek73/python-nameparser", "nameparser/parser.py:HumanName.cap_word"),
    ("derek73/python-nameparser", "nameparser/parser.py:HumanName.initials"),
    ("savoirfairelinux/num2words", "num2words/lang_EN.py:Num2Word_EN.to_year"),
    ("pytoolz/toolz", "toolz/itertoolz.py:partition_all"),
    ("python-poetry/tomlkit", "tomlkit/_utils.py:parse_rfc3339"),
    ("astanin/python-tabulate", "tabulate/__init__.py:_align_cell_veritically"),
]
MUTANTS = 100
# Our own searches take a median of about 150.
PYNGUIN_SECONDS = 180
TESTS = "test_generated.py"
COSMIC_RAY = Path(__file__).parent.parent / "truth" / "with_cosmic_ray.py"


def main(repos: Path, out: Path, only: Sequence[int]) -> None:
    rows = []
    for at in only or range(len(FUNCTIONS)):
        if not (kept := out / str(at) / "row.json").exists():
            row = measure(repos, *FUNCTIONS[at], kept.parent)
            kept.write_text(json.dumps(row))
        rows.append(json.loads(kept.read_text()))
    ran = [row for row in rows if row[5] is not None]
    figures = {
        "survivors": sum(row[2] for row in rows),
        "killed": sum(row[3] for row in rows) / max(1, sum(row[2] for row in rows)),
        "tests": sum(row[4] for row in rows),
        "pynguin_ran": len(ran),
        "killed_where_pynguin_ran": sum(row[3] for row in ran) / max(1, sum(row[2] for row in ran)),
        "pynguin_killed": sum(row[5] for row in ran) / max(1, sum(row[2] for row in ran)),
    }
    publish(["function", "mutants", "survive", "killed", "tests", "by Pynguin"], rows, figures)


def measure(repos: Path, library: str, place: str, folder: Path) -> list:
    project = libraries.project(repos, library)
    target = find_target(project, place)
    EvolutionEngine().run(libraries.init(repos, library, place, folder, "tests"), out=folder / "run")
    evolved = folder / "run" / "best" / "test_evolved.py"
    ours = evolved.read_text() if evolved.exists() else ""
    mutants = cosmic_ray(target)
    alive = surviving(project, target, mutants)
    dead = killed(project, target, alive, ours)
    if dead:  # The suite met the mutants in forks of one process, which a plain run of it must bear out.
        failing = run_tests(with_source(project, target, dead[0].source)).failed
        assert not failing or failing.keys() <= run_tests(project).failed.keys(), dead[0].describe(target)
    (folder / "missed.txt").write_text("".join(f"{each.describe(target)}\n" for each in alive if each not in dead))
    theirs = pynguin(project, target) if alive else ""
    by_pynguin = None if theirs is None else len(killed(project, target, alive, theirs))
    return [place, len(mutants), len(alive), len(dead), ours.count("\ndef test_"), by_pynguin]


def cosmic_ray(target: Target) -> list[Mutant]:
    """Of the bodies of the target and its private helpers."""
    found, peer = [], peer_python("cosmic-ray", "cosmic-ray==8.9.0")
    for piece in target.editable:
        command = [peer, COSMIC_RAY, str(MUTANTS // len(target.editable)), "0"]
        texts = json.loads(subprocess.run(command, input=piece.text, capture_output=True, text=True, check=True).stdout)
        same_size = (text for text in texts if text.count("\n") == piece.text.count("\n") and compiles(text))
        found += [Mutant.of(target, piece, text) for text in same_size]
    return found


def killed(project: Project, target: Target, mutants: Sequence[Mutant], tests: str) -> list[Mutant]:
    if not tests:
        return []
    project = project.with_files({TESTS: tests.encode()})
    failing = run_tests(project, [TESTS]).failed.keys()
    runs = [run_tests(with_source(project, target, each.source), [TESTS], seconds=20) for each in mutants]
    return [each for each, run in zip(mutants, runs, strict=True) if run.problem or not run.failed.keys() <= failing]


def pynguin(project: Project, target: Target) -> str | None:
    """Its tests, or None where it gives none that pass."""
    own = Project.open(project.root, peer_python("pynguin", "pynguin==0.48.0"))
    options = {
        "project-path": own.layout.roots[0] or ".",
        "module-name": own.layout.module(target.path),
        "output-path": "generated",
        "seed": 0,
        "maximum-search-time": PYNGUIN_SECONDS,
        "assertion-generation": "SIMPLE",
        "use-master-worker": False,
    }
    arguments = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    command = own.command(
        ["-m", "pynguin", *arguments, "--only-cover", *target.names], collect=["generated/*.py"], seconds=360
    )
    done = run_here(replace(command, environment={**command.environment, "PYNGUIN_DANGER_AWARE": "1"}))
    tests = next((text.decode() for text in done.files.values() if b"def test_" in text), "")
    # In a src layout it imports `src.package`, and then fails its own assertions on the names of types.
    tests = tests.replace(f"src.{options['module-name']}", str(options["module-name"]))
    return tests if tests and run_tests(project.with_files({TESTS: tests.encode()}), [TESTS]).passed else None

"""Goal fast with a model: each patch, its speed-up by `timeit`, and the rewrites that only new cases caught."""

import json
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.harness import publish
from benchmarks.repositories import libraries
from coevolve import EvolutionEngine, EvolutionResult
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.suite import run_tests
from coevolve.programs.repository.task.fast.harness import TESTS, TIMING, RepositoryHarness
from coevolve.programs.repository.task.patch import with_source
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.subject import find_target
from coevolve.sandbox.pool import run_here

CALLS, PROCESSES = 9, 3


class Function(NamedTuple):
    """`setup` draws inputs from `rng`, and `statement` uses them through the library's public API."""

    library: str
    target: str
    setup: str
    statement: str

    def prepared(self, seed: int) -> str:
        return f"import random\n\nrng = random.Random({seed})\n{self.setup}\n"


_WORDS = (
    "words = ['the', 'quick', 'brown', 'fox', 'caf\\u00e9', 'a \"quote\"', 'C:\\\\dir', 'line\\n', 'jumps', 'over']\n"
)
FUNCTIONS = [
    Function(
        "python-poetry/tomlkit",
        "tomlkit/_utils.py:escape_string",
        f"import tomlkit\n{_WORDS}texts = [' '.join(rng.choices(words, k=rng.randint(1, 40))) for _ in range(150)]",
        "for text in texts:\n    tomlkit.string(text)",
    ),
    Function(
        "python-poetry/tomlkit",
        "tomlkit/parser.py:Parser._parse_string",
        f"import json, tomlkit\n{_WORDS}lines = [f'key{{n}} = ' + json.dumps(' '.join(rng.choices(words, k=12))) "
        "for n in range(80)]\ntexts = ['\\n'.join(lines[at : at + 4]) for at in range(0, 80, 4)]",
        "for text in texts:\n    tomlkit.parse(text)",
    ),
    Function(
        "savoirfairelinux/num2words",
        "num2words/base.py:Num2Word_Base.splitnum",
        "from num2words import num2words\nnumbers = [rng.randrange(10 ** rng.randint(1, 9)) for _ in range(100)]",
        "for number in numbers:\n    num2words(number)",
    ),
    Function(
        "astanin/python-tabulate",
        "tabulate/__init__.py:_column_type",
        "from tabulate import tabulate\ntables = [[[f'item {n}', rng.randrange(1000), str(rng.randrange(99)), "
        "round(rng.random(), 3)] for n in range(25)] for _ in range(6)]",
        "for table in tables:\n    tabulate(table)",
    ),
    Function(
        "kjd/idna",
        "idna/core.py:check_label",
        "import idna\nnames = [''.join(rng.choices('abcdefghij\\u00fc\\u00e9\\u00f1', k=rng.randint(4, 20))) + "
        "'.example.org' for _ in range(100)]",
        "for name in names:\n    idna.encode(name)",
    ),
]


def main(repos: Path, out: Path, url: str, only: Sequence[int]) -> None:
    rows = [measure(repos, FUNCTIONS[at], out / str(at), url) for at in only or range(len(FUNCTIONS))]
    columns = ["function", "verdict", "patch", "claimed", "timed", "calls", "rewrites", "wrong", "only new cases"]
    figures = {
        "improved": sum(row[1] == "improved" for row in rows),
        "speedup": statistics.geometric_mean(row[4] for row in rows),
        **{name: sum(row[at] for row in rows) for at, name in enumerate(("rewrites", "wrong", "only_new_cases"), 6)},
    }
    publish(columns, rows, figures)


def measure(repos: Path, function: Function, folder: Path, url: str) -> list:
    workload = f"{function.prepared(0)}{function.statement}\n"
    libraries.init(repos, function.library, function.target, folder, "fast", workload)
    result, rewrites = evolve(folder, url)
    original = libraries.project(repos, function.library)
    target, change = find_target(original, function.target), folder / "run" / "best" / "change.patch"
    wrong = [program for program, cause in rewrites.items() if cause]
    failing = run_tests(original).failed.keys() if wrong else set()
    unseen = 0
    for program in (each for each in wrong if rewrites[each] == "evolved"):
        run = run_tests(with_source(original, target, spliced(target, program)))
        unseen += not run.problem and run.failed.keys() <= failing
    size, claimed, timed = "none", 1.0, 1.0
    if change.exists():
        marks = [line[0] for line in change.read_text().splitlines()[2:] if line]
        size, claimed = f"+{marks.count('+')} -{marks.count('-')}", result.evidence.before / result.evidence.after
        timed = speedup(original, applied(original, target.path, change), function)
    return [
        function.target,
        result.verdict,
        size,
        claimed,
        timed,
        result.usage.calls,
        len(rewrites),
        len(wrong),
        unseen,
    ]


def evolve(folder: Path, url: str) -> tuple[EvolutionResult, dict[str, str]]:
    """Run or resume. Also gives each rewrite that loaded, the drafts that went back to the model included, with what
    broke it: "recorded" for the project's own tests and calls, "evolved" for another case, or ""."""
    log, judge = folder / "rewrites.json", RepositoryHarness.trials
    rewrites: dict[str, str] = json.loads(log.read_text()) if log.exists() else {}

    def noting(harness, program, cases, repeat=0):
        trials, subject = judge(harness, program, cases, repeat), harness.anchor.subject
        if program != subject.target.excerpt and trials[0].status != NOT_LOADED:
            own = {TESTS.args, TIMING.args, *subject.survey.scripts}
            failed = [
                case.args in own for case, t in zip(cases, trials, strict=True) if t.status not in ("ok", "skipped")
            ]
            rewrites[program] = rewrites.get(program) or ("recorded" if any(failed) else "evolved" if failed else "")
            log.write_text(json.dumps(rewrites))
        return trials

    if not (folder / "models").exists():
        with (folder / "coevolve.yaml").open("a") as task:
            model = {"name": "openai:relay", "base_url": url, "timeout": 3600}
            task.write(f"models: {json.dumps({'default': model})}\nbudget: {{calls: {CALLS}}}\n")
        (folder / "models").touch()
    with patch.object(RepositoryHarness, "trials", noting):
        result = EvolutionEngine().run(folder, out=folder / "run")
    for example in result.counter_examples:
        program = result.candidate(example.program).config["text"]
        rewrites[program] = rewrites.get(program) or "evolved"
    return result, rewrites


def applied(project: Project, path: str, change: Path) -> Project:
    """By `git apply`, on a copy of the one file."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(project.root / path, copy)
        subprocess.run(["git", "apply", change.resolve()], cwd=scratch, check=True)
        return project.with_files({path: copy.read_bytes()})


def speedup(old: Project, new: Project, function: Function) -> float:
    """Of the whole statement, by `timeit`, on inputs of another seed: each side's best time, in its own processes."""
    timer = f"timeit.repeat({function.statement!r}, {function.prepared(1)!r}, time.thread_time, 15, 1)"
    best = [[], []]
    for _ in range(PROCESSES):
        for side, project in enumerate((old, new)):
            done = run_here(project.command(["-c", f"import time, timeit; print(min({timer}))"]))
            best[side].append(float(done.stdout))
    return min(best[0]) / min(best[1])

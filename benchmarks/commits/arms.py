"""The ways to look for a difference. Each gives a row's figures."""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.commits.trees import passing
from benchmarks.harness import peer_python
from coevolve.mutators.inputs.constants import Constants
from coevolve.mutators.inputs.value_pool import SizeBounds, ValuePool
from coevolve.mutators.inputs.variation import vary
from coevolve.programs.repository.changes import changes
from coevolve.programs.repository.comparison import difference, stable
from coevolve.programs.repository.diff import RECORDING_SHARE
from coevolve.programs.repository.expressions import NODES, walk
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.interpreter import Interpreter
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.recording import record
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.search import DifferentialSearch
from coevolve.programs.repository.worker import Worker
from coevolve.sandbox.pool import run_here

CROSSHAIR = "crosshair-tool"
# What the libraries and their tests import, pytest aside.
REQUIREMENTS = ("pytest", "pretend", "wcwidth", "docopt", "decorator", "six", "tomli_w", "pyyaml", "jsonpointer")


def coevolve(base: Project, head: Project, row: dict, seconds: float, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as printed:
        options = [
            "--repo",
            head.root,
            "--python",
            head.python.path,
            "--seconds",
            seconds,
            "--seed",
            seed,
            "--out",
            out,
        ]
        command = [sys.executable, "-m", "coevolve", "diff", *map(str, options), "--json"]
        process = subprocess.Popen(command, stdout=printed, stderr=printed)
        memory = _peak_memory(process)
        if process.returncode not in (0, 1):
            printed.seek(0)
            return {"found": False, "error": printed.read().decode()[-500:]}
        summary = json.loads(Path(out, "diff.json").read_text())
        tests = Path(summary["tests"]).read_text() if summary["findings"] else ""
    telling = passing(base, tests) - passing(head, tests) if tests else set()
    shown = ("functions", "script", "before", "after", "apart")
    return {
        "found": bool(telling),
        "reported": len(summary["findings"]),
        "replayed": len(telling),
        "findings": [{key: each[key] for key in shown} for each in (*summary["findings"], *summary["apart"])],
        "seconds": summary["seconds"],
        "inputs": summary["inputs"],
        "memory_mb": memory >> 20,
    }


class BlindSearch(DifferentialSearch):
    parents: list[Script] | None = None

    def propose(self, count: int) -> list[Script]:
        if self.parents is None:
            public = [entry for entry in self.corpus.entries if entry.public]
            self.parents = [entry.script for entry in [each for each in public if each.nearness] or public]
        pool = ValuePool(self.rng, Constants(), SizeBounds(size=60), self.mutator.arguments.typed, records=False)
        return [self._mutated(self.rng.choice(self.parents), pool) for _ in range(count if self.parents else 0)]

    def _mutated(self, script: Script, pool: ValuePool) -> Script:
        for _ in range(self.rng.choice((1, 1, 2, 3))):
            parts = [(at, path, part) for at, step in enumerate(script.steps) for path, part in walk(step.value)]
            if data := [each for each in parts if not isinstance(each[2], NODES)]:
                at, path, part = self.rng.choice(data)
                with suppress(TypeError, ValueError, OverflowError):
                    script = script.with_part(at, path, vary(part, pool))
        return script


def blind(base: Project, head: Project, row: dict, seconds: float, seed: int) -> dict:
    focus = Focus.of(base, head, changes(base, head))
    recording = record(base, focus.before, seconds=max(3.0, RECORDING_SHARE * seconds))
    with BlindSearch(base, head, recording, seed) as search:
        return {"found": any(not each.apart for each in search.run(seconds - recording.seconds))}


def crosshair(base: Project, head: Project, row: dict, seconds: float, seed: int) -> dict:
    python = Interpreter.find(peer_python("crosshair", CROSSHAIR, *REQUIREMENTS), head.root)
    driver = Path(__file__).with_name("with_crosshair.py").read_bytes()
    files = {"with_crosshair.py": driver, **{f".before/{path}": content for path, content in base.files.items()}}
    share, claimed, errors = seconds / len(row["functions"]), False, []
    for path, name in (each.split(":") for each in row["functions"]):
        module = base.layout.module(path)
        arguments = ["with_crosshair.py", module, name, str(share), *base.layout.roots]
        done = run_here(replace(head, python=python).command(arguments, files=files, seconds=2 * share + 10))
        output = done.stdout
        if done.status != "timeout" and not re.search(r"^(Given|No differences found)", output, re.MULTILINE):
            errors.append((output + done.stderr).strip()[-500:])
        given = re.findall(r"^Given: \((.*)\),$", output, re.MULTILINE)
        claimed |= bool(given)
        if _replays(base, head, module, name, given[:20]):
            return {"found": True, "claimed": True}
    return {"found": False, "claimed": claimed} | ({"error": errors[0]} if errors else {})


def _replays(base: Project, head: Project, module: str, name: str, given: list[str]) -> bool:
    scripts = []
    for arguments in given:
        names = {name.partition(".")[0], *re.findall(r"\b([A-Z]\w+)\(", arguments)}
        with suppress(ValueError):
            scripts.append(Script.parse(f"from {module} import {', '.join(sorted(names))}\n{name}({arguments})"))
    if not scripts:
        return False
    with Worker(base) as old, Worker(head) as new:
        runs = zip(scripts, old.run(scripts, seconds=1), new.run(scripts, seconds=1), strict=True)
        return any(difference(script, before, after) and stable(old, script) for script, before, after in runs)


def _peak_memory(process: subprocess.Popen) -> int:
    """Of all its processes together, with shared pages counted once. It is sampled until the process ends."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_full_info().pss for each in (root, *root.children(recursive=True))))
        time.sleep(1.0)
    return peak

"""Runs that are killed, starved of replies, or of disk, must end exactly as an unbroken run does. Linux only."""

import json
import os
import random
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness import arguments, publish
from benchmarks.speed import workload
from benchmarks.speed.trees import adopt_orphans, survivors
from benchmarks.speed.workload import COEVOLVE
from coevolve.core.errors import InputError
from coevolve.store.reader import Reader
from tests.support.chat_server import Call, ChatServer, Fail, Say, chat_server
from tests.support.engine import record
from tests.support.paths import ROOT

TASKS = ("three tracks", "tuning", "goal tests", "goal fast")
FAILING_SHARE = 0.3
ASKING_PIPELINE = """def answer(config, case, run):
    reply = run.ask(f"Rate {config['knobs']['x0']:.1f} for {case['id']}.")
    return len(reply) / 1e4 - sum((value - 0.3 - case["shift"]) ** 2 for value in config["knobs"].values())
"""


def patient(call: Call) -> Say:
    reply = scripts(call) if call.body["model"] == "scripts" else workload.by_request(call)
    return Say(reply, seconds=random.uniform(0, 0.04))


def scripts(call: Call) -> str:
    """An evaluator for the example repository. Equal requests get equal replies."""
    script = f"import textstats\ntextstats.shorten('ab cd ef', {random.Random(call.text).randrange(10)})"
    return f"```python\ndef cases(rng):\n    yield {script!r}\n```"


def failing(call: Call) -> Say | Fail:
    return Fail(random.choice([0, 429, 500, 503])) if random.random() < FAILING_SHARE else patient(call)


@dataclass
class Subject:
    """A task, and the unbroken run that all others must match. A `timed` search need only end with a patch too."""

    name: str
    task: Path
    server: ChatServer
    timed: bool = False
    whole: Path = field(init=False)
    searching: tuple[float, float] = field(init=False)

    def __post_init__(self) -> None:
        self.whole, began = self.task.with_name(f"{self.name}-whole"), time.monotonic()
        process = self.start(self.whole)
        while not (self.whole / "run.db").exists() and process.poll() is None:
            time.sleep(0.01)
        opened = time.monotonic() - began
        assert process.wait() == 0, f"The unbroken {self.name} run failed."
        self.searching = (opened, time.monotonic() - began)

    def command(self, out: Path) -> list[str]:
        return [*COEVOLVE, "run", str(self.task), "--out", str(out)]

    def start(self, out: Path) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self.command(out), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def matches(self, out: Path) -> bool:
        if self.timed:
            return all((folder / "best" / "change.patch").exists() for folder in (out, self.whole))
        return record(out) == record(self.whole)


def journalled(out: Path) -> Counter[str]:
    with suppress(InputError), Reader.open(out) as reader:
        requests = (json.loads(text) for (text,) in reader.query("SELECT request_json FROM replies"))
        return Counter(json.dumps([each["system"], each["turns"]]) for each in requests)
    return Counter()


def is_sound(out: Path) -> bool:
    if not (out / "run.db").exists():
        return True
    with closing(sqlite3.connect(f"{(out / 'run.db').as_uri()}?mode=ro", uri=True)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def killed_and_resumed(subject: Subject, out: Path, rng: random.Random, kills: int) -> Counter[str]:
    """Kill the run at random moments after it has opened its journal, up to `kills` times, until it ends."""
    tally, needed = Counter(runs=1), journalled(subject.whole)
    while True:
        owed, first = needed - journalled(out), len(subject.server.calls)
        process = subject.start(out)
        with suppress(subprocess.TimeoutExpired):
            process.wait(rng.uniform(*subject.searching) if tally["kills"] < kills else None)
        process.kill()
        status = process.wait()
        left = survivors(5)
        for orphan in left:
            orphan.kill()
        asked = Counter(json.dumps([call.system, call.turns]) for call in subject.server.calls[first:])
        tally.update(bought_again=(asked - owed).total(), orphans=len(left), unsound=int(not is_sound(out)))
        if status >= 0:
            tally.update(identical=int(status == 0 and subject.matches(out)))
            return tally
        tally.update(kills=1)


def survives_failing_calls(subject: Subject, out: Path) -> bool:
    subject.server.script = failing
    while (status := subject.start(out).wait()) == 3:
        pass
    subject.server.script = patient
    return status == 0 and subject.matches(out)


def on_own_disk(options: str, disk: Path, script: str) -> subprocess.CompletedProcess[str]:
    """Run a shell script where `disk` is a small file system that no other process sees."""
    disk.mkdir()
    mounted = f"mount -t tmpfs -o {options} tmpfs {shlex.quote(str(disk))} || exit 99; {script}"
    return subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mounted], capture_output=True, text=True
    )


def survives_a_full_disk(subject: Subject, out: Path) -> bool:
    """It must stop with status 3, and finish once there is room."""
    disk = out.with_name(f"{out.name}-disk")
    keep = shlex.join(["cp", "-r", str(disk / "run"), str(out)])
    full = on_own_disk("size=1m", disk, f"{shlex.join(subject.command(disk / 'run'))}; status=$?; {keep}; exit $status")
    stopped = full.returncode == 3 and "Traceback" not in full.stderr
    return stopped and is_sound(out) and subject.start(out).wait() == 0 and subject.matches(out)


def refuses_a_read_only_folder(subject: Subject, disk: Path) -> bool:
    """Running must be refused before any call, and reading must still work."""
    run, calls = disk / "run", len(subject.server.calls)
    steps = [["cp", "-r", str(subject.whole), str(run)], ["mount", "-o", "remount,ro", str(disk)]]
    steps += [[*COEVOLVE, "show", str(run)], subject.command(run)]
    done = on_own_disk("size=64m", disk, " && ".join(map(shlex.join, steps)))
    return done.returncode == 2 and "cannot hold a run" in done.stderr and len(subject.server.calls) == calls


def repository_task(folder: Path, **keys: object) -> Path:
    repository = shutil.copytree(ROOT / "examples" / "repository", folder.with_name(f"{folder.name}-repository"))
    subprocess.run(["git", "init", "-q", repository], check=True)
    task = {"kind": "repository", "repository": str(repository), "python": sys.executable, **keys}
    return workload.written(folder, {"coevolve.yaml": json.dumps(task)})


def subjects(root: Path, server: ChatServer, only: Sequence[str]) -> list[Subject]:
    three = workload.program_task(root / "three", server.url, three_tracks=True, max_generations=8, lag=1)
    keys = {"models": {"default": server.spec()}, "search": {"max_generations": 8, "patience": None}}
    tuning = workload.tuning_task(root / "tuning", cases=30, pipeline=ASKING_PIPELINE, keys=keys)
    tests = repository_task(
        root / "tests",
        target="textstats/layout.py:shorten",
        goal="tests",
        mutants=12,
        models={"evaluator": {"name": "openai:scripts", "base_url": server.url}},
        search={"max_generations": 2},
    )
    fast = repository_task(
        root / "fast",
        target="textstats/document.py:Document.keywords",
        workload=str(ROOT / "examples" / "repository" / "workload.py"),
        search={"max_generations": 1},
    )
    tasks = dict(zip(TASKS, (three, tuning, tests, fast), strict=True))
    return [Subject(name, tasks[name], server, timed=tasks[name] == fast) for name in only]


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=TASKS)
    options, rng, rows, total = parser.parse_args(), random.Random(0), [], Counter()
    counts = ("kills", "runs", "identical", "bought_again", "orphans", "unsound")
    checks = {
        "failing_calls": survives_failing_calls,
        "full_disk": survives_a_full_disk,
        "read_only": refuses_a_read_only_folder,
    }
    adopt_orphans()
    with tempfile.TemporaryDirectory() as scratch, chat_server(patient) as server:
        root = Path(scratch)
        os.environ["TMPDIR"] = scratch
        for subject in subjects(root, server, options.only):
            tally: Counter[str] = Counter()
            while (due := options.kills // len(options.only) - tally["kills"]) > 0:
                tally.update(killed_and_resumed(subject, root / f"{subject.name}-{tally['runs']}", rng, min(due, 3)))
            held = {name: check(subject, root / f"{subject.name}-{name}") for name, check in checks.items()}
            rows.append([subject.name, *(tally[name] for name in counts), *held.values()])
            total.update(tally + Counter(held))
    figures = {name: total[name] for name in counts} | {"identical": total["identical"] / total["runs"]}
    publish(["task", *counts, *checks], rows, figures | {name: total[name] == len(rows) for name in checks})


if __name__ == "__main__":
    main()

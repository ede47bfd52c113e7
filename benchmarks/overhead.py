"""What the tool itself costs: CPU, memory and disk, with a model that answers at once and a trivial program.

A ratio is the better peer's CPU time for a candidate over coevolve's: the median of several rounds, in each of which
all the tools run in turn. An external evaluation is one run of an OpenEvolve evaluator, with the engine's part in it.
"""

import asyncio
import compileall
import json
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import coevolve
from benchmarks.harness import arguments, publish
from benchmarks.speed import peers, workload
from benchmarks.speed.trees import Cost, disk_mb, measure
from benchmarks.speed.workload import COEVOLVE
from coevolve.core.execution import Limits
from coevolve.programs.external.harness import ExternalHarness
from coevolve.programs.statement import PYTHON
from coevolve.sandbox.pool import LocalSandbox
from tests.support.chat_server import Call, ChatServer, chat_server
from tests.support.command import start

POPULATION, EVALUATIONS = 10, 200
PEER_SLOTS = 8  # As many calls at once as coevolve makes by default.

Model = Callable[[Call], str]


@dataclass(frozen=True)
class Line:
    name: str
    candidates: int
    cost: Cost
    disk_mb: float

    @property
    def cpu_ms(self) -> float:
        return 1000 * self.cost.cpu_seconds / self.candidates

    def net_of(self, empty: "Line") -> float:
        """CPU milliseconds a candidate without the cost of starting, which would flatter the longer run."""
        return 1000 * (self.cost.cpu_seconds - empty.cost.cpu_seconds) / (self.candidates - empty.candidates)


def forgetful(call: Call, server: ChatServer, model: Model) -> str:
    """Keeps no request, since 20,000 of them are large."""
    server.calls[call.number - 1] = None
    return model(call)


def ours(
    name: str, folder: Path, candidates: int, *, three_tracks: bool = False, model: Model = workload.ever_better
) -> Line:
    with chat_server(lambda call: forgetful(call, server, model)) as server:
        task = workload.program_task(folder / "task", server.url, three_tracks=three_tracks, max_generations=10**6)
        command = [*COEVOLVE, "run", task, "--out", "run", "--json", "--set", f"budget.calls={candidates}"]
        return _line(name, folder, measure(command, cwd=folder))


def tuning(name: str, folder: Path, configurations: int) -> Line:
    search = {"patience": None, "max_generations": 10**6}
    keys = {"holdout": 0, "search": search, "budget": {"trials": configurations}}
    task = workload.tuning_task(folder / "task", cases=1, keys=keys)
    return _line(name, folder, measure([*COEVOLVE, "run", task, "--out", "run", "--json"], cwd=folder))


def _line(name: str, folder: Path, cost: Cost) -> Line:
    made = sum(track["candidates"] for track in json.loads(cost.stdout)["tracks"].values())
    return Line(name, made, cost, disk_mb(folder / "run"))


def theirs(name: str, folder: Path, command, *, model: Model = workload.ever_better, **options) -> Line:
    with chat_server(lambda call: forgetful(call, server, model)) as server:
        cost = measure(command(folder, server.url, **options), cwd=folder)
        return Line(name, len(server.calls), cost, disk_mb(folder / "run"))


def in_turn(root: Path, count: int, model: Model) -> list[Line]:
    """coevolve, and then the peers, whose cost depends on how many programs they keep."""
    options, label = {"candidates": count, "model": model}, model.__name__.replace("_", " ")
    return [
        ours(f"coevolve, {label}", root / "coevolve", **options),
        theirs(f"OpenEvolve, {label}", root / "openevolve", peers.openevolve, at_once=PEER_SLOTS, **options),
        theirs(f"GEPA, {label}", root / "gepa", peers.gepa, **options),
    ]


def ratio(lines: list[Line]) -> float:
    own, *rivals = lines
    return min(each.cpu_ms for each in rivals) / own.cpu_ms


def median_round(root: Path, count: int, model: Model, rounds: int) -> list[Line]:
    found = [in_turn(root / f"{model.__name__}{number}", count, model) for number in range(rounds)]
    return sorted(found, key=ratio)[(rounds - 1) // 2]


async def external_cpu_ms() -> float:
    """Over the whole process tree, the start of the sandbox's server included."""
    program, before = workload.program(workload.START), sum(os.times()[:4])
    with LocalSandbox() as sandbox:
        harness = ExternalHarness(
            sandbox=sandbox,
            protocol="openevolve",
            script="evaluator.py",
            names=["program.py"],
            layout=PYTHON,
            files={"evaluator.py": peers.EVALUATOR.encode(), "program.py": program.encode()},
            limits=Limits(seconds=60, processes=256),
            tools=[],
            cascade=[],
            arguments={},
        )
        for _ in range(EVALUATIONS):
            if not (trial := await harness.trial(program)).ok:
                raise RuntimeError(f"The evaluation failed: {trial.feedback}")
    return 1000 * (sum(os.times()[:4]) - before) / EVALUATIONS


def resume_seconds(folder: Path) -> float:
    """From starting the command to its first new model call."""
    with chat_server(workload.ever_better) as server:
        task = workload.program_task(folder / "task", server.url, max_generations=10**6)
        began = time.monotonic()
        process = start("run", task, "--out", folder / "run")
        server.wait_for(1)
        seconds = time.monotonic() - began
        process.terminate()
        process.communicate()
        return seconds


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--candidates", type=int, default=2000, help="the shorter run; the longer is ten times this")
    parser.add_argument("--rounds", type=int, default=3, help="how often all the tools run in turn")
    options = parser.parse_args()
    count = options.candidates
    # pip compiles the peers as it installs them. An editable install may otherwise compile at each start.
    compileall.compile_dir(Path(coevolve.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        sizes = {"empty": POPULATION, "short": count, "long": 10 * count}
        one = {size: ours("coevolve", root / size, n) for size, n in sizes.items()}
        resume = resume_seconds(root / "long")
        three = {
            size: ours("coevolve, three tracks", root / f"3{size}", n, three_tracks=True) for size, n in sizes.items()
        }
        rising = median_round(root, count, workload.ever_better, options.rounds)
        mixed = median_round(root, count, workload.at_random, options.rounds)
        tuned = tuning("coevolve, tuning", root / "tuning", count // 2)
        cost = measure(peers.optuna(root / "optuna", trials=count // 2), cwd=root / "optuna")
        optuna = Line("Optuna with SQLite", count // 2, cost, disk_mb(root / "optuna"))
    lines = [one["short"], one["long"], three["short"], three["long"], *rising, *mixed, tuned, optuna]
    publish(
        ["tool", "candidates", "CPU s", "CPU ms each", "wall s", "peak MB", "disk MB"],
        [
            [x.name, x.candidates, x.cost.cpu_seconds, x.cpu_ms, x.cost.seconds, x.cost.memory_mb, x.disk_mb]
            for x in lines
        ],
        {
            "ratio_vs_best_peer": ratio(rising),
            "ratio_with_random_scores": ratio(mixed),
            "cpu_ms": rising[0].cpu_ms,
            "external_cpu_ms": asyncio.run(external_cpu_ms()),
            "peer_cpu_ms": {each.name: each.cpu_ms for each in (*rising[1:], *mixed[1:], optuna)},
            "growth": one["long"].net_of(one["empty"]) / one["short"].net_of(one["empty"]),
            "peak_mb": one["long"].cost.memory_mb,
            "growth_three_tracks": three["long"].net_of(three["empty"]) / three["short"].net_of(three["empty"]),
            "peak_mb_three_tracks": three["long"].cost.memory_mb,
            "tuning_cpu_ms": tuned.cpu_ms,
            "tuning_ratio_vs_optuna": optuna.cpu_ms / tuned.cpu_ms,
            "resume_seconds": resume,
        },
    )


if __name__ == "__main__":
    main()

"""How busy 16 slots stay when a model's latency has a long tail, and what proposing ahead costs the search."""

import math
import random
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.speed import peers, workload
from benchmarks.speed.trees import measure
from benchmarks.speed.workload import COEVOLVE
from coevolve import EvolutionEngine, ProgramTask
from coevolve.core.chat import Reply, Request
from coevolve.core.usage import Usage
from coevolve.store.reader import Reader
from tests.support.chat_server import Call, chat_server
from tests.support.engine import record

SLOTS, MEAN_SECONDS, SIGMA = 16, 1.0, 0.8
# The 240 calls ahead must outlast the slowest one, which takes 13 s here: time for 210 others.
STATED = {"population_size": 10, "lag": 24}
LAGS = (0, 1, 2, 4, 10)
QUALITY_CALLS = 400
# A bowl in eight dimensions, whose top is twenty of the stand-in model's steps from the seed on every axis.
BOWL = "def score(output, x):\n    return 100 - sum((knob - 1) ** 2 for knob in output)\n"

Command = Callable[[Path, str], Sequence[str | Path]]


class SlowModel:
    """The nth call takes the same time for every tool."""

    def __init__(self) -> None:
        self.spans: list[tuple[float, float]] = []
        self._lock = threading.Lock()

    def __call__(self, call: Call) -> str:
        began = time.monotonic()
        time.sleep(random.Random(call.number).lognormvariate(math.log(MEAN_SECONDS) - SIGMA**2 / 2, SIGMA))
        with self._lock:
            self.spans.append((began, time.monotonic()))
        return workload.ever_better(call)

    def utilisation(self) -> float:
        """The busy share of the slots, from the first request until the last is sent. After that any tool drains."""
        first, last = min(began for began, _ in self.spans), max(began for began, _ in self.spans)
        return sum(min(ended, last) - began for began, ended in self.spans) / (SLOTS * (last - first))


def utilisation(folder: Path, command: Command) -> float:
    model = SlowModel()
    with chat_server(model) as server:
        measure(command(folder, server.url), cwd=folder)
        assert server.most_at_once <= SLOTS
    return model.utilisation()


def ours(calls: int, concurrency: int = SLOTS, **search: int) -> Command:
    def command(folder: Path, url: str) -> list[str | Path]:
        generations = calls // search.get("population_size", 10)
        task = workload.program_task(
            folder / "task", url, concurrency=concurrency, max_generations=generations, **search
        )
        return [*COEVOLVE, "run", task, "--out", "run"]

    return command


def repeats_exactly(folder: Path) -> bool:
    """Rule 5 at the stated lag: replies that arrive in another order, through other slots, give the same run."""

    def unevenly(call: Call) -> str:
        time.sleep(random.expovariate(50))
        return workload.by_request(call)

    with chat_server(unevenly) as server:
        for slots in (SLOTS, 3):
            measure(ours(200, slots, **STATED)(folder / str(slots), server.url), cwd=folder / str(slots))
    return record(folder / str(SLOTS) / "run") == record(folder / "3" / "run")


class Nudger:
    """A stand-in model that makes a small random change to the parent that it is shown."""

    name = "nudger"

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def ceiling(self, request: Request) -> Usage:
        return Usage(calls=1)

    async def complete(self, request: Request) -> Reply:
        knobs = workload.nudged(request.turns[0], random.Random(f"{self.seed} {request.place}"))
        return Reply(f"```python\n{workload.program(knobs)}```", "complete", Usage(calls=1))


def distance_closed(folder: Path, lag: int, seed: int) -> float:
    """The share of the way to the top of the bowl after a fixed number of calls."""
    task = ProgramTask(
        function="solve",
        goal="score",
        program=workload.program(workload.START),
        anchor=BOWL,
        evaluator=workload.evaluator(1),
        tracks={"prompt": {"operators": []}, "program": {"operators": ["model"]}, "evaluator": {"operators": []}},
        models={"program": Nudger(seed)},
    )
    best = EvolutionEngine(seed=seed, lag=lag, patience=None, max_generations=QUALITY_CALLS // 10).run(task, out=folder)
    knobs = workload.knobs_in(best.best_config.text)
    return 1 - math.dist(knobs, [1] * len(knobs)) / math.dist(workload.START, [1] * len(knobs))


def main() -> None:
    parser = arguments(__doc__, data=False, seeds=5)
    parser.add_argument("--calls", type=int, default=960, help="how many calls the stated setting and the peer make")
    options = parser.parse_args()
    calls = options.calls
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        stated = utilisation(root / "stated", ours(calls, **STATED))
        peer = utilisation(root / "peer", lambda at, url: peers.openevolve(at, url, candidates=calls, at_once=SLOTS))
        default = utilisation(root / "default", ours(calls // 4))
        with Reader.open(root / "default" / "run") as reader:
            default_lag = reader.meta("settings")["lag"]
        busy = {lag: utilisation(root / f"lag{lag}", ours(calls // 4, lag=lag)) for lag in LAGS if lag != default_lag}
        busy[default_lag] = default
        quality = {
            lag: mean_and_spread(distance_closed(root / f"{lag}-{seed}", lag, seed) for seed in range(options.seeds))
            for lag in LAGS
        }
        exact = repeats_exactly(root / "exact")
    rows = [[f"population 10, lag {lag}", busy[lag], "{:.3f} ± {:.3f}".format(*quality[lag])] for lag in LAGS]
    rows += [["population {population_size}, lag {lag}".format(**STATED), stated, ""], ["OpenEvolve", peer, ""]]
    figures = {"utilisation": stated, **STATED, "openevolve_utilisation": peer, "repeats_exactly": exact}
    figures |= {"default_lag": default_lag, "default_utilisation": default}
    figures |= {"utilisation_by_lag": busy, "quality_by_lag": {lag: mean for lag, (mean, _) in quality.items()}}
    publish(["setting", "utilisation", f"way closed in {QUALITY_CALLS} calls"], rows, figures)


if __name__ == "__main__":
    main()

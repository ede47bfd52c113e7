"""How busy 16 slots stay when a model's latency has a long tail. What that costs the search is in `programs`."""

import math
import random
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.harness import arguments, publish
from benchmarks.speed import peers, workload
from benchmarks.speed.trees import measure
from benchmarks.speed.workload import COEVOLVE
from tests.support.chat_server import Call, chat_server
from tests.support.engine import record

SLOTS, MEAN_SECONDS, SIGMA = 16, 1.0, 0.8
# The 240 calls ahead must outlast the slowest one, which takes 13 s here: time for 210 others.
STATED = {"population_size": 10, "lag": 24}
SETTINGS = {"width 10": {"width": 10}, **{f"lag {lag}": {"lag": lag} for lag in (1, 2, 4, 10)}}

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


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--calls", type=int, default=960, help="how many calls the stated setting and the peer make")
    calls = parser.parse_args().calls
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        stated = utilisation(root / "stated", ours(calls, **STATED))
        peer = utilisation(root / "peer", lambda at, url: peers.openevolve(at, url, candidates=calls, at_once=SLOTS))
        busy = {name: utilisation(root / name, ours(calls // 4, **keys)) for name, keys in SETTINGS.items()}
        exact = repeats_exactly(root / "exact")
    rows = [*busy.items(), (f"lag {STATED['lag']}", stated), ("OpenEvolve", peer)]
    figures = {"utilisation": stated, **STATED, "openevolve_utilisation": peer, "repeats_exactly": exact}
    publish(["setting", "utilisation"], rows, figures | {"utilisation_by_setting": busy})


if __name__ == "__main__":
    main()

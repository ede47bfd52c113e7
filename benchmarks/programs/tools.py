"""One search by each tool. All are sent to the stand-in's server alone, and are given the same evaluator."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness import peer_python
from benchmarks.programs import scoring, worlds
from benchmarks.programs.worlds import State
from benchmarks.speed.workload import COEVOLVE, written
from tests.support.chat_server import Call, chat_server

SIGMA = 0.8
# A peer's evaluations are logged, to know which program it held best after any number of calls.
LOGGING = """

def evaluate(program_path, unlogged=evaluate):
    metrics = unlogged(program_path)
    with open(program_path) as source, open({log!r}, "a") as log:
        log.write(f"{{metrics['combined_score']}} {{source.readline()}}")
    return metrics
"""


@dataclass
class Search:
    """One tool's search, in `folder`. With a mean `latency`, call number n takes the same time for every tool.
    `spans` are when each call began and ended, and what it wrote."""

    folder: Path
    landscape: str
    seed: int
    calls: int
    latency: float = 0.0
    spans: list[tuple[float, float, list[State]]] = field(default_factory=list)

    def answer(self, call: Call) -> str:
        began = time.monotonic()
        delay = random.Random(f"{self.seed} {call.number}").lognormvariate(-(SIGMA**2) / 2, SIGMA)
        time.sleep(self.latency * delay)
        text = worlds.reply(self.landscape, self.seed, call.number, call.system, "\n".join(call.turns))
        self.spans.append((began, time.monotonic(), [] if worlds.FAULT in text else State.all_in(text)))
        return text

    def run(self, command: Callable[[str], Sequence[str | Path]], *, logged: bool = False) -> None:
        logging = LOGGING.format(log=str(self.folder / "evaluations")) if logged else ""
        files = {"program.py": State.first(self.landscape).program()}
        written(self.folder, files | {"evaluator.py": worlds.evaluator(self.landscape) + logging})
        with chat_server(self.answer) as server:
            done = subprocess.run(command(server.url), cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.args} ended with status {done.returncode}:\n{done.stderr[-3000:]}")

    def held_best(self, calls: int) -> float:
        """The true score of the logged program that scored highest, of those from the first so many calls."""
        lines = [line.partition(" ") for line in (self.folder / "evaluations").read_text().splitlines()]
        scored = [(float(score), state) for score, _, text in lines for state in State.all_in(text)]
        _, best = max((each for each in scored if each[1].draft <= calls), key=lambda each: each[0])
        return best.score(self.landscape)

    def by_time(self, latencies: float) -> tuple[float, int]:
        """The best score written, and the calls answered, by then. The clock runs only while a call is in flight."""
        clock, busy_until, ends = 0.0, 0.0, []
        for began, ended, states in sorted(self.spans, key=lambda span: span[0]):
            clock += max(0.0, ended - max(began, busy_until))
            busy_until = max(busy_until, ended)
            ends.append((clock - (busy_until - ended), states))
        answered = [states for at, states in ends if at <= latencies * self.latency]
        return max((each.score(self.landscape) for states in answered for each in states), default=0.0), len(answered)


def coevolve(search: Search, /, **sections: Mapping[str, Any]) -> float:
    """With its defaults, but for `sections` of the task. Gives the true score of what it leaves in best/."""

    def command(url: str) -> list[str]:
        task = {"kind": "external", "protocol": "openevolve", "program": "program.py", "evaluator": "evaluator.py"}
        task |= {"models": {"default": {"name": "openai:stand-in", "base_url": url}}, "budget": {"calls": search.calls}}
        written(search.folder, {"coevolve.yaml": json.dumps(task | sections)})
        return [*COEVOLVE, "run", ".", "--out", "run", "--json", "--set", f"search.seed={search.seed}"]

    search.run(command)
    return State.all_in((search.folder / "run/best/program.py").read_text())[0].score(search.landscape)


def openevolve(search: Search, *, at_once: int = 1, **database: Any) -> None:
    config = {
        "diff_based_evolution": False,
        "database": database,
        "evaluator": {"parallel_evaluations": at_once, "cascade_evaluation": False, "max_retries": 0},
    }
    _peer(search, peer_python("openevolve", "openevolve==0.4.0").with_name("openevolve-run"), config)


def adaevolve(search: Search, **database: Any) -> None:
    config = {
        "diff_based_generation": False,
        "search": {"type": "adaevolve", "database": database},
        "evaluator": {"cascade_evaluation": False, "max_retries": 0},
    }
    _peer(search, peer_python("skydiscover", "skydiscover==0.1.0").with_name("skydiscover-run"), config)


def _peer(search: Search, script: Path, config: Mapping[str, Any]) -> None:
    def command(url: str) -> list[str | Path]:
        model = {"name": "stand-in", "api_base": url, "api_key": "none"}
        common = {
            "max_iterations": search.calls,
            "random_seed": search.seed,
            "log_level": "ERROR",
            "language": "python",
        }
        common |= {"checkpoint_interval": 10**6, "llm": {"api_base": url, "api_key": "none", "models": [model]}}
        written(search.folder, {"config.yaml": json.dumps(common | config)})
        return [script, "program.py", "evaluator.py", "--config", "config.yaml", "--output", "run"]

    search.run(command, logged=True)


def hill_climber(landscape: str, seed: int, calls: int) -> float:
    """(1+1): each call changes the one program kept, and a child that scores at least as well takes its place."""
    rng = random.Random(seed)

    def measured(state: State) -> float:
        return state.score(landscape) + (rng.gauss(0, scoring.NOISE) if landscape == "noisy" else 0.0)

    kept = State.first(landscape)
    best = measured(kept)
    for number in range(1, calls + 1):
        text = worlds.reply(landscape, seed, number, "", kept.program())
        if worlds.FAULT not in text and (score := measured(child := State.all_in(text)[0])) >= best:
            kept, best = child, score
    return kept.score(landscape)

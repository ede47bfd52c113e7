"""A trivial program of 1 KB, a stand-in model that rewrites it, and the tasks that evolve it."""

import json
import random
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coevolve.core.identity import content_id
from tests.support.chat_server import Call

COEVOLVE = [sys.executable, "-m", "coevolve"]
KNOBS = re.compile(r"KNOBS = (\[[^\]]*\])")
START = [0.0] * 8

FILLER = "".join(
    f'\n\ndef step_{n}(value):\n    """Step {n} of the plan."""\n    return value * {n} + 1\n' for n in range(12)
)
# The score rises from 1 toward 2 with the sum of the knobs, and never gets there.
SCORE = "1 + sum(output) / (abs(sum(output)) + 1000)"
ANCHOR = f"def valid(x):\n    return isinstance(x, int)\n\n\ndef score(output, x):\n    return {SCORE}\n"
PIPELINE = """def answer(config, case):
    return -sum((value - 0.3 - case["shift"]) ** 2 for value in config["knobs"].values())
"""


def program(knobs: Sequence[float]) -> str:
    return f"KNOBS = {list(knobs)}\n\n\ndef solve(x):\n    return KNOBS\n{FILLER}"


def evaluator(*inputs: int) -> str:
    return "def cases(rng):\n" + "".join(f"    yield ({each},)\n" for each in inputs)


def ever_better(call: Call) -> str:
    """Each program beats all before it. GEPA then keeps every one, and OpenEvolve few, as each evicts another."""
    return _reply(call, random.Random(call.number), [call.number, *START[1:]])


def at_random(call: Call) -> str:
    """Few programs beat the best so far. OpenEvolve then fills its population, and GEPA keeps few."""
    rng = random.Random(call.number)
    return _reply(call, rng, [rng.randrange(10**4), *START[1:]])


def by_request(call: Call) -> str:
    """A small change to the last program in the request. Equal requests get equal replies."""
    rng = random.Random(content_id(call.system, call.turns))
    return _reply(call, rng, nudged(call.text, rng))


def nudged(request: str, rng: random.Random) -> list[float]:
    return [round(knob + rng.gauss(0, 0.05), 5) for knob in knobs_in(request)]


def knobs_in(text: str) -> list[float]:
    return json.loads((KNOBS.findall(text) or [str(START)])[-1])


def _reply(call: Call, rng: random.Random, knobs: Sequence[float]) -> str:
    if call.body["model"] == "prompt":
        return f"```text\nImprove the program. Mind rule {rng.getrandbits(40)}.{' Be brief.' * rng.randrange(30)}\n```"
    if call.body["model"] == "evaluator":
        return f"```python\n{evaluator(*rng.sample(range(10**6), rng.randint(1, 4)))}```"
    return f"```python\n{program(knobs)}```"


def program_task(folder: Path, url: str, *, three_tracks: bool = False, **search: Any) -> Path:
    """With one track, each candidate meets one case, as it does with the peers."""
    evolving = ("prompt", "program", "evaluator") if three_tracks else ("program",)
    task = {
        "kind": "program",
        "description": "Return the best knobs.",
        "function": "solve",
        "goal": "score",
        "program": "program.py",
        "anchor": "anchor.py",
        "evaluator": "evaluator.py",
        "tracks": {name: {"operators": ["model"] * (name in evolving)} for name in ("prompt", "program", "evaluator")},
        "models": {name: {"name": f"openai:{name}", "base_url": url} for name in evolving},
        "search": {"patience": None, **search},
    }
    files = {"program.py": program(START), "anchor.py": ANCHOR, "evaluator.py": evaluator(1)}
    return written(folder, {"coevolve.yaml": json.dumps(task), **files})


def tuning_task(folder: Path, *, cases: int, pipeline: str = PIPELINE, keys: dict[str, Any] | None = None) -> Path:
    knob = {"type": "float", "min": 0.0, "max": 1.0, "default": 0.9}
    task = {
        "kind": "tune",
        "pipeline": "pipeline.py:answer",
        "cases": [{"id": f"case {number}", "shift": number / cases / 5} for number in range(cases)],
        "components": {"knobs": {"parameters": {f"x{number}": knob for number in range(len(START))}}},
        "objectives": {"score": "max"},
    }
    return written(folder, {"coevolve.yaml": json.dumps(task | (keys or {})), "pipeline.py": pipeline})


def written(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder

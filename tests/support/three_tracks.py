"""A tiny program task, and a stand-in model for its three tracks whose reply depends on the request alone."""

import json
import re
import sqlite3
from contextlib import closing
from zlib import crc32

from tests.support.scripted import block

SEED = "def pick(n):\n    return n + 1\n"
ANCHOR = """def valid(n):  # A secret of the anchor.
    return 0 <= n <= 500
def score(output, n):
    assert output <= 1000
    return output
"""
EVALUATOR = "def cases(rng):  # A secret of the evaluator.\n    yield (rng.randint(101, 400),)\n    yield (10,)\n"
ONLY_PROGRAMS = {
    "program": {"operators": ["model"], "population": 2},
    "evaluator": {"operators": []},
    "prompt": {"operators": []},
}
ALL_THREE = {
    "program": {"operators": ["model"], "population": 3},
    "evaluator": {"operators": ["model"], "population": 1},
}


def write_task(folder, model, *, generations=2, program=SEED, **keys):
    """Gives the arguments of the command that runs it into `folder / "run"`."""
    task = {
        "kind": "program",
        "description": "Give a number that is as large as is allowed.",
        "function": "pick",
        "program": program,
        "anchor": ANCHOR,
        "evaluator": EVALUATOR,
        "goal": "score",
        "tracks": ALL_THREE,
        "models": {"default": model},
        "authoring": {"prompt": {"min_tries": 1}},
        "search": {"max_generations": generations, "lag": 0},
    }
    folder.mkdir(exist_ok=True)
    (folder / "coevolve.yaml").write_text(json.dumps(task | keys))
    return "run", folder, "--out", folder / "run", "--json"


def track_of(call):
    return "program" if call.system else "evaluator" if "cases(rng)" in call.prompt else "prompt"


def climber(call):
    number = crc32(call.text.encode())
    if track_of(call) == "prompt":
        return block(f"Aim high, {number}.", "text")
    if track_of(call) == "evaluator":
        return block(f"def cases(rng):\n    yield ({number % 90 + 11},)")
    parent = int(re.findall(r"return n \+ (\d+)", call.prompt)[-1])
    return block(f"def pick(n):\n    return n + {parent + 1 + number % 20}")


def rows(folder, sql):
    with closing(sqlite3.connect(folder / "run" / "run.db")) as database:
        return database.execute(sql).fetchall()

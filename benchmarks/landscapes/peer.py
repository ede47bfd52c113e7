"""Runs Optuna in an environment of its own."""

import json
import os
import subprocess
from hashlib import blake2b
from pathlib import Path

from benchmarks.harness import CACHE, peer_python

HERE = Path(__file__).parent


def add_reuse_option(parser):
    parser.add_argument("--reuse", action="store_true", help="take Optuna's results from an earlier run of this")


def optuna_python():
    return peer_python("optuna", "optuna", "scipy", "cmaes")


def optuna_version():
    code = "from importlib.metadata import version; print(version('optuna'))"
    return subprocess.check_output([optuna_python(), "-c", code], text=True).strip()


def run_optuna(function, jobs, *, reuse):
    """The result of a function of with_optuna.py for each mapping of arguments."""
    asked = "".join(json.dumps(job) + "\n" for job in jobs)
    saved = CACHE / "optuna" / f"{function}-{blake2b(asked.encode(), digest_size=8).hexdigest()}.jsonl"
    if not (reuse and saved.is_file()):
        command = [optuna_python(), "-m", "benchmarks.landscapes.with_optuna", function]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(HERE.parent.parent)}
        answers = subprocess.check_output(command, input=asked, text=True, env=environment)
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(answers)
    return [json.loads(line) for line in saved.read_text().splitlines()]

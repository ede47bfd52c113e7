"""The commands that give each peer the workload. They are sent to the stand-in server alone."""

import json
from pathlib import Path

from benchmarks.harness import peer_python
from benchmarks.landscapes.peer import optuna_python
from benchmarks.speed import workload

HERE = Path(__file__).resolve().parent
EVALUATOR = f"""import runpy


def evaluate(program_path):
    output = runpy.run_path(program_path)["solve"](1)
    return {{"combined_score": {workload.SCORE}}}
"""


def openevolve(folder: Path, url: str, *, candidates: int, at_once: int) -> list[str | Path]:
    """Its defaults, but with whole rewrites, no cascade and a quiet log, which all save it work."""
    config = {
        "max_iterations": candidates,
        "diff_based_evolution": False,
        "log_level": "WARNING",
        "llm": {"api_base": url, "api_key": "none", "models": [{"name": "program"}]},
        "evaluator": {"parallel_evaluations": at_once, "cascade_evaluation": False},
    }
    files = {
        "program.py": workload.program(workload.START),
        "evaluator.py": EVALUATOR,
        "config.yaml": json.dumps(config),
    }
    workload.written(folder, files)
    python = peer_python("openevolve", "openevolve==0.4.0")
    return [
        python.with_name("openevolve-run"),
        "program.py",
        "evaluator.py",
        "--config",
        "config.yaml",
        "--output",
        "run",
    ]


def gepa(folder: Path, url: str, *, candidates: int) -> list[str | Path]:
    workload.written(folder, {"program.py": workload.program(workload.START)})
    python = peer_python("gepa", "gepa==0.1.4", "openai")
    return [python, HERE / "with_gepa.py", url, str(candidates), workload.SCORE]


def optuna(folder: Path, *, trials: int) -> list[str | Path]:
    workload.written(folder, {})
    return [optuna_python(), HERE / "with_optuna.py", str(trials)]

"""Stands in for `shinka.core`. Runs are made one after another and all to the end, and nothing is plotted."""

import importlib.util
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any


def load_program(program_path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("program", program_path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{program_path} is not a Python module.")
    module = sys.modules["program"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def save_json_results(results_dir: str, metrics: dict[str, Any], correct: bool, error: str | None = None) -> None:
    os.makedirs(results_dir, exist_ok=True)
    for name, content in (("metrics", metrics), ("correct", {"correct": bool(correct), "error": error})):
        with open(os.path.join(results_dir, f"{name}.json"), "w", encoding="utf-8") as file:
            json.dump(content, file, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Callable[[int], dict[str, Any]] | None = None,
    aggregate_metrics_fn: Callable[[list[Any]], dict[str, Any]] | None = None,
    validate_fn: Callable[[Any], tuple[bool, str | None]] | None = None,
    *unused: Any,
    **unused_by_name: Any,
) -> tuple[dict[str, Any], bool, str | None]:
    os.makedirs(results_dir, exist_ok=True)
    outputs, seconds, complaints = [], [], []
    try:
        experiment = getattr(load_program(program_path), experiment_fn_name)
        for number in range(num_runs):
            arguments = get_experiment_kwargs(number) if get_experiment_kwargs else {"seed": number + 1}
            started = time.perf_counter()
            outputs.append(experiment(**arguments))
            seconds.append(time.perf_counter() - started)
            valid, complaint = validate_fn(outputs[-1]) if validate_fn else (True, None)
            if not valid:
                complaints.append(complaint or "The result is not valid.")
        metrics = aggregate_metrics_fn(outputs) if aggregate_metrics_fn else {"num_successful_runs": len(outputs)}
    except Exception as error:
        metrics = {"combined_score": 0.0}
        complaints.insert(0, f"{type(error).__name__}: {error}")
    metrics.pop("extra_data", None)
    metrics |= {
        "execution_time_mean": statistics.fmean(seconds or [0.0]),
        "execution_time_std": statistics.pstdev(seconds or [0.0]),
        "num_valid_runs": max(0, len(outputs) - len(complaints)),
        "num_invalid_runs": len(complaints),
        "all_validation_errors": list(dict.fromkeys(complaints)),
    }
    first = complaints[0] if complaints else None
    save_json_results(results_dir, metrics, not complaints, first)
    return metrics, not complaints, first

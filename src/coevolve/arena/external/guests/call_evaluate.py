"""Calls an OpenEvolve evaluator, stage by stage, and writes down what it returned.

The one argument is JSON: the paths `evaluator`, `program` and `result`, the `cascade` of thresholds, and `arguments`.
"""

import asyncio
import importlib.util
import inspect
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def fitness(metrics: dict[str, Any]) -> float:
    if type(metrics.get("combined_score")) in (int, float):
        return float(metrics["combined_score"])
    numbers = [value for value in metrics.values() if type(value) in (int, float)]
    return float(sum(numbers) / len(numbers)) if numbers else float("nan")


def stages(order: dict[str, Any]) -> list[Callable[[str], Any]]:
    path = os.path.abspath(order["evaluator"])
    sys.path.insert(0, os.path.dirname(path))
    spec = importlib.util.spec_from_file_location(os.path.basename(path).removesuffix(".py"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found: list[Callable[[str], Any]] = []
    while order["cascade"] and len(found) < 3 and hasattr(module, name := f"evaluate_stage{len(found) + 1}"):
        found.append(getattr(module, name))
    return found or [partial(module.evaluate, **order["arguments"])]


def main() -> None:
    order = json.loads(sys.argv.pop())
    program, target = os.path.abspath(order["program"]), os.path.abspath(order["result"])
    metrics: dict[str, Any] = {}
    artifacts: dict[str, Any] = {}
    for number, stage in enumerate(stages(order)):
        if number and not fitness(metrics) >= (bar := order["cascade"][min(number, len(order["cascade"])) - 1]):
            artifacts["cascade"] = f"It stopped after stage {number}: the next needs a score of {bar}."
            break
        result = stage(program)
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
        if not isinstance(returned := getattr(result, "metrics", result), dict):
            sys.exit(f"The evaluator returned a {type(result).__name__}, not a dict of metrics.")
        metrics |= json.loads(json.dumps(returned, default=plain, skipkeys=True))
        artifacts |= getattr(result, "artifacts", None) or {}
    with open(target, "w", encoding="utf-8") as file:
        json.dump({"metrics": metrics, "artifacts": artifacts}, file, default=plain, skipkeys=True)


if __name__ == "__main__":
    main()

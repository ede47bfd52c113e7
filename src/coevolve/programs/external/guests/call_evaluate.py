"""Calls an OpenEvolve evaluator, stage by stage, and writes down what it returned.

The one argument is JSON: the paths `evaluator`, `program` and `result`, the `cascade` of thresholds, and `arguments`.
"""

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from types import CoroutineType
from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def numbers(metrics: dict[str, Any]) -> dict[str, float]:
    """What OpenEvolve carries from stage to stage: flags count as numbers there, and `error` is left out."""
    return {name: float(each) for name, each in metrics.items() if isinstance(each, int | float) and name != "error"}


def passes(metrics: dict[str, Any], threshold: float) -> bool:
    kept = numbers(metrics)
    return bool(kept) and kept.get("combined_score", sum(kept.values()) / len(kept)) >= threshold


def stages(order: dict[str, Any]) -> list[Callable[[str], Any]]:
    path = os.path.abspath(order["evaluator"])
    sys.path.insert(0, os.path.dirname(path))
    spec = importlib.util.spec_from_file_location(os.path.basename(path).removesuffix(".py"), path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    found: list[Callable[[str], Any]] = []
    most = min(3, len(order["cascade"]) + 1) if order["cascade"] else 0
    while len(found) < most and hasattr(module, name := f"evaluate_stage{len(found) + 1}"):
        found.append(getattr(module, name))
    return found or [partial(module.evaluate, **order["arguments"])]


def call(stage: Callable[[str], Any], program: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The stage's metrics, as plain data, and its artifacts."""
    result = stage(program)
    if isinstance(result, CoroutineType):
        import asyncio  # It takes longer to load than most evaluators take to run.

        result = asyncio.run(result)
    if not isinstance(metrics := getattr(result, "metrics", result), dict):
        raise TypeError(f"The evaluator returned a {type(result).__name__}, not a dict of metrics.")
    return json.loads(json.dumps(metrics, default=plain, skipkeys=True)), dict(getattr(result, "artifacts", None) or {})


def cascade(order: dict[str, Any], program: str) -> dict[str, Any]:
    """As in OpenEvolve, a later stage that raises leaves the score of the stages before it."""
    first, *later = stages(order)
    metrics, artifacts = call(first, program)
    for number, (stage, threshold) in enumerate(zip(later, order["cascade"], strict=False), 2):
        if not passes(metrics, threshold):
            artifacts["cascade"] = f"It stopped after stage {number - 1}: the next needs a score of {threshold}."
            break
        try:
            more, notes = call(stage, program)
        except Exception:
            artifacts[f"stage {number} raised"] = traceback.format_exc(limit=-2).replace(os.getcwd(), ".")
            return {"metrics": metrics | {f"stage{number}_passed": 0.0}, "artifacts": artifacts, "raised": True}
        told = metrics | more
        metrics = numbers(metrics) | numbers(more)
        artifacts |= {name: value for name, value in told.items() if name not in metrics} | notes
    return {"metrics": metrics, "artifacts": artifacts}


def main() -> None:
    order = json.loads(sys.argv.pop())
    program, target = os.path.abspath(order["program"]), os.path.abspath(order["result"])
    result = cascade(order, program)
    with open(target, "w", encoding="utf-8") as file:
        json.dump(result, file, default=plain, skipkeys=True)


if __name__ == "__main__":
    main()

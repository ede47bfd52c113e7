"""From the files that an external evaluator wrote to a trial. A trial's metrics and feedback may reach a prompt."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from coevolve.core.execution import Completed
from coevolve.core.trial import Trial

SCORE = "combined_score"
AVERAGED, RAISED = "averaged", "raised"
FEEDBACK_CHARS, ERROR_CHARS, MOST_METRICS = 4000, 1500, 32


def read_openevolve(done: Completed, path: str) -> Trial:
    """The trial's detail names the metrics whose mean stands in for a score, and says if a later stage raised."""
    result = _object(done, path)
    if done.status != "ok" or result is None:
        return _broken(done)
    metrics, artifacts = _mapping(result.get("metrics")), _mapping(result.get("artifacts"))
    detail: dict[str, Any] = {RAISED: True} if result.get("raised") else {}
    if SCORE in metrics:
        score = _number(metrics[SCORE])
    else:
        numbers = {name: each for name, each in metrics.items() if isinstance(each, float) and not math.isnan(each)}
        score = fmean(numbers.values()) if numbers and all(abs(each) < 1e300 for each in numbers.values()) else None
        detail[AVERAGED] = list(numbers)[:MOST_METRICS]
    return replace(_trial(score, metrics, artifacts), detail=detail or None)


def completed(trial: Trial) -> bool:
    """Whether it has a score, and no stage of its evaluation raised."""
    return trial.ok and (trial.detail or {}).get(RAISED) is not True


def averaged(trial: Trial) -> list[str]:
    """The metrics whose mean is its score. Empty where the evaluator gave a score of its own."""
    names = (trial.detail or {}).get(AVERAGED)
    return names if isinstance(names, list) else []


def read_shinka(done: Completed, folder: str) -> Trial:
    """Private metrics go into the trial's detail, and what the evaluator printed is dropped: it often repeats them."""
    metrics, verdict = _object(done, f"{folder}/metrics.json"), _object(done, f"{folder}/correct.json")
    if done.status not in ("ok", "exit") or metrics is None or verdict is None:
        return _broken(done)
    notes = {"error": verdict.get("error"), "feedback": metrics.get("text_feedback")}
    trial = _trial(_number(metrics.get(SCORE)), _mapping(metrics.get("public")), notes)
    if not verdict.get("correct"):
        return Trial("incorrect", feedback=_said(notes) or "The evaluator says that it is not correct.")
    return Trial(trial.status, trial.metrics, trial.feedback, detail=_finite(_mapping(metrics.get("private"))))


def _trial(score: float | None, metrics: Mapping[str, Any], notes: Mapping[str, Any]) -> Trial:
    words = {name: value for name, value in metrics.items() if _number(value) is None}
    feedback = _said({**words, **notes})
    if score is None or not math.isfinite(score):
        return Trial("no_score", feedback=f"The evaluator gave no finite {SCORE}.\n{feedback}".strip())
    return Trial(metrics={SCORE: score} | _finite(metrics) | {SCORE: score}, feedback=feedback)


def _broken(done: Completed) -> Trial:
    if done.status == "ok":
        return Trial("no_score", feedback="The evaluator ended without writing its results.")
    # Only a traceback or an exit's own message, and not what was logged before it.
    _, start, rest = done.stderr.rpartition("Traceback (most recent call last):")
    last = (start + rest if start else rest.strip().rpartition("\n")[2])[-ERROR_CHARS:]
    return Trial("error" if done.status == "exit" else done.status, feedback=f"{done.message}\n{last}".strip())


def _said(notes: Mapping[str, Any]) -> str:
    notes = {name: value for name, value in notes.items() if value is not None and value != ""}
    share = max(200, FEEDBACK_CHARS // max(1, len(notes)))
    return "\n".join(f"{name}: {str(value)[:share]}" for name, value in notes.items())[:FEEDBACK_CHARS]


def _object(done: Completed, path: str) -> Mapping[str, Any] | None:
    try:
        found = json.loads(done.files[path], parse_int=float)
    except (KeyError, ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _mapping(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _number(value: Any) -> float | None:
    return value if isinstance(value, float) else None


def _finite(metrics: Mapping[str, Any]) -> dict[str, float]:
    kept = [(name, value) for name, value in metrics.items() if _number(value) is not None and math.isfinite(value)]
    return dict(kept[:MOST_METRICS])

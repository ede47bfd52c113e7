"""What a memory task is after, and so how its contexts are graded."""

from collections.abc import Mapping, Sequence
from typing import Any

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model
from coevolve.core.errors import InputError, did_you_mean
from coevolve.memory.evolving.grading import AnswerGrader, Grader
from coevolve.memory.evolving.metrics import RETRIEVAL_METRICS
from coevolve.tuning.goal import COSTS, Objectives
from coevolve.tuning.pipeline import Judging

# Halving the context is worth 0.05 of quality.
END_TO_END = {"quality": 1.0, "context_tokens": 0.1}
# Precision and efficiency alone are won by a context of one line, so they only part near equals.
RETRIEVING = {"retrieval_recall": 1.0, "retrieval_precision": 0.1, "context_efficiency": 0.02}
RETRIEVING_COMPONENTS = {"retrieval", "storage", "encode", "embedding"}


def question_goal(
    objectives: Mapping[str, str] | Sequence[str] | None, named: set[str], *, weights: Any, scales: Mapping[str, float]
) -> Objectives:
    """From a task's keys. `named` are the components that its `evolve` names, which choose the default objectives."""
    if objectives is None:
        usual = RETRIEVING if named and named <= RETRIEVING_COMPONENTS else END_TO_END
        objectives, weights = list(usual), weights or usual
    if not isinstance(objectives, Mapping):
        objectives = {name: "min" if name in ("context_tokens", *COSTS) else "max" for name in objectives}
    return Objectives.of(objectives, weights=weights, scales=scales)


def grader_for(goal: Objectives, judging: Judging, answerers: Sequence[Model], templates: Templates) -> Grader:
    """Answers are asked for only where an objective, or the task's own judge, needs them. Cost and latency do."""
    if not judging.always and set(goal.names) <= set(RETRIEVAL_METRICS):
        return Grader()
    if not answerers:
        if judging.always:
            raise InputError("The task has a judge, but no model to answer. Set models.answer.", key=("models",))
        require_known(goal, [*RETRIEVAL_METRICS, *COSTS, "quality"], "Other metrics need models.answer.")
        return Grader(quality=True)
    return AnswerGrader(answerer=answerers[0], judge=judging.judge, templates=templates)


def require_known(goal: Objectives, metrics: Sequence[str], note: str = "") -> None:
    if unknown := [name for name in goal.names if name not in metrics]:
        raise InputError(
            f"objectives names {unknown[0]}, which these cases do not measure. "
            f"{did_you_mean(unknown[0], metrics)} {note}".strip(),
            key=("objectives", unknown[0]),
        )

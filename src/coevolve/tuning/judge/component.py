"""The `scoring` component: the parts of a rubric that a calibration run may evolve."""

from collections.abc import Iterable, Mapping
from typing import Any

from coevolve.core.component import CrossoverStrategy, EvolvableComponent
from coevolve.core.errors import InputError
from coevolve.core.parameter import ParameterDef
from coevolve.tuning.judge.rubric import DIMENSIONS, Rubric

SCORING = "scoring"
AGREEMENT = "correlation_with_human"
STANDARD_RANGES = {
    "factual_accuracy": (0.1, 0.5),
    "completeness": (0.1, 0.5),
    "relevance": (0.1, 0.5),
    "coherence": (0.1, 0.3),
}
MOST_EXAMPLES = 4


def weight_name(dimension: str) -> str:
    return "factual_weight" if dimension == "factual_accuracy" else f"{dimension}_weight"


def scoring_component(
    rubric: Rubric | None = None, evolve: Iterable[str] = ("weights", "prompt")
) -> EvolvableComponent:
    """The rubric is the default. `evolve` picks among "weights", "prompt" and "examples"."""
    rubric, parameters = rubric or Rubric(), {}
    if "prompt" in evolve:
        parameters["prompt"] = ParameterDef(type="prompt", default=rubric.prompt, description="A judge's instructions.")
    if "examples" in evolve:
        parameters["examples"] = ParameterDef(type="examples", min=0, max=MOST_EXAMPLES)
    if "weights" in evolve:
        standard = rubric.dimensions.keys() == DIMENSIONS.keys() and rubric.shares.keys() == STANDARD_RANGES.keys()
        for name, share in rubric.shares.items():
            low, high = STANDARD_RANGES[name] if standard else (0.0, 1.0)
            weight = ParameterDef(type="float", min=min(low, share), max=max(high, share), default=share)
            parameters[weight_name(name)] = weight
    return EvolvableComponent(
        parameters=parameters,
        crossover=CrossoverStrategy.BLEND,
        metrics={AGREEMENT: "max"},
        description="How a judge rates an answer.",
    )


def rubric_of(scoring: Mapping[str, Any], start: Rubric) -> Rubric:
    """The rubric that these values of the component stand for. Weights that are all 0 count equally."""
    weights = {name: scoring.get(weight_name(name), share) for name, share in start.shares.items()}
    changes = {
        "prompt": scoring.get("prompt", start.prompt),
        "examples": [*start.examples, *scoring.get("examples", ())],
        "weights": weights if any(weights.values()) else dict.fromkeys(weights, 1.0),
    }
    return start.model_copy(update=changes)


def refuse_own_judge(components: Iterable[str]) -> None:
    """For a task whose answers the product scores."""
    if SCORING in components:
        raise InputError(
            "A task cannot evolve `scoring`, which is its own judge: the search would make the judge lenient, and not "
            "the answers good. Evolve it against people's ratings in a task of `kind: calibrate`, and name that "
            "run's best/judge.json as `judge` here. If this component is your pipeline's own, rename it.",
            key=("components", SCORING),
        )

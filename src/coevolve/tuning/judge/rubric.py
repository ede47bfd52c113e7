"""What a judge is asked, and how its marks combine: the task's `judge` key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from coevolve.core.errors import InputError, did_you_mean

PROMPT = (
    "You judge an answer to a query. Compare it with the expectation where there is one, and otherwise with the "
    "context. Be strict: a vague answer that avoids the specific fact is not accurate, and length earns nothing."
)
DIMENSIONS = {
    "factual_accuracy": "Is all that the answer claims true?",
    "completeness": "Does it cover all that the query asks for?",
    "relevance": "Does it keep to the query?",
    "coherence": "Is it clear, and consistent with itself?",
    "context_use": "Does it use what matters in the context?",
}
WEIGHTS = {"factual_accuracy": 0.30, "completeness": 0.25, "relevance": 0.25, "coherence": 0.20}
# The other tags of a verdict, and the other metrics of a score.
RESERVED = frozenset({"verdict", "rationale", "suggestions", "confidence", "quality", "efficiency", "context_tokens"})


class Rubric(BaseModel):
    """A dimension that `weights` leaves out is reported, and does not count toward quality."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    prompt: str = Field(PROMPT, description="The judge's instructions.")
    dimensions: dict[str, str] = Field(DIMENSIONS, min_length=1, description="Each name, with its question.")
    weights: dict[str, Annotated[float, Field(ge=0)]] | None = Field(None, description="By dimension. Normalised.")
    examples: list[dict[str, Any]] = Field([], description="Cases with an answer and a rating from 0 to 1.")

    @property
    def shares(self) -> dict[str, float]:
        """The weights, summing to 1. A rubric with dimensions of its own and no weights counts them equally."""
        standard = self.dimensions.keys() == DIMENSIONS.keys()
        weights = self.weights or (WEIGHTS if standard else dict.fromkeys(self.dimensions, 1.0))
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def quality(self, marks: Mapping[str, float]) -> float:
        return round(sum(share * marks[name] for name, share in self.shares.items()), 12)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in self.dimensions:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in RESERVED:
                raise ValueError(
                    f"{name!r} cannot name a dimension. Use lower-case letters, digits and underscores, and none of "
                    + ", ".join(sorted(RESERVED))
                )
        for name in self.weights or ():
            if name not in self.dimensions:
                raise ValueError(f"weights names {name}, which is no dimension. {did_you_mean(name, self.dimensions)}")
        if self.weights is not None and not any(self.weights.values()):
            raise ValueError("every weight is 0, so no answer would have a quality. Raise one")
        for number, example in enumerate(self.examples, 1):
            rating = example.get("rating")
            if "answer" not in example or not isinstance(rating, int | float) or not 0 <= rating <= 1:
                raise ValueError(f"example {number} needs an answer, and a rating from 0 to 1")
        return self


def load_rubric(given: Rubric | Path | None, folder: Path) -> Rubric:
    """A path names the judge.json of a calibration run."""
    if not isinstance(given, Path):
        return given or Rubric()
    try:
        return Rubric.model_validate_json((folder / given).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        problem = f"cannot be read ({getattr(error, 'strerror', None) or 'not UTF-8'})"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"is not a rubric ({' '.join([*map(str, first['loc']), first['msg']])})"
    raise InputError(f"judge names {given}, which {problem}. Name a calibration's best/judge.json.", key=["judge"])

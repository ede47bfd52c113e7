"""What a judge makes of one answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import ceil

from coevolve.core.identity import Json

CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class OutputScore:
    """`quality`, each of the rubric's `dimensions` and each of the `checks` made by code lie from 0 to 1.

    `judged_by` is the model's name, or "code" where no model judged; there are then no dimensions.
    """

    quality: float
    context_tokens: int
    judged_by: str
    dimensions: Mapping[str, float] = field(default_factory=dict)
    checks: Mapping[str, float] = field(default_factory=dict)
    rationale: str = ""
    suggestions: tuple[str, ...] = ()
    confidence: float | None = None

    @property
    def factual_accuracy(self) -> float | None:
        return self.dimensions.get("factual_accuracy")

    @property
    def completeness(self) -> float | None:
        return self.dimensions.get("completeness")

    @property
    def relevance(self) -> float | None:
        return self.dimensions.get("relevance")

    @property
    def coherence(self) -> float | None:
        return self.dimensions.get("coherence")

    @property
    def context_use(self) -> float | None:
        return self.dimensions.get("context_use")

    @property
    def efficiency(self) -> float:
        """Quality for each 1,000 tokens of context, and 0 for an empty context."""
        return 1000 * self.quality / self.context_tokens if self.context_tokens else 0.0

    @property
    def metrics(self) -> dict[str, float]:
        """Every figure, by the name that an objective can use."""
        totals = {"quality": self.quality, "efficiency": self.efficiency, "context_tokens": self.context_tokens}
        return {**self.dimensions, **self.checks, **totals}

    @property
    def feedback(self) -> str:
        """What a model that rewrites a prompt is told."""
        return " ".join(filter(None, [self.rationale, *(f"Suggestion: {each}" for each in self.suggestions)]))

    @property
    def detail(self) -> dict[str, Json]:
        """What a trial keeps of it."""
        return {"suggestions": self.suggestions, "score": asdict(self)}


@dataclass(frozen=True, slots=True)
class Unscored:
    """The judge gave no readable verdict. This is a judge's error: neither a pass nor a zero."""

    reason: str


def estimated_tokens(text: str) -> int:
    """For a pipeline that does not count its own."""
    return ceil(len(text.strip()) / CHARACTERS_A_TOKEN)

"""The champion against another system, on the same cases and with the same judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from coevolve.core.identity import Json
from coevolve.tuning.comparison import Comparison
from coevolve.tuning.goal import EFFICIENCY
from coevolve.tuning.results import CaseResult
from coevolve.tuning.scorer import Scorer

# A system may give up this much quality if its efficiency rises by more than that much.
QUALITY_SLACK, EFFICIENCY_RISE = 0.05, 0.1


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """Another scorer, other values, or both. `config` is nested, and what it leaves out is as in the start."""

    name: str = "baseline"
    scorer: Scorer | None = None
    config: Mapping[str, Json] | None = None


@dataclass(frozen=True, kw_only=True)
class BaselineComparison:
    """The champion against a baseline on `cases` that are held out, unless there are none.

    Quality is the metric `quality` where there is one, and otherwise the first objective, as `measure` says. Efficiency
    is quality for each 1,000 tokens of context, and None where no tokens are reported. Gains are positive for better,
    and lie between their `low` and `high` with 95% confidence; with under six cases there is no interval.
    `results` and `baseline_results` are each side's cases, with their answers, contexts and scores.
    """

    name: str
    measure: str
    cases: int
    held_out: bool
    baseline_quality: float
    quality: float
    quality_gain: float
    quality_low: float | None
    quality_high: float | None
    baseline_efficiency: float | None = None
    efficiency: float | None = None
    efficiency_gain: float | None = None
    efficiency_low: float | None = None
    efficiency_high: float | None = None
    results: Sequence[CaseResult] = field(default=(), repr=False, hash=False)
    baseline_results: Sequence[CaseResult] = field(default=(), repr=False, hash=False)

    @property
    def is_better(self) -> bool:
        """Quality rose, or fell by at most 0.05 while efficiency rose by more than 0.1. It goes by the means."""
        leaner = self.efficiency_gain is not None and self.efficiency_gain > EFFICIENCY_RISE
        return self.quality_gain > 0 or (leaner and self.quality_gain >= -QUALITY_SLACK - 1e-12)


def figures_of(comparison: BaselineComparison) -> dict[str, Json]:
    return {name: value for name, value in vars(comparison).items() if name not in ("results", "baseline_results")}


def compared(name: str, comparison: Comparison, *, held_out: bool) -> BaselineComparison:
    judged, efficiency = comparison.metric("quality"), comparison.metric(EFFICIENCY)
    quality = judged or comparison.objective(0)
    return BaselineComparison(
        name=name,
        measure="quality" if judged else comparison.goal.names[0],
        cases=comparison.count,
        held_out=held_out,
        baseline_quality=quality.before,
        quality=quality.after,
        quality_gain=quality.gain.mean,
        quality_low=quality.gain.low,
        quality_high=quality.gain.high,
        baseline_efficiency=efficiency.before if efficiency else None,
        efficiency=efficiency.after if efficiency else None,
        efficiency_gain=efficiency.gain.mean if efficiency else None,
        efficiency_low=efficiency.gain.low if efficiency else None,
        efficiency_high=efficiency.gain.high if efficiency else None,
    )

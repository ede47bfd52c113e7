"""One configuration's result on each case, as a user reads it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

from coevolve.core.context import Context
from coevolve.core.identity import Json, content_id
from coevolve.core.trial import OK
from coevolve.tuning.goal import Objectives
from coevolve.tuning.judge.score import OutputScore
from coevolve.tuning.scores import Scores


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    """`case` is the case's id, or "#3" for the third of a file with no ids.

    `score` is the task's measure, and None where the case failed: `status` is then not "ok", and `feedback` says why.
    `output_score` is the judge's verdict on a judged answer. With `search.repeats`, `score` is the mean, and the rest
    is from one repeat. Where the measure is a correlation, `score` is the judge's rating.
    """

    case: str
    status: str
    score: float | None
    metrics: Mapping[str, float]
    feedback: str = ""
    answer: str | None = None
    context: str = field(default="", repr=False)
    output_score: OutputScore | None = None


def case_results(row: Scores, goal: Objectives) -> list[CaseResult]:
    """For the cases that it met, in the order of their ids."""
    results, scores = [], (goal.sign * row.values @ goal.coefficients).tolist()
    for place, trial in sorted(row.trials.items()):
        detail, failed = trial.detail if isinstance(trial.detail, dict) else {}, place in row.causes
        results.append(
            CaseResult(
                case=row.cases[place].name,
                status=row.causes.get(place, OK),
                score=None if failed else scores[place],
                metrics=dict(trial.metrics),
                feedback=row.explain(place) if failed else trial.feedback,
                answer=detail.get("answer"),
                context=detail.get("context", ""),
                output_score=_output_score(detail.get("score")),
            )
        )
    return sorted(results, key=lambda result: _natural(result.case))


def _natural(name: str) -> list[tuple[int, str]]:
    """A key by which "#9" comes before "#10"."""
    return [(len(part) * (at % 2), part) for at, part in enumerate(re.split(r"(\d+)", name))]


async def journalled(results: Iterable[CaseResult], context: Context) -> list[str]:
    """The key of a memo that holds them. They are too long for a conclusion, which is read often."""
    data = [asdict(each) for each in results]
    key = ["case results", content_id(data)]

    async def kept() -> Json:
        return data

    await context.remember(key, kept)
    return key


def restored(data: Iterable[Json]) -> list[CaseResult]:
    return [CaseResult(**each | {"output_score": _output_score(each["output_score"])}) for each in data]


def _output_score(data: Json) -> OutputScore | None:
    return OutputScore(**data | {"suggestions": tuple(data["suggestions"])}) if data else None

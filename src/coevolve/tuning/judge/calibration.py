"""A calibration run: the judge evolves, and people's ratings are what does not."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Model
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.core.parameter import is_number, shown
from coevolve.core.trial import FREE, Trial
from coevolve.core.usage import Usage
from coevolve.tuning.cases import DataCase
from coevolve.tuning.judge.component import SCORING, rubric_of
from coevolve.tuning.judge.judges import JudgedAnswer, ModelJudge
from coevolve.tuning.judge.rubric import Rubric
from coevolve.tuning.judge.score import Unscored
from coevolve.tuning.scorer import UNSCORED, Config

RATING, MARKS = "human_rating", "marks"


@dataclass(frozen=True)
class Calibration:
    """Fits `tuning.scorer.Scorer`. With no `model`, each case holds the `marks` that a judge gave it before.

    `scale` is the lowest and the highest rating of the training cases. With `asks_anew`, more than the weights evolves,
    so each candidate needs verdicts of its own.
    """

    start: Rubric
    model: Model | None
    templates: Templates
    scale: tuple[float, float]
    asks_anew: bool
    # Each verdict is journalled as it arrives, so a batch that is cut short loses nothing that was paid for.
    batch_size: int = 64

    @property
    def fingerprint(self) -> Mapping[str, str]:
        return {"judge": self._judge(self.start).fingerprint if self.model else content_id(self.start.model_dump())}

    @property
    def verdict_cost(self) -> Usage:
        return self._judge(self.start).estimate() if self.model else FREE

    @property
    def cost(self) -> Usage:
        return self.verdict_cost if self.asks_anew else FREE

    def rubric(self, config: Config) -> Rubric:
        scoring = dict(config[SCORING])
        scoring["examples"] = [self._example(fields) for fields in scoring.get("examples", ())]
        return rubric_of(scoring, self.start)

    def files(self, config: Config) -> dict[str, str]:
        return {"judge.json": json.dumps(self.rubric(config).model_dump(), indent=2, ensure_ascii=False) + "\n"}

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        rubric = self.rubric(config)
        if self.model is None:
            return [Trial(metrics=self._metrics(rubric.quality(case.fields[MARKS]), case)) for case in cases]
        return await context.gather([partial(self._ask, self._judge(rubric), case) for case in cases])

    async def _ask(self, judge: ModelJudge, case: DataCase, context: Context) -> Trial:
        answer = JudgedAnswer(str(case.fields["answer"]), str(case.fields.get("context") or ""))
        score = await judge.score(case.fields, answer, context)
        if isinstance(score, Unscored):
            return Trial(UNSCORED, feedback=score.reason)
        metrics = self._metrics(score.quality, case)
        feedback = (
            f"From 0 to 1, people gave {metrics['human']:.2f} and the judge {score.quality:.2f}: {score.rationale}"
        )
        return Trial(metrics=metrics, feedback=feedback, detail={"judge": judge.label})

    def _judge(self, rubric: Rubric) -> ModelJudge:
        assert self.model
        return ModelJudge(self.model, rubric, self.templates)

    def _metrics(self, quality: float, case: DataCase) -> dict[str, float]:
        return {"rating": quality, "human": self._share(case.fields[RATING])}

    def _share(self, rating: float) -> float:
        low, high = self.scale
        return (rating - low) / (high - low)

    def _example(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        shown_fields = {name: value for name, value in fields.items() if name not in (RATING, MARKS)}
        return shown_fields | {"rating": round(self._share(fields[RATING]), 2)}


def rating_scale(train: Sequence[DataCase]) -> tuple[float, float]:
    ratings = [float(case.fields[RATING]) for case in train]
    if min(ratings) == max(ratings):
        raise InputError(
            f"Every training case has the {RATING} {ratings[0]:g}, so there is no ranking to agree with. "
            "Add answers that people rated differently.",
            key=["cases"],
        )
    return min(ratings), max(ratings)


def check_case(case: DataCase, rubric: Rubric, *, marked: bool) -> None:
    """`marked` cases carry a judge's marks, and the others the answer to judge."""
    fields, problem = case.fields, ""
    marks = fields.get(MARKS)
    if not (is_number(fields.get(RATING)) or isinstance(fields.get(RATING), bool)):
        problem = f"has the {RATING} {shown(fields.get(RATING))}. Give people's rating: a number, or true or false"
    elif not marked and fields.get("answer") is None:
        problem = "has no answer. Give the text that people rated"
    elif marked:
        for name in rubric.shares:
            mark: Any = marks.get(name) if isinstance(marks, Mapping) else None
            if not is_number(mark) or not 0 <= mark <= 1:
                problem = f"has {shown(mark)} for {MARKS}.{name}. Give the judge's mark, from 0 to 1"
    if problem:
        raise InputError(f"Case {case.name} {problem}.", key=["cases"])

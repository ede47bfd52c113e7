"""A calibration task: a judge's weights, prompt and examples evolve to agree with people's ratings."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from coevolve.api.kinds.tune import Cases, TuningKeys
from coevolve.api.task import Resources, Task
from coevolve.core.errors import InputError
from coevolve.core.space import Space
from coevolve.core.usage import Usage
from coevolve.engine.job import Estimate, Job
from coevolve.tuning.goal import Objectives
from coevolve.tuning.job import TuningJob
from coevolve.tuning.judge.calibration import MARKS, Calibration, check_case, rating_scale
from coevolve.tuning.judge.component import AGREEMENT, SCORING, scoring_component
from coevolve.tuning.judge.judges import sole
from coevolve.tuning.judge.rubric import Rubric, load_rubric
from coevolve.tuning.split import HOLDOUT

Part = Literal["weights", "prompt", "examples"]
PURPOSE = "The prompt instructs a judge of answers. Its marks should rank the answers as people's ratings do."


class CalibrateTask(Task):
    """Each case holds a `human_rating`, and either the `answer` to judge or the `marks` that a judge gave it."""

    cases: Cases = Field(description="A file of rated answers, or the cases themselves.")
    holdout: float = Field(HOLDOUT, description="The share of the cases that is kept for the verdict.")
    split_seed: int | None = Field(None, description="The seed of the split. Left out, search.seed.")
    test: Cases = Field(None, description="More cases, scored only at the end. The verdict then rests on them.")
    judge: Rubric | Path | None = Field(None, description="The rubric to start from.")
    evolve: list[Part] = Field(["weights"], min_length=1, description="The parts of the rubric that are free.")

    async def _build(self, resources: Resources) -> Job:
        shared = {key: getattr(self, key) for key in ("cases", "holdout", "split_seed", "test", "templates")}
        keys = TuningKeys(description=PURPOSE, **shared)
        split, rubric = keys._split(resources), load_rubric(self.judge, resources.folder)
        cases = [*split.train, *split.holdout, *split.test]
        asks_anew, models = set(self.evolve) != {"weights"}, resources.roles.chat("judge")
        marked = not asks_anew and (all if models else any)(MARKS in case.fields for case in cases)
        if not marked and not models:
            other = "" if asks_anew else f", or give each case the {MARKS} that a judge gave it"
            raise InputError(f"No model is set that could judge the answers. Set models.judge{other}.", key=["models"])
        for case in cases:
            check_case(case, rubric, marked=marked)
        model = None if marked else sole(models)
        scorer = Calibration(rubric, model, keys._templates(resources), rating_scale(split.train), asks_anew)
        return CalibrationJob(
            first_verdicts=Usage() if asks_anew else scorer.verdict_cost * len(cases),
            space=Space({SCORING: scoring_component(rubric, self.evolve)}),
            split=split,
            scorer=scorer,
            goal=Objectives.of({AGREEMENT: "max"}),
            settings=resources.settings,
            budget=resources.budget,
            seeds=resources.seeds,
            rewriter=keys._rewriter(split, resources),
            files=scorer.files,
        )


class CalibrationJob(TuningJob):
    """Where only weights evolve, the seed pays for the verdicts, and every later candidate reuses them."""

    def __init__(self, *, first_verdicts: Usage, **parts: Any) -> None:
        super().__init__(**parts)
        self._first_verdicts = first_verdicts

    def estimate(self) -> Estimate:
        estimate, reused = super().estimate(), self._first_verdicts.calls > 0
        return replace(estimate, seeds=estimate.seeds + self._first_verdicts, replies_reused=reused)

"""A memory task, made ready for the engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.identity import Json
from coevolve.core.settings import Settings
from coevolve.core.space import Space, flat
from coevolve.core.trial import FREE
from coevolve.core.usage import Budget
from coevolve.embeddings.evolution import CAPABILITY, COMPONENT
from coevolve.memory.config import as_released, complete, from_state
from coevolve.memory.evolving import suites
from coevolve.memory.evolving.grading import Grader
from coevolve.memory.evolving.inert import inert_parameters
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase, question_case
from coevolve.memory.evolving.scorers import MemoryScorer, PlainScorer, Stages, StageScorer
from coevolve.memory.evolving.space import memory_space
from coevolve.memory.language.stage_metrics import STAGE_METRICS
from coevolve.tuning.baseline import Baseline
from coevolve.tuning.cases import DataCase
from coevolve.tuning.goal import Objectives
from coevolve.tuning.job import TuningJob
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.scorer import Config, Scorer
from coevolve.tuning.split import Split

# Senses can only evolve against questions if retrieval heeds them.
HEEDING_SENSES = {"retrieval.synset_filter_strictness": 0.5}


@dataclass(frozen=True, kw_only=True)
class MemoryPlan:
    """What a task's cases allow. `stage` is the language stage that they score alone, or None if they are `questions`.

    `held` are the values that the task states and does not evolve. `inert` parameters change no context of these cases.
    """

    stages: Stages
    split: Split
    stage: str | None
    questions: Mapping[str, QuestionCase]
    space: Space
    held: Mapping[str, Json]
    inert: Sequence[str]

    @classmethod
    async def of(
        cls,
        stages: Stages,
        split: Split,
        bases: Mapping[str, KnowledgeBase],
        *,
        stated: Mapping[str, Json],
        evolve: Sequence[str] | None,
        constraints: Sequence[str],
    ) -> "MemoryPlan":
        """`stated` are the task's own values to start from, which go before those of its state."""
        cases, named = [*split.train, *split.holdout, *split.test], components_named(evolve)
        stage = _stage_examined(cases, named)
        questions = {} if stage else {case.id: _question(case, bases) for case in cases}
        implied = HEEDING_SENSES if "wsd" in named and not stage else {}
        given = as_released({**implied, **(from_state(stages.embedding.state) or {}), **stated})
        checked = flat(complete(given, [model.name for model in stages.models]))
        space = memory_space(
            stages,
            {name: checked[name] for name in given},
            evolve=evolve or (stage and [stage]) or evolve,
            constraints=constraints,
            questions=list(questions.values()),
        )
        inert = [] if stage else await inert_parameters(space, stages, [questions[case.id] for case in split.train])
        if live := [name for name in space.free if name not in inert]:
            space = space.freeing(live)
        held = {name: checked[name] for name in stated if name not in space.free}
        return cls(stages=stages, split=split, stage=stage, questions=questions, space=space, held=held, inert=inert)


class MemoryJob(TuningJob):
    """`grader` and `plain`, the settings of plain RAG, are for questions. A language stage alone needs neither."""

    def __init__(
        self,
        plan: MemoryPlan,
        *,
        goal: Objectives,
        grader: Grader | None,
        plain: Mapping[str, Any],
        settings: Settings,
        budget: Budget,
        seeds: Sequence[Mapping[str, Json]],
        rewriter: Rewriter | None,
    ) -> None:
        stages, facts, baseline = plan.stages, plan.stages.embedding.facts, None
        scorer: Scorer
        if grader is None:
            assert plan.stage is not None
            scorer = StageScorer(stages=stages, metric=STAGE_METRICS[plan.stage], component=plan.stage)
        else:
            facts["Scored by"] = grader.label
            scorer = MemoryScorer(stages=stages, grader=grader, questions=plan.questions)
            rival = PlainScorer(stages=stages, grader=grader, questions=plan.questions, **plain)
            baseline = Baseline(name="plain RAG", scorer=rival)
        if plan.inert:
            facts["Not evolved, as they change nothing on these cases"] = ", ".join(plan.inert)
        super().__init__(
            space=plan.space,
            split=plan.split,
            scorer=scorer,
            goal=goal,
            settings=settings,
            budget=budget,
            # What the task holds at a stated value stays so, whatever an earlier phase had.
            seeds=[as_released(flat(seed)) | dict(plan.held) for seed in seeds],
            baseline=baseline,
            rewriter=rewriter,
            files=self._saved,
            facts=facts,
        )
        self._plan, self._free_of_charge = plan, scorer.cost == FREE

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        lines = list(await super().check(context, run_pipeline=run_pipeline or self._free_of_charge))
        split, questions = self._plan.split, self._plan.questions
        if self._plan.stage:
            return lines
        cases = [*split.train, *split.holdout, *split.test]
        if missing := suites.shortfall((case.category, questions[case.id].base) for case in cases):
            context.warn(
                "suite_shortfall",
                f"The suite is short of cases, by category: {suites.described(missing)}. What is tuned on it "
                "may fail on such questions. Add cases, and give each its category.",
            )
        return lines if missing else [*lines, "Suite: every category has enough cases."]

    def _saved(self, best: Config) -> Mapping[str, str]:
        """A `max_tokens` that the cases did not choose would hold back a later model, or cut longer sources short."""
        plan = self._plan
        if CAPABILITY in plan.held or (CAPABILITY in plan.space.free and CAPABILITY not in plan.inert):
            return plan.stages.embedding.finish(best)
        chosen = {name: values for name, values in best.items() if name != COMPONENT}
        return {"config.json": json.dumps(chosen, indent=2) + "\n", **plan.stages.embedding.finish(chosen)}


def components_named(evolve: Sequence[str] | None) -> set[str]:
    return {name.partition(".")[0] for name in evolve or ()}


def _stage_examined(cases: Sequence[DataCase], named: set[str]) -> str | None:
    """The language stage that the cases are for, or None for questions."""
    first = cases[0].fields
    stage = (
        None
        if "query" in first
        else next((name for name, metric in STAGE_METRICS.items() if metric.field in first), None)
    )
    if stage is None:
        return None
    if others := sorted(named - {stage}):
        raise InputError(
            f"evolve names {others[0]}, but the cases have {STAGE_METRICS[stage].field}, and so score {stage} alone. "
            "Give cases with a query to evolve other stages.",
            key=("evolve",),
        )
    for case in cases:
        try:
            STAGE_METRICS[stage].check(case.fields)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"Case {case.name}: {error}", key=("cases",)) from None
    return stage


def _question(case: DataCase, bases: Mapping[str, KnowledgeBase]) -> QuestionCase:
    try:
        return question_case(case.fields, bases)
    except InputError as error:
        raise InputError(f"Case {case.name}: {error}", key=("cases",)) from None

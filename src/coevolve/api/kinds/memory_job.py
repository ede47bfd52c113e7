"""A memory task, made ready for the engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coevolve.api.files.cases import read_cases
from coevolve.api.kinds.memory import MemoryTask
from coevolve.api.task import Resources
from coevolve.core.context import Context
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json
from coevolve.core.space import Space, flat
from coevolve.core.trial import FREE
from coevolve.memory.config import complete, from_state, read_config
from coevolve.memory.evolving import suites
from coevolve.memory.evolving.grading import AnswerGrader, Grader
from coevolve.memory.evolving.metrics import RETRIEVAL_METRICS
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase, question_case
from coevolve.memory.evolving.scorers import MemoryScorer, PlainScorer, Stages, StageScorer
from coevolve.memory.evolving.space import memory_space
from coevolve.memory.language.stage_metrics import STAGE_METRICS
from coevolve.tuning.baseline import Baseline
from coevolve.tuning.cases import DataCase
from coevolve.tuning.goal import Objectives
from coevolve.tuning.job import TuningJob
from coevolve.tuning.scorer import Scorer

# Halving the context is worth 0.05 of quality.
END_TO_END = {"quality": 1.0, "context_tokens": 0.1}
# Precision and efficiency alone are won by a context of one line, so they only part near equals.
RETRIEVING = {"retrieval_recall": 1.0, "retrieval_precision": 0.1, "context_efficiency": 0.02}
RETRIEVING_COMPONENTS = {"retrieval", "storage", "encode", "embedding"}


class MemoryJob(TuningJob):
    """`missing` is the suite's shortfall by category, and None for the cases of a language stage."""

    def __init__(self, *, missing: dict[str, int] | None, scorer: Scorer, **parts: Any) -> None:
        super().__init__(scorer=scorer, **parts)
        self._missing, self._free_of_charge = missing, scorer.cost == FREE

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        lines = list(await super().check(context, run_pipeline=run_pipeline or self._free_of_charge))
        if self._missing:
            context.warn(
                "suite_shortfall",
                f"The suite is short of cases, by category: {suites.described(self._missing)}. What is tuned on it "
                "may fail on such questions. Add cases, and give each its category.",
            )
        return lines if self._missing != {} else [*lines, "Suite: every category has enough cases."]


def memory_job(task: MemoryTask, stages: Stages, resources: Resources) -> MemoryJob:
    named = {name.partition(".")[0] for name in task.evolve or ()}
    if task.cases is None:
        stage = next(iter(named)) if len(named) == 1 and named <= STAGE_METRICS.keys() else None
        bases = {**({} if stage else suites.shipped_knowledge_bases()), **task.knowledge_bases}
        task = task.model_copy(update={"cases": suites.shipped_cases(stage), "knowledge_bases": bases})
    split = task._split(resources)
    cases = [*split.train, *split.holdout, *split.test]
    stage = _stage_examined(cases, named)
    questions = {} if stage else _questions(cases, task.knowledge_bases, resources.folder)
    start, stated = _start(task, stages, resources.folder)
    space = memory_space(
        stages,
        start,
        evolve=task.evolve or (stage and [stage]) or task.evolve,
        constraints=task.constraints,
        experiences=any(question.base.has_experience for question in questions.values()),
    )
    goal = _goal(task, space, stage, retrieving=bool(named) and named <= RETRIEVING_COMPONENTS)
    facts, baseline = stages.embedding.facts, None
    scorer: Scorer
    if stage:
        scorer = StageScorer(stages=stages, metric=STAGE_METRICS[stage], component=stage)
    else:
        grader = _grader(task, goal, space, resources)
        facts["Scored by"] = grader.label
        scorer = MemoryScorer(stages=stages, grader=grader, questions=questions)
        plain = PlainScorer(stages=stages, grader=grader, questions=questions, **task.baseline.model_dump())
        baseline = Baseline(name="plain RAG", scorer=plain)
    # What the task holds at a stated value stays so, whatever an earlier phase had.
    held = {name: value for name, value in stated.items() if name not in space.free}
    return MemoryJob(
        missing=None if stage else suites.shortfall((case.category, questions[case.id].base) for case in cases),
        space=space,
        split=split,
        scorer=scorer,
        goal=goal,
        settings=resources.settings,
        budget=resources.budget,
        seeds=[flat(seed) | held for seed in resources.seeds],
        baseline=baseline,
        rewriter=task._rewriter(split, resources),
        files=stages.embedding.finish,
        facts=facts,
    )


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


def _questions(cases: Sequence[DataCase], bases: Mapping[str, Any], folder: Path) -> dict[str, QuestionCase]:
    shared, questions = {}, {}
    for name, given in bases.items():
        try:
            entries = read_cases(folder / given) if isinstance(given, str | Path) else given
            shared[name] = KnowledgeBase.of(entries, f"knowledge_bases.{name}")
        except InputError as error:
            raise InputError(str(error), key=("knowledge_bases", name)) from None
    for case in cases:
        try:
            questions[case.id] = question_case(case.fields, shared)
        except InputError as error:
            raise InputError(f"Case {case.name}: {error}", key=("cases",)) from None
    return questions


def _start(task: MemoryTask, stages: Stages, folder: Path) -> tuple[dict[str, Json], dict[str, Json]]:
    """The values that replace defaults, and those of them that the task states. The others are the state's."""
    stated = read_config(folder / task.config if isinstance(task.config, Path) else task.config)
    given = {**(from_state(stages.embedding.state) or {}), **stated}
    checked = flat(complete(given, [model.name for model in stages.models]))
    return {name: checked[name] for name in given}, {name: checked[name] for name in stated}


def _goal(task: MemoryTask, space: Space, stage: str | None, *, retrieving: bool) -> Objectives:
    if stage:
        goal = task._goal(space)
        _require_known(goal, list(space.components[stage].metrics))
        return goal
    if task.objectives is not None:
        listed = task.objectives
        directions = listed if isinstance(listed, Mapping) else {name: _direction(name) for name in listed}
        return Objectives.of(directions, weights=task.weights, scales=task.scales)
    weights = RETRIEVING if retrieving else END_TO_END
    return Objectives.of(
        {name: _direction(name) for name in weights}, weights=task.weights or weights, scales=task.scales
    )


def _direction(metric: str) -> str:
    return "min" if metric in ("context_tokens", "latency", "cost") else "max"


def _grader(task: MemoryTask, goal: Objectives, space: Space, resources: Resources) -> Grader:
    """Answers are asked for only where an objective, or the task's own judge, needs them."""
    judging, answerers = task._judging(space, resources), resources.roles.chat("answer")
    if not judging.always and set(goal.names) <= set(RETRIEVAL_METRICS):
        return Grader()
    if not answerers:
        if judging.always:
            raise InputError("The task has a judge, but no model to answer. Set models.answer.", key=("models",))
        _require_known(goal, [*RETRIEVAL_METRICS, "quality"], "Other metrics need models.answer.")
        return Grader(quality=True)
    return AnswerGrader(answerer=answerers[0], judge=judging.judge, templates=task._templates(resources))


def _require_known(goal: Objectives, metrics: Sequence[str], note: str = "") -> None:
    if unknown := [name for name in goal.names if name not in metrics]:
        raise InputError(
            f"objectives names {unknown[0]}, which these cases do not measure. "
            f"{did_you_mean(unknown[0], metrics)} {note}".strip(),
            key=("objectives", unknown[0]),
        )

"""Scoring one configuration on a task's cases, or comparing two, with no search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Verdict
from coevolve.core.context import Context
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json
from coevolve.core.parameter import LISTS, ParameterDef, is_number, shown
from coevolve.core.space import Space, flat
from coevolve.core.usage import Usage
from coevolve.search.intervals import FEWEST, ROUNDING
from coevolve.search.verdict import shown_worse, verdict_on
from coevolve.tuning.baseline import BaselineComparison, compared
from coevolve.tuning.cases import DataCase
from coevolve.tuning.comparison import Comparison, paired_change
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.goal import Objectives
from coevolve.tuning.results import CaseResult, case_results
from coevolve.tuning.scores import Scores, last_line

OCCASION = "eval"


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """One configuration on a task's cases: the mean `score` of `measure`, between `low` and `high` with 95% confidence.

    Where it was compared with another, `evidence` has the gain over that one with its interval, `baseline` has both
    sides' results, and `regressions` are the pairs (its result, the other's) in which it did worse, worst first.
    `worse` says that it was shown to be worse: the whole interval is below zero, or it fails more cases.
    """

    measure: str
    score: float
    low: float | None
    high: float | None
    objectives: Mapping[str, float]
    results: Sequence[CaseResult] = field(repr=False)
    worse: bool = False
    evidence: Verdict | None = None
    baseline: BaselineComparison | None = field(default=None, repr=False)
    regressions: Sequence[tuple[CaseResult, CaseResult]] = field(default=(), repr=False)
    warnings: Sequence[str] = ()
    usage: Usage = field(default_factory=Usage)


class Side(NamedTuple):
    """A configuration, what messages call it, and what runs it."""

    name: str
    candidate: Candidate
    runner: CaseRunner


def completed(name: str, config: Mapping[str, Json], start: Candidate, space: Space, context: Context) -> Candidate:
    """What the configuration leaves out is as in the start. It is scored as it is, even outside the search's bounds."""
    values = dict(start.values)
    for key, value in flat(config).items():
        if (parameter := space.parameters.get(key)) is None:
            raise InputError(f"{name} sets {key}, which is no parameter. {did_you_mean(key, space.parameters)}")
        if (fault := parameter.fault(value)) and not _of_its_type(parameter, value):
            raise InputError(f"{name} sets {key} to {shown(value)}, {fault}. Correct it, or the task.")
        if fault and parameter.type != "examples":
            context.warn(f"{name} {key}", f"{name} sets {key} to {shown(value)}, {fault}. It is scored as it is.")
        values[key] = value if fault else parameter.nearest(value)
    return Candidate.of_values(start.track, values)


def _of_its_type(parameter: ParameterDef, value: Json) -> bool:
    if parameter.numeric:
        return is_number(value) and (parameter.type == "float" or isinstance(value, int))
    return isinstance(value, str) if parameter.type == "prompt" else parameter.type in LISTS and isinstance(value, list)


async def evaluate(own: Side, other: Side | None, cases: Sequence[DataCase], context: Context) -> Evaluation:
    """Raises InputError where there is nothing to go by: no case could be scored, or the other side fails them all."""
    row, reference = await _rows(own, other, cases, context)
    if not (row.met & reference.met).any():
        raise InputError("The budget does not cover one case. Raise it.", key=["budget"])
    if not reference.answered.any():
        why = last_line(reference.explain(min(reference.causes)))
        raise InputError(f"{(other or own).name} could not be scored on any case: {why}")
    if unmet := int((~(row.met & reference.met)).sum()):
        context.warn("budget", f"The budget did not cover {unmet} of the {len(cases)} cases. Raise it to score all.")
    goal = _scaled(own.runner.goal, reference, (other or own).name, context)
    comparison = Comparison(reference, row, goal)
    if not comparison.count:
        raise InputError(f"No case could be scored for both: {last_line(row.explain(min(row.causes)))}")
    for side, each in [(own, row), *([(other, reference)] if other else [])]:
        _warn_of_failures(side.name, each, compared=other is not None, context=context)
    scores = comparison.scores[1]
    mean = paired_change(np.zeros(len(scores)), scores, 1, comparison.cases).gain
    evaluation = Evaluation(
        measure=goal.measure,
        score=mean.mean,
        low=mean.low,
        high=mean.high,
        objectives={name: comparison.objective(column).after for column, name in enumerate(goal.names)},
        results=case_results(row, goal),
    )
    return _against(evaluation, other.name, comparison) if other else evaluation


async def _rows(own: Side, other: Side | None, cases: Sequence[DataCase], context: Context) -> tuple[Scores, Scores]:
    """With no other side, its own row twice. Two configurations of one pipeline take turns."""
    if other and other.runner.scorer is not own.runner.scorer:
        [row] = await own.runner.afresh([own.candidate], cases, OCCASION, context)
        [reference] = await other.runner.afresh([other.candidate], cases, OCCASION, context)
        return row, reference
    candidates = list(dict.fromkeys([own.candidate, (other or own).candidate]))
    rows = await own.runner.afresh(candidates, cases, OCCASION, context)
    return rows[0], rows[-1]


def _scaled(goal: Objectives, reference: Scores, name: str, context: Context) -> Objectives:
    scaled = goal.scaled_by(reference.table(reference.answered))
    if relative := [each for each, scale in scaled.scales.items() if scale != 1 and each not in goal.scales]:
        context.warn(
            "scales",
            f"The weighted score counts {', '.join(relative)} in units of the mean of {name}. To compare it with "
            "another evaluation's, state `scales` in the task.",
        )
    return scaled


def _warn_of_failures(name: str, row: Scores, *, compared: bool, context: Context) -> None:
    if row.causes:
        counting = (
            "Where the other side answers, that counts as the worst score seen" if compared else "They are left out"
        )
        first = min(row.causes)
        context.warn(
            f"failures of {name}",
            f"{name} has no score on {len(row.causes)} of {len(row.cases)} cases. {counting}. "
            f"On {row.cases[first].name}: {last_line(row.explain(first))}",
        )


def _against(evaluation: Evaluation, name: str, comparison: Comparison) -> Evaluation:
    change, goal = comparison.overall, comparison.goal
    broken, mended = (len(comparison.failed_by(row)) for row in (comparison.after, comparison.before))
    verdict = verdict_on(change.gain, goal.measure, cases=comparison.distinct, before=change.before, after=change.after)
    if broken > mended:
        verdict = replace(verdict, kind="no_gain_shown", reason=f"Worse than {name}: it fails on more cases.")
    elif shown_worse(verdict):
        verdict = replace(verdict, reason=f"Worse than {name}: the whole interval is below zero.")
    elif verdict.low is None:
        verdict = replace(
            verdict, kind="unverified", reason=f"Too few cases to tell it from {name}: that takes {FEWEST}."
        )
    elif verdict.kind == "improved" and not broken:
        verdict = replace(verdict, reason=f"Better than {name}: the whole interval is above zero.")
    else:
        why = "it fails on cases that the other answers" if broken else "the difference could be luck"
        verdict = replace(verdict, kind="no_gain_shown", reason=f"Not shown to be better or worse than {name}: {why}.")
    theirs = case_results(comparison.before, goal)
    return replace(
        evaluation,
        worse=broken > mended or shown_worse(verdict),
        evidence=verdict,
        baseline=replace(
            compared(name, comparison, held_out=False), results=evaluation.results, baseline_results=theirs
        ),
        regressions=_regressions(comparison, evaluation.results, theirs),
    )


def _regressions(
    comparison: Comparison, ours: Sequence[CaseResult], theirs: Sequence[CaseResult]
) -> list[tuple[CaseResult, CaseResult]]:
    """Under a correlation, no one case is better or worse, unless it fails."""
    other, compared_on = {result.case: result for result in theirs}, {case.name for case in comparison.cases}
    losses = []
    for after in ours:
        if after.case in compared_on and (before := other[after.case]).score is not None:
            loss = np.inf if after.score is None else comparison.goal.sign * (before.score - after.score)
            if after.score is None or (comparison.goal.separable and loss > ROUNDING * abs(before.score)):
                losses.append((loss, after, before))
    return [(after, before) for _, after, before in sorted(losses, key=lambda each: -each[0])]

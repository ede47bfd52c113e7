"""The evidence behind a verdict, in rows for the report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from coevolve.core.conclusion import Table
from coevolve.search.intervals import paired_interval
from coevolve.tuning.baseline import BaselineComparison
from coevolve.tuning.cases import DataCase
from coevolve.tuning.comparison import Comparison

INTERVAL = ("Gain", "95% low", "95% high")
Row = list[str | float | None]


def by_objective(comparison: Comparison, kind_of_case: str) -> Table:
    rows: list[Row] = []
    for column, objective in enumerate(comparison.goal.objectives):
        change = comparison.objective(column)
        gain = change.gain
        rows.append(
            [f"{objective.name} ({objective.direction})", change.before, change.after, gain.mean, gain.low, gain.high]
        )
    return Table(
        title=f"Objectives on the {kind_of_case} cases",
        columns=("Objective", "Start", "Champion", *INTERVAL),
        rows=rows,
        note="A gain is positive for better, whichever way the objective runs.",
    )


def by_category(comparison: Comparison, kind_of_case: str, *, against: str = "Start") -> Table | None:
    """By each case's category and kinds of difficulty. None where the cases have neither."""
    members: dict[str, list[int]] = defaultdict(list)
    for row, place in enumerate(np.flatnonzero(comparison.mask)):
        for label in _labels(comparison.before.cases[int(place)]):
            members[label].append(row)
    if not members or not comparison.goal.separable:
        return None
    (before, after), sign, groups = comparison.scores, comparison.goal.sign, comparison.groups
    rows: list[Row] = []
    for label, at in sorted(members.items()):
        gain = paired_interval(sign * before[at], sign * after[at], [groups[row] for row in at])
        rows.append([label, len(at), float(before[at].mean()), float(after[at].mean()), gain.mean, gain.low, gain.high])
    return Table(
        title="Results by category" if against == "Start" else f"Against {against}, by category",
        columns=("Category", "Cases", against, "Champion", *INTERVAL),
        rows=rows,
        note=f"Mean {comparison.goal.measure} on the {kind_of_case} cases. Among many rows, one may stand out by luck.",
    )


def _labels(case: DataCase) -> Iterator[str]:
    if case.category:
        yield case.category
    difficulty = case.fields.get("difficulty")
    if isinstance(difficulty, Mapping):
        yield from (f"difficulty: {kind}" for kind, has in difficulty.items() if has is True)
    elif isinstance(difficulty, str) and difficulty:
        yield f"difficulty: {difficulty}"


def against_baseline(result: BaselineComparison) -> Table:
    rows: list[Row] = [
        [
            result.measure,
            result.baseline_quality,
            result.quality,
            result.quality_gain,
            result.quality_low,
            result.quality_high,
        ]
    ]
    if result.efficiency is not None:
        gain = (result.efficiency_gain, result.efficiency_low, result.efficiency_high)
        rows.append(["per 1,000 context tokens", result.baseline_efficiency, result.efficiency, *gain])
    cases = "cases that the search never used" if result.held_out else "training cases, which flatter the champion"
    better = "better" if result.is_better else "not better"
    return Table(
        title=f"Against {result.name}",
        columns=("Measure", result.name, "Champion", *INTERVAL),
        rows=rows,
        note=f"By its means, the champion is {better}, on {result.cases} {cases}.",
    )

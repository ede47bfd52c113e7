"""The tables that show how the contest went."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from coevolve.arena.cases import Case, distinct, shown, smallest_first
from coevolve.arena.evaluators.suites import Suite
from coevolve.arena.judging import objections
from coevolve.arena.referee import Row
from coevolve.arena.ring import Ring
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Table
from coevolve.core.context import History

SAMPLE = 32  # Cases of one evaluator that a table is worked out from.


async def champions_table(ring: Ring, history: History) -> Table | None:
    """Champions of the run against the evaluators that led in their time."""
    reigns = ring.chronicle.reigns
    evaluators = {ring.problem.evaluator.id: "seed evaluator"}
    for reign in reigns:
        if reign.evaluator:
            evaluators.setdefault(reign.evaluator, f"{reign.evaluator[:8]} (against generation {reign.generation})")
    suites = {name: ring.registry.recall(history.candidate(name), history).cases[:SAMPLE] for name in evaluators}
    suites = {name: cases for name, cases in suites.items() if cases}
    cases = distinct(case for suite in suites.values() for case in suite)
    if not cases or len(reigns) * len(suites) < 2:
        return None
    referee = ring.referee.apart("table", races=False)
    rows: dict[str, Row] = {}
    for name in dict.fromkeys(reign.program for reign in reigns):
        program = history.candidate(name)
        row = dict(ring.referee.recall(program, cases, history))
        missing = [case for case in cases if case.id not in row]
        rows[name] = row | dict(zip([c.id for c in missing], await referee.trials(program.text, missing), strict=True))

    def result(program: str, suite: Sequence[Case]) -> float:
        if ring.goal.scored:
            return 1 - fmean(ring.goal.shortfalls(rows, suite)[program])
        return fmean(rows[program][case.id].ok for case in suite)

    measure = "the best score in its column" if ring.goal.scored else "the cases passed"
    return Table(
        title="Champions against past champions",
        columns=["Program", *(evaluators[name] for name in suites)],
        rows=[
            [
                f"{reign.program[:8]} (generation {reign.generation})",
                *(result(reign.program, s) for s in suites.values()),
            ]
            for reign in reigns
        ],
        note=f"Each cell is a share of {measure}. In real progress no column gets worse from one row to the next.",
        heat=True,
    )


async def disputes_table(ring: Ring, program: Candidate, evaluators: Mapping[Candidate, Suite]) -> Table | None:
    """Outputs that the anchor accepts and a check rejects, with the smallest witness for each check."""
    anchor, rows = ring.referee.anchor, []
    for evaluator, suite in evaluators.items():
        if suite.checks and anchor.decides:
            cases = smallest_first(distinct([*suite.cases[:SAMPLE], *ring.panel.cases[:SAMPLE]]))
            accepted = await ring.referee.accepted(program.text, cases)
            said = zip(accepted, await objections(anchor, evaluator.text, accepted), strict=True)
            rows += [
                [evaluator.id[:8], case.call(ring.problem.function), shown(output), objection]
                for (case, output), objection in said
                if objection
            ][:1]
    if not rows:
        return None
    note = "The anchor accepts these outputs of the best program, and decides. Either the check or the anchor is wrong."
    return Table(title="Disputed", columns=["Evaluator", "Witness", "Output", "The check says"], rows=rows, note=note)


def opponents_table(ring: Ring, rows: Mapping[str, Row], cases: Sequence[Case], names: Mapping[str, str]) -> Table:
    """Which of the task's opponents the evaluators exposed. `names` are their files, by id."""
    lines: list[list[str | float]] = []
    for name, gaps in ring.goal.shortfalls(rows, cases).items():
        if name in names:
            worst = min(range(len(cases)), key=lambda at: (-gaps[at], len(cases[at].args)))
            trial = rows[name][cases[worst].id]
            call = cases[worst].call(ring.problem.function)
            witness = call if trial.ok else cases[worst].complaint(ring.problem.function, trial)
            lines.append([names[name], gaps[worst], witness if gaps[worst] else "not exposed"])
    return Table(title="Opponents", columns=["Opponent", "Shortfall", "Worst case"], rows=lines)

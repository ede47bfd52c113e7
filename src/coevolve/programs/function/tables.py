"""The tables that show how programs and evaluators fared against each other."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Table
from coevolve.core.context import History
from coevolve.programs.cases import Case, Row, distinct, shown, smallest_first
from coevolve.programs.coevolution import Coevolution
from coevolve.programs.function.grading import objections
from coevolve.programs.function.harness import FunctionHarness

SAMPLE = 32  # Cases of one evaluator that a table is worked out from.


async def champions_table(search: Coevolution, harness: FunctionHarness, history: History) -> Table | None:
    """Champions of the run against the evaluators that led in their time."""
    champions = search.panel_update.history.champions
    evaluators = {search.problem.evaluator.id: "seed evaluator"}
    for champion in champions:
        if champion.evaluator:
            evaluators.setdefault(
                champion.evaluator, f"{champion.evaluator[:8]} (against generation {champion.generation})"
            )
    suites = {name: search.draws.recall(history.candidate(name), history).cases[:SAMPLE] for name in evaluators}
    suites = {name: cases for name, cases in suites.items() if cases}
    cases = distinct(case for suite in suites.values() for case in suite)
    if not cases or len(champions) * len(suites) < 2:
        return None
    harness = harness.untimed()
    rows: dict[str, Row] = {}
    for name in dict.fromkeys(champion.program for champion in champions):
        program = history.candidate(name)
        row = dict(search.matrix.recall(program, cases, history))
        missing = [case for case in cases if case.id not in row]
        rows[name] = row | dict(zip([c.id for c in missing], await harness.trials(program.text, missing), strict=True))

    def result(program: str, suite: Sequence[Case]) -> float:
        if search.problem.goal.scored:
            return 1 - fmean(search.problem.goal.shortfalls(rows, suite)[program])
        return fmean(rows[program][case.id].ok for case in suite)

    measure = "the best score in its column" if search.problem.goal.scored else "the cases passed"
    return Table(
        title="Champions against past champions",
        columns=["Program", *(evaluators[name] for name in suites)],
        rows=[
            [
                f"{champion.program[:8]} (generation {champion.generation})",
                *(result(champion.program, s) for s in suites.values()),
            ]
            for champion in champions
        ],
        note=f"Each cell is a share of {measure}. In real progress no column gets worse from one row to the next.",
        heat=True,
    )


async def disputes_table(search: Coevolution, harness: FunctionHarness, program: Candidate) -> Table | None:
    """Outputs that the anchor accepts and a check rejects, with the smallest witness for each check."""
    anchor, rows = harness.anchor, []
    for each in search.evaluators.population.members:
        evaluator, suite = each.candidate, each.evaluation
        if suite.checks and anchor.decides:
            cases = smallest_first(distinct([*suite.cases[:SAMPLE], *search.panel.cases[:SAMPLE]]))
            accepted = await harness.accepted(program.text, cases)
            said = zip(accepted, await objections(anchor, evaluator.text, accepted), strict=True)
            rows += [
                [evaluator.id[:8], harness.show(case), shown(output), objection]
                for (case, output), objection in said
                if objection
            ][:1]
    if not rows:
        return None
    note = "The anchor accepts these outputs of the best program, and decides. Either the check or the anchor is wrong."
    return Table(title="Disputed", columns=["Evaluator", "Witness", "Output", "The check says"], rows=rows, note=note)


def opponents_table(
    harness: FunctionHarness, rows: Mapping[str, Row], cases: Sequence[Case], names: Mapping[str, str]
) -> Table:
    """Which of the task's opponents the evaluators exposed. `names` are their files, by id."""
    lines: list[list[str | float]] = []
    for name, gaps in harness.problem.goal.shortfalls(rows, cases).items():
        if name in names:
            worst = min(range(len(cases)), key=lambda at: (-gaps[at], len(cases[at].args)))
            trial = rows[name][cases[worst].id]
            call = harness.show(cases[worst])
            witness = call if trial.ok else harness.complaint(cases[worst], trial)
            lines.append([names[name], gaps[worst], witness if gaps[worst] else "not exposed"])
    return Table(title="Opponents", columns=["Opponent", "Shortfall", "Worst case"], rows=lines)

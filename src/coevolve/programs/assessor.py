"""The program track's assessor: each program's row of the trial matrix, and the fitness that the goal derives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean
from typing import TypeAlias

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json
from coevolve.programs.cases import Row
from coevolve.programs.goals import Goal
from coevolve.programs.harness import DESCRIBED
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.panel import Panel
from coevolve.search.archives import best_first
from coevolve.search.noise import Noise
from coevolve.search.parts import Assessor, Evaluations
from coevolve.search.population import Population

Measure: TypeAlias = Callable[[Scored, Panel], float]
"""Where a program lies on one axis of the grid."""

SIZE = Descriptor("size", (100, 200, 400, 800, 1600, 3200, 6400))
LEAN = Descriptor("lean to large inputs", (-0.3, -0.1, -0.01, 0.01, 0.1, 0.3))
# How many more scorings a round may spend on telling its leaders apart.
RESCORINGS = 4


@dataclass(eq=False)
class ProgramAssessor(Assessor):
    """The `start` meets every panel: gains are measured from it, and its record shows what the search has used. Of two
    programs that score alike, the one with the smaller `change` from it wins. `rows` are the members' and the start's.

    Where scores vary between runs, a leader whose lead is in doubt is scored again, and its row holds the mean.
    """

    matrix: TrialMatrix
    goal: Goal
    start: Candidate | None
    axes: Mapping[Descriptor, Measure]
    change: Callable[[Candidate], float]
    panel: Panel

    def __post_init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self.noise = Noise()

    @property
    def mended(self) -> bool:
        """Whether the goal is to be right, and a program at hand is right on the whole panel."""
        return self.goal.repairs and any(all(trial.ok for trial in row.values()) for row in self.rows.values())

    async def evaluate(self, candidate: Candidate, context: Context) -> Row | None:
        return await self._row(candidate, self.panel, context)

    async def evaluate_children(
        self, attempts: Sequence[Attempt], population: Population, context: Context
    ) -> Evaluations:
        rows = dict(await super().evaluate_children(attempts, population, context))
        members = {each.candidate: each.evaluation for each in population.everyone}
        for _ in range(RESCORINGS if self.goal.scored and self.noise.is_due(context.generation) else 0):
            doubted = self.noise.in_doubt(best_first(self.score(members | rows)), context.generation)
            if doubted is None or (row := await self._scored_again(doubted, members | rows, context)) is None:
                break
            rows[doubted.candidate] = row
        return rows

    async def _scored_again(self, doubted: Scored, company: Evaluations, context: Context) -> Row | None:
        """Its row with one more scoring in the mean. None where the budget has no room for it."""
        program = doubted.candidate
        if context.trials_left < len(self.panel.cases) * self.matrix.repeats:
            return None
        row = await self.matrix.times(self.noise.count(program.id) + 1).row(program, self.panel.cases, context)
        if row is not None:
            if program.id in self.rows:
                self.rows[program.id] = row
            again = next(each for each in self.score({**company, program: row}) if each.candidate == program)
            self.noise.add(doubted, again, context.generation)
        return row

    async def _row(self, program: Candidate, panel: Panel, context: Context) -> Row | None:
        return await self._matrix_of(program).row(program, panel.cases, context, known=self.rows.get(program.id))

    def _matrix_of(self, program: Candidate) -> TrialMatrix:
        return self.matrix.times(self.noise.count(program.id))

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        self.rows = {}
        if self.start and (row := await self.evaluate(self.start, context)):
            self.rows = {self.start.id: row}
        return await self.evaluate_each(seeds, context)

    def score(self, evaluations: Evaluations) -> list[Scored]:
        rows = self._start_row() | {program.id: row for program, row in evaluations.items()}
        fitnesses = self.goal.fitnesses(rows, self.panel.cases)
        scored = []
        for program, row in evaluations.items():
            fitness = fitnesses[program.id]
            fitness = replace(fitness, panel=self.panel.id, ties=(fitness.passed, -self.change(program)))
            each = Scored(program, fitness, evaluation=row)
            scored.append(replace(each, descriptors=tuple(measure(each, self.panel) for measure in self.axes.values())))
        return scored

    def keep(self, survivors: Sequence[Scored]) -> Sequence[Scored]:
        """A goal may score against the best in the company, so the survivors are scored again among themselves."""
        self.rows = self._start_row() | {each.candidate.id: each.evaluation for each in survivors}
        self.noise.keep(list(self.rows))
        return self.score({each.candidate: each.evaluation for each in survivors})

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        programs = self._with_start(members)
        self.rows = {each.id: self._matrix_of(each).recall(each, self.panel.cases, history) for each in programs}
        return self.score({member: self.rows[member.id] for member in members})

    async def move(self, panel: Panel, members: Sequence[Candidate], context: Context) -> list[Scored] | None:
        """Take up another panel, and give the members on it. If the budget cannot cover that, the old one stays."""
        programs = self._with_start(members)
        found = await context.gather([partial(self._row, program, panel) for program in programs])
        rows = {program.id: row for program, row in zip(programs, found, strict=True) if row is not None}
        if len(rows) < len(programs):
            return None
        self.panel, self.rows = panel, rows
        return self.score({member: rows[member.id] for member in members})

    def gain(self, child: Scored, parent: Scored | None) -> float:
        """A first valid program is the largest gain there is."""
        new = child.fitness
        if new.score is None:
            return new.passed - (parent.fitness.passed if parent else 0.0)
        if parent is None or parent.fitness.score is None:
            return new.passed
        return self.goal.gain(new.score, parent.fitness.score)

    def progress(self, before: Population, after: Population) -> Assessment:
        if after.best is None:
            return Assessment()
        return Assessment(gain=self.gain(after.best, before.best), notes={"passed": after.best.fitness.passed})

    def age(self) -> None:
        self.noise.fade()

    def save(self) -> dict[str, Json]:
        return {"noise": asdict(self.noise)}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self.noise = Noise(**state.get("noise", {}))

    def forget(self) -> None:
        self.noise = Noise()

    def _with_start(self, programs: Sequence[Candidate]) -> list[Candidate]:
        return list(dict.fromkeys([self.start, *programs] if self.start else programs))

    def _start_row(self) -> dict[str, Row]:
        return {self.start.id: self.rows[self.start.id]} if self.start and self.start.id in self.rows else {}


def size(program: Scored, panel: Panel) -> float:
    return len(program.candidate.normalised or "")


def lean(program: Scored, panel: Panel) -> float:
    """How much better it does on the larger half of the inputs than on the smaller."""
    half = len(panel.cases) // 2
    if not program.fitness.valid or not half:
        return 0.0
    scores = [program.fitness.case_scores[at] for at in panel.by_size]
    return fmean(scores[-half:]) - fmean(scores[:half])


def described(name: str, program: Scored, panel: Panel) -> float:
    """The mean of a descriptor that the harness reports with each trial."""
    row: Row = program.evaluation
    values = [trial.metrics[DESCRIBED + name] for trial in row.values() if DESCRIBED + name in trial.metrics]
    return fmean(values) if values else 0.0

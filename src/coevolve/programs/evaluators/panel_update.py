"""What evaluators do to the programs: after each generation, their cases make up the programs' next panel."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import CounterExample
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment
from coevolve.core.identity import Json
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.cases import Case, Rows, smallest_first
from coevolve.programs.evaluators.assessor import EvaluatorAssessor
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.goals import best_known
from coevolve.programs.harness import NOT_LOADED
from coevolve.programs.panel import HallEntry, Panel, add_counter_example
from coevolve.search.parts import Observer
from coevolve.search.track import Track

# Counter-examples taken from each champion: its smallest failure and its largest, which is often another fault.
TAKEN_FROM_A_CHAMPION = 2
CHAMPIONS_KEPT = 8  # As many rows as a heat map shows well.
RECENT_CHAMPIONS = 16
RETURNS = 3  # One former champion that leads again is a successor exposed. Three are a pattern.


class Champion(NamedTuple):
    """The program that took the lead in `generation`, and the evaluator that led when it lost it."""

    generation: int
    program: str
    evaluator: str | None = None


@dataclass(frozen=True)
class ChampionHistory:
    """`champions` are spread over the run, from the first to the present one, which has `stood` that many generations.
    `recent` are the last few, and `returns` counts how often one of those took the lead again."""

    champions: tuple[Champion, ...] = ()
    recent: tuple[str, ...] = ()
    returns: int = 0
    stood: int = 0

    def led_by(self, program: str, generation: int) -> "ChampionHistory":
        if self.recent[-1:] == (program,):
            return self
        kept = [*self.champions, Champion(generation, program)]
        if len(kept) > CHAMPIONS_KEPT:
            del kept[min(range(1, CHAMPIONS_KEPT), key=lambda at: kept[at + 1].generation - kept[at - 1].generation)]
        recent = (*self.recent, program)[-RECENT_CHAMPIONS:]
        return ChampionHistory(tuple(kept), recent, self.returns + (program in self.recent))

    def challenged_by(self, evaluator: str) -> "ChampionHistory":
        last = [champion._replace(evaluator=evaluator) for champion in self.champions[-1:]]
        return replace(self, champions=(*self.champions[:-1], *last), stood=self.stood + 1)


class PanelUpdate(Observer):
    """Observes the evaluator track. The next panel has the user's cases, those of the `leaders` best evolved
    evaluators, and the hall of fame, which a champion's shrunk counter-examples join."""

    def __init__(
        self, draws: Draws, evaluators: EvaluatorAssessor, programs: Track, scoring: ProgramAssessor, leaders: int
    ) -> None:
        self.history = ChampionHistory()
        self._draws, self._problem, self._leaders = draws, draws.problem, leaders
        self._evaluators, self._programs, self._scoring = evaluators, programs, scoring
        self._taken: dict[str, int] = {}

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        self._note_champion(context)
        if exposure := self._evaluators.exposure:
            panel = await self._next_panel(assessment.population, exposure.rows, context)
            members = [each.candidate for each in self._programs.population.everyone]
            if (moved := await self._scoring.move(panel, members, context)) is not None:
                self._programs.revise(moved)
                self.history = self.history.challenged_by(next(iter(panel.suites), self._problem.evaluator.id))
                self._note_champion(context)
        panel = self._scoring.panel
        notes = {"panel_cases": len(panel.cases), "hall_of_fame": len(panel.hall)}
        return replace(assessment, notes=notes, counter_examples=[*map(self._counter_example, panel.hall)])

    def _counter_example(self, entry: HallEntry) -> CounterExample:
        return CounterExample(
            call=self._scoring.matrix.harness.show(entry.case),
            expected=entry.case.wanted(),
            got=entry.got,
            program=entry.program,
            generation=entry.generation,
            evaluator=entry.evaluator,
        )

    def _note_champion(self, context: Context) -> None:
        if best := self._programs.population.best:
            self.history = self.history.led_by(best.candidate.id, context.generation)
        if self.history.returns >= RETURNS and not self._problem.goal.timed and not self._problem.fresh_cases:
            context.warn(
                "cycling",
                f"A former champion has taken the lead again {self.history.returns} times, so the two tracks may be "
                "chasing each other in circles. Trust the holdout score rather than the panel's, and raise "
                "search.elite_count to keep more evaluators on the panel.",
            )

    async def _next_panel(self, evaluators: Sequence[Scored], rows: Rows, context: Context) -> Panel:
        panel, generation = self._scoring.panel, context.generation
        if self._problem.fresh_cases and generation:
            panel = replace(panel, home=await self._draws.home(generation, context), draw=generation)
        evolved = [each for each in evaluators if each.candidate != self._problem.evaluator]
        suites = {each.candidate.id: each.evaluation.cases for each in evolved[: self._leaders]}
        sources = {case: each.candidate.id for each in reversed(evaluators) for case in each.evaluation.cases}
        return replace(panel, suites=suites, hall=await self._next_hall(sources, rows, generation))

    async def _next_hall(self, sources: Mapping[Case, str], rows: Rows, generation: int) -> tuple[HallEntry, ...]:
        """`sources` are the cases to choose from, each with its evaluator's id."""
        members, hall = self._programs.population.members, self._scoring.panel.hall
        if not members or not self._draws.inputs.anchored:
            return hall
        champion = members[0].candidate
        taken = self._taken.get(champion.id, 0)
        known = {entry.case for entry in hall}
        cases = smallest_first(case for case in sources if case not in known)
        if taken >= TAKEN_FROM_A_CHAMPION or not (found := await self._worst(champion, cases, rows, largest=taken > 0)):
            return hall
        original, case, got = found
        self._taken = {champion.id: taken + 1}
        return add_counter_example(
            hall,
            HallEntry(case, got, champion.id, sources[original], generation),
            still_fails=lambda case: any(not member.evaluation[case.id].ok for member in members),
            capacity=self._problem.goal.sample_sizes.hall,
        )

    async def _worst(
        self, champion: Candidate, cases: Sequence[Case], rows: Rows, *, largest: bool
    ) -> tuple[Case, Case, str] | None:
        """The case that breaks the champion, that case shrunk, and what the champion gave."""
        row, goal = rows[champion.id], self._problem.goal
        if failed := [case for case in cases if row[case.id].status not in ("ok", "skipped", NOT_LOADED)]:
            case = failed[-1 if largest else 0]
            small, trial = await self._draws.inputs.shrink(champion.text, case, row[case.id])
            return case, small, trial.feedback
        if not goal.scored or largest:
            return None
        cases = [case for case in cases if row[case.id].ok and case not in self._scoring.panel.home]
        shortfalls = goal.shortfalls(rows, cases)[champion.id]
        if not any(shortfalls):
            return None
        case = cases[shortfalls.index(max(shortfalls))]
        score = row[case.id].metrics["score"]
        return case, case, f"a score of {score:.6g}, where {best_known(rows, case):.6g} is known"

    def save(self) -> dict[str, Json]:
        return {"history": asdict(self.history), "taken": self._taken}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        saved = state["history"]
        champions = tuple(Champion(*each) for each in saved["champions"])
        self.history = ChampionHistory(champions, tuple(saved["recent"]), saved["returns"], saved["stood"])
        self._taken = state["taken"]

    def forget(self) -> None:
        self._taken = {}

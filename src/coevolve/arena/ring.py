"""Where programs and evaluators meet: the panel, and the programs ranked on it. Both tracks work on one ring."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

from coevolve.arena.chronicle import Chronicle
from coevolve.arena.evaluators.registry import Registry
from coevolve.arena.goals import Goal, Rows
from coevolve.arena.panel import Panel, pack_hall, unpack_hall
from coevolve.arena.problem import Slots
from coevolve.arena.programs.ladder import Ladder, Ranked, axes, diverse, rank, survivors
from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History
from coevolve.core.identity import Json
from coevolve.core.settings import Settings

RIVALS = 2


class Ring:
    """The ladder is always on the current panel. Both are frozen values, so a plan may hold on to them."""

    def __init__(self, registry: Registry, goal: Goal, settings: Settings, slots: Slots) -> None:
        self.registry, self.referee, self.problem = registry, registry.referee, registry.referee.problem
        self.goal, self.settings = goal, settings
        self.population, self.evolving = slots.population, not slots.frozen
        self.panel = Panel()
        self.ladder = Ladder()
        self.chronicle = Chronicle()
        self._residents: list[list[Candidate]] = [[] for _ in range(settings.islands)]

    @property
    def targets(self) -> list[Ranked]:
        """The programs that evaluators try to break: the champion and its rivals."""
        champion = self.ladder.champion
        return [champion, *diverse(self.ladder.members, champion, RIVALS)] if champion else []

    async def open(self, context: Context) -> None:
        """Begin from the user's own cases. What is left of an earlier scorer is put to the anchor again."""
        self.registry.warn(context)
        home = await self.registry.home(0, context)
        admissions = await self.referee.anchor.admit([exhibit.case.args for exhibit in self.panel.hall])
        pairs = zip(self.panel.hall, admissions, strict=True)
        hall = tuple(replace(exhibit, case=each.case) for exhibit, each in pairs if each.case)
        self.panel, self.ladder = Panel(home, hall=hall if self.referee.anchor.decides else ()), Ladder()

    async def admit(
        self, newcomers: Sequence[tuple[Candidate, int]], context: Context, *, guests: Iterable[Candidate] = ()
    ) -> list[Ranked]:
        """Rank the newcomers, each with its island, among the residents, and keep the survivors.

        Gives all who met the whole panel, best first. Guests are ranked, but get no place.
        """
        programs = [*self._everyone(), *(program for program, _ in newcomers), *guests]
        rows = await self.referee.meet(self._with_start(programs), self.panel.cases, context, known=self.ladder.rows)
        ranked = rank(self.problem, self.goal, self.panel, programs, rows)
        islands = [{program.id for program in residents} for residents in self._residents]
        for program, island in newcomers:
            islands[island % len(islands)].add(program.id)
        interval = self.settings.migration_interval
        if len(islands) > 1 and interval and context.generation % interval == 0:
            bests = [[each.candidate.id for each in ranked if each.candidate.id in island][:1] for island in islands]
            islands = [island.union(bests[number - 1]) for number, island in enumerate(islands)]
        size, elites, grid = self.population, self.settings.elite_count, axes(self.problem)
        kept = [survivors([r for r in ranked if r.candidate.id in island], size, elites, grid) for island in islands]
        self._residents = [[each.candidate for each in island] for island in kept]
        self._settle(rows, [each.candidate for each in ranked])
        self._crown(context)
        return ranked

    async def move(self, panel: Panel, context: Context) -> None:
        """Score the residents again on a new panel. If the budget cannot cover that, the old panel stays."""
        if panel.id != self.panel.id:
            programs = self._with_start(self._everyone())
            rows = await self.referee.meet(programs, panel.cases, context, known=self.ladder.rows)
            if len(rows) < len(programs):
                return
        else:
            rows = dict(self.ladder.rows or {})
        self.panel = panel
        self.chronicle = self.chronicle.challenged(next(iter(panel.suites), self.problem.evaluator.id))
        self._settle(rows, self._everyone())
        self._crown(context)

    def _everyone(self) -> list[Candidate]:
        ranked = (each.candidate for each in self.ladder.members)
        return list(dict.fromkeys([*ranked, *(program for island in self._residents for program in island)]))

    def _with_start(self, programs: Iterable[Candidate]) -> list[Candidate]:
        """The start meets every panel: gains are measured from it, and its record shows what the search has used."""
        return list(dict.fromkeys([*self.problem.programs[:1], *programs]))

    def _settle(self, rows: Rows, order: Sequence[Candidate]) -> None:
        """The ladder depends on the residents alone, so that a resumed run finds the same one."""
        living = {program for island in self._residents for program in island}
        members = [program for program in order if program in living]
        rows = {program.id: rows[program.id] for program in self._with_start(members) if program.id in rows}
        islands = [[program.id for program in island] for island in self._residents]
        self.ladder = Ladder(rank(self.problem, self.goal, self.panel, members, rows), islands, rows)

    def _crown(self, context: Context) -> None:
        if champion := self.ladder.champion:
            self.chronicle = self.chronicle.crowned(champion.candidate.id, context.generation)

    def save(self) -> Json:
        return {
            "scorer": self.registry.fingerprint,
            "members": [program.id for program in self._everyone()],
            "islands": [[program.id for program in island] for island in self._residents],
            "draw": self.panel.draw,
            "suites": list(self.panel.suites),
            "hall": pack_hall(self.panel.hall),
            "chronicle": asdict(self.chronicle),
        }

    def restore(self, state: Json, history: History) -> None:
        """Under another scorer only the candidates come back, and `open` must follow."""
        programs = {name: history.candidate(name) for name in state["members"]}
        saved, count = state["islands"], self.settings.islands
        merged = [saved[number::count] or [saved[number % len(saved)]] for number in range(count)]
        self._residents = [[programs[name] for island in group for name in island] for group in merged]
        self.chronicle = Chronicle.of(state["chronicle"])
        self.panel, self.ladder = Panel(hall=unpack_hall(state["hall"])), Ladder()
        if state["scorer"] == self.registry.fingerprint:
            suites = {name: self.registry.recall(history.candidate(name), history).cases for name in state["suites"]}
            home = self.registry.recall_home(state["draw"], history)
            self.panel = Panel(home, state["draw"], suites, self.panel.hall)
            everyone = self._with_start(programs.values())
            rows = {program.id: self.referee.recall(program, self.panel.cases, history) for program in everyone}
            self._settle(rows, list(programs.values()))

"""The evaluator track: it hunts for cases that the best programs get wrong, and sets the programs' panel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random

from coevolve.arena.briefs import Credit, Entry, EvaluatorBrief, Fault, Statement, Writer
from coevolve.arena.cases import Case, clipped, distinct
from coevolve.arena.evaluators.breeding import Brood
from coevolve.arena.evaluators.challenge import AXES, Challenge, Challenger
from coevolve.arena.evaluators.curator import Curator
from coevolve.arena.evaluators.suites import Suite
from coevolve.arena.evaluators.traits import Survey
from coevolve.arena.gates import remembered_gate
from coevolve.arena.goals import Rows
from coevolve.arena.panel import Panel
from coevolve.arena.problem import EVALUATOR, Slots, candidate_of
from coevolve.arena.ring import Ring
from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Objective
from coevolve.core.identity import Json
from coevolve.core.track import Assessment, Planning, Proposal, TrackInfo
from coevolve.search.archives import MapElites

DEPTH = 3  # Of each cell of the grid. Lists that the built-in operator writes are alike in length and coverage.
RIVAL_WEIGHT = 0.2
SHOWN = 5  # Counter-examples, and setbacks, that a model is told of.


class EvaluatorTrack:
    def __init__(self, ring: Ring, slots: Slots, statement: Statement, writer: Writer[EvaluatorBrief] | None) -> None:
        self.ring, self.problem, self.slots, self.statement, self.writer = ring, ring.problem, slots, statement, writer
        self.info = TrackInfo(
            name=EVALUATOR,
            objectives=(Objective("exposure"), Objective("novelty")),
            descriptors=AXES,
            syntax="python",
            idle="it has no operators" if slots.frozen else None,
        )
        self.members: dict[Candidate, Suite] = {}
        self._summaries: dict[str, str] = {}
        self._setbacks: list[str] = []
        self._curator = Curator()
        self._rows: Rows = {}
        self._last_survey: Survey | None = None

    def seeds(self) -> Sequence[Candidate]:
        return [self.problem.evaluator]

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        champion = self.ring.ladder.champion
        # While the champion has a known fault to mend, more of them are little use.
        mending = champion and champion.mark.passed < 1 and self.ring.evolving and self.problem.goal == "correct"
        builtin = min(self.slots.builtin, 1) if mending else self.slots.builtin
        proposals: list[Proposal] = []
        for slot in range(self.slots.model + builtin):
            rng = planning.stream(slot)
            if self.writer and slot < self.slots.model:
                proposals.append(self.writer.propose(self._brief(planning.generation, rng), rng))
            else:
                proposals.append(self._brood(planning.generation, rng))
        return proposals

    def _parent(self, rng: Random) -> Candidate:
        members = list(self.members)
        return members[min(rng.randrange(len(members)) for _ in range(self.ring.settings.tournament_size))]

    def _brood(self, generation: int, rng: Random) -> Brood:
        ring, problem = self.ring, self.problem
        parents = [self._parent(rng)]
        if rng.random() < ring.settings.crossover_rate:
            parents = list(dict.fromkeys([*parents, self._parent(rng)]))
        best = [each.candidate for each in ring.targets]
        kin = [*ring.panel.home, *(exhibit.case for exhibit in ring.panel.hall)]
        return Brood(
            referee=ring.referee,
            goal=ring.goal,
            survey=self._survey(),
            parents=parents,
            cases=distinct(case for parent in parents for case in self.members[parent].cases)[-4 * problem.max_cases :],
            kin=rng.sample(kin, min(len(kin), problem.max_cases // 2 + 1)),
            targets=[*best[:1], *problem.opponents],
            rivals=[*problem.programs[:1], *best[1:]] if problem.goal == "score" else [],
            generation=generation,
            rng=rng,
        )

    def _brief(self, generation: int, rng: Random) -> EvaluatorBrief:
        parent, function = self._parent(rng), self.problem.function
        entries = {each: Entry(each, self._summaries.get(each.id, "")) for each in self.members}
        opponents = [Entry(each, "An opponent.") for each in self.problem.opponents]
        return EvaluatorBrief(
            statement=self.statement,
            generation=generation,
            gate=self._gate,
            parent=entries.pop(parent),
            most_cases=self.problem.max_cases,
            elites=list(entries.values())[:2],
            programs=[*(each.entry for each in self.ring.targets), *rng.sample(opponents, min(1, len(opponents)))],
            known=[
                f"{each.case.call(function)}: expected {each.case.wanted()}, got {each.got}"
                for each in self.ring.panel.hall[-SHOWN:]
            ],
            setbacks=tuple(self._setbacks),
        )

    async def _gate(self, source: str, context: Context) -> Fault | None:
        return await remembered_gate(self.ring.registry.scorer, source, partial(self._examine, source), context)

    async def _examine(self, source: str) -> Fault | None:
        return await self.ring.registry.gate(candidate_of(EVALUATOR, source))

    def _survey(self) -> Survey:
        """One for each champion, so that what it has learnt of cases is kept while that champion lasts."""
        best = self.ring.ladder.champion
        champion = best.candidate if best else None
        probing = bool(best and best.mark.passed == 1 and self.slots.builtin and self.problem.goal != "score")
        last = self._last_survey
        if last is None or (last.champion, last.probing) != (champion, probing):
            last = self._last_survey = Survey(self.ring.registry.scout, champion, probing=probing)
        return last

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        ring, registry = self.ring, self.ring.registry
        made = [attempt.candidate for attempt in attempts if attempt.candidate]
        parents = [context.history.candidate(name) for a in self._written(attempts) for name in a.origin.parents[:1]]
        new = [each for each in dict.fromkeys([*made, *parents]) if each not in self.members]
        drawn = await registry.suites(new, context)
        suites = self.members | {each: drawn[each.id] for each in new if each.id in drawn}
        ranked = await self._rank(suites, context) or await self._rank(self.members, context)
        if not ranked:
            self.members = self.members or {self.problem.evaluator: registry.first}
            return Assessment(population=[])
        before = max((each.strength for each in ranked if each.candidate in self.members), default=0.0)
        kept = self._survivors(ranked)
        self._credit(self._written(attempts), {each.candidate.id: each for each in ranked})
        self.members = {each.candidate: each.suite for each in kept}
        self._summaries = {each.candidate.id: each.summary for each in kept}
        await ring.move(await self._next_panel(kept, context), context)
        return Assessment(
            population=[each.standing for each in kept],
            scored=[each.standing for each in ranked if each.candidate not in self.members],
            gain=max(each.strength for each in kept) - before,
            notes={"panel_cases": len(ring.panel.cases), "hall_of_fame": len(ring.panel.hall)},
        )

    def _written(self, attempts: Sequence[Attempt]) -> list[Attempt]:
        return [attempt for attempt in attempts if attempt.origin.operator == "model"]

    async def _rank(self, suites: Mapping[Candidate, Suite], context: Context) -> list[Challenger]:
        """Nothing, if the budget cannot cover the meetings."""
        ring, problem = self.ring, self.problem
        best = [each.candidate for each in ring.targets]
        weights = {each.id: RIVAL_WEIGHT if place else 1.0 for place, each in enumerate(best)}
        weights |= {each.id: 1.0 for each in problem.opponents}
        programs = list(dict.fromkeys([*best, *problem.opponents, *problem.programs[: problem.goal == "score"]]))
        cases = distinct(case for suite in suites.values() for case in suite.cases)
        known = {
            each.id: {**self._rows.get(each.id, {}), **(ring.ladder.rows or {}).get(each.id, {})} for each in programs
        }
        rows = await ring.referee.meet(programs, cases, context, known=known)
        if len(rows) < len(programs):
            return []
        self._rows = rows
        survey = self._survey()
        # Instances to score are dear to trace, and one of them runs much the same lines as the next.
        most = 1 if problem.goal == "score" else problem.max_cases
        evolved = [case for each, suite in suites.items() if each != problem.evaluator for case in suite.cases[:most]]
        challenge = Challenge(
            goal=ring.goal,
            weights=weights,
            rows=rows,
            cases=cases,
            home=survey.home,
            traits={} if self.slots.frozen else await survey.traits([*survey.home, *evolved]),
            rewards_traits=problem.goal != "score" and not self.slots.frozen,
        )
        return challenge.rank(suites)

    def _survivors(self, ranked: Sequence[Challenger]) -> list[Challenger]:
        """The best of each cell of the grid. The seed always stays."""
        elites = MapElites(AXES, DEPTH).survivors([each.standing for each in ranked])[: self.slots.population]
        kept = {standing.candidate for standing in elites if standing.fitness.valid} | {self.problem.evaluator}
        return [each for each in ranked if each.candidate in kept]

    async def _next_panel(self, kept: Sequence[Challenger], context: Context) -> Panel:
        ring, panel = self.ring, self.ring.panel
        if self.problem.fresh_cases and context.generation:
            panel = replace(panel, home=await ring.registry.home(context.generation, context), draw=context.generation)
        evolved = [each for each in kept if each.candidate != self.problem.evaluator]
        suites = {each.candidate.id: each.suite.cases for each in evolved[: max(1, ring.settings.elite_count)]}
        origins: dict[Case, str] = {case: each.candidate.id for each in reversed(kept) for case in each.suite.cases}
        self._curator, hall = await self._curator.hang(ring, origins, self._rows, context.generation)
        return replace(panel, suites=suites, hall=hall)

    def _credit(self, attempts: Sequence[Attempt], ranked: Mapping[str, Challenger]) -> None:
        credits = []
        for attempt in attempts:
            child = ranked.get(attempt.candidate.id) if attempt.candidate else None
            parent = next((ranked[name] for name in attempt.origin.parents[:1] if name in ranked), None)
            if attempt.status != "new" or child is None or not child.standing.fitness.valid:
                cause = child.standing.fitness.status if child and attempt.status == "new" else attempt.cause
                credits.append(Credit(attempt, None, cause or attempt.status))
                continue
            gain = max(-1.0, min(1.0, child.strength - (parent.strength if parent else 0.0)))
            credits.append(Credit(attempt, gain))
            if not child.standing.fitness.objectives["exposure"]:
                tried = "; ".join(clipped(case.call(self.problem.function), 80) for case in child.suite.cases[:3])
                self._setbacks = [*self._setbacks, f"An evaluator with cases such as {tried} exposed nothing."][-3:]
        if self.writer:
            self.writer.credit(credits)

    async def rescore(self, context: Context) -> Assessment:
        survivors = [Attempt.made(each) for each in dict.fromkeys([self.problem.evaluator, *self.members])]
        self.members, self._rows, self._curator = {}, {}, Curator()
        plain = [replace(attempt, origin=replace(attempt.origin, operator="rescored")) for attempt in survivors]
        return await self.assess(plain, context)

    def save(self) -> Json:
        return {
            "members": [(each.id, self._summaries.get(each.id, "")) for each in self.members],
            "setbacks": self._setbacks,
            "curator": list(self._curator),
            "writer": self.writer.save() if self.writer else None,
        }

    def restore(self, state: Json, history: History) -> None:
        self._summaries = dict(state["members"])
        evaluators = [history.candidate(name) for name in self._summaries]
        self.members = {each: self.ring.registry.recall(each, history) for each in evaluators}
        self._setbacks, self._curator, self._rows = list(state["setbacks"]), Curator(*state["curator"]), {}
        if self.writer and state["writer"] is not None:
            self.writer.restore(state["writer"])

"""The program track: it proposes programs, by model and by built-in edits, and ranks them on the ring's panel."""

from collections.abc import Mapping, Sequence
from random import Random

from coevolve.arena.briefs import Credit, ProgramBrief, PromptTrack, Statement, Writer
from coevolve.arena.edits.operators import crossover
from coevolve.arena.fresh import Yardstick
from coevolve.arena.health import Pulse
from coevolve.arena.problem import PROGRAM, Slots, candidate_of
from coevolve.arena.programs.briefing import ProgramGate, setback, weaknesses
from coevolve.arena.programs.editing import SEARCHES, Edit
from coevolve.arena.programs.ladder import Ranked, axes, diverse, draw_parent
from coevolve.arena.ring import Ring
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.fitness import Objective
from coevolve.core.identity import Json
from coevolve.core.track import Assessment, Planning, Proposal, TrackInfo

ELITES_SHOWN = 2
SETBACKS = 8


class ProgramTrack:
    def __init__(
        self,
        ring: Ring,
        slots: Slots,
        statement: Statement,
        writer: Writer[ProgramBrief] | None,
        prompts: PromptTrack,
        yardstick: Yardstick,
    ) -> None:
        self.ring, self.problem, self.slots, self.statement = ring, ring.problem, slots, statement
        self.writer, self.prompts, self.yardstick = writer, prompts, yardstick
        self.info = TrackInfo(
            name=PROGRAM,
            objectives=tuple(map(Objective, ring.goal.objectives)),
            descriptors=axes(self.problem),
            syntax="python",
            idle="it has no operators" if slots.frozen else None,
        )
        self.pulse = Pulse()
        self._setbacks: list[tuple[str, str]] = []

    def seeds(self) -> Sequence[Candidate]:
        return self.problem.programs

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        prompts = self.prompts.deal(self.slots.model, planning) if self.slots.model else []
        proposals: list[Proposal] = []
        for slot in range(self.slots.model + self.slots.builtin):
            rng, island = planning.stream(slot), (slot + planning.generation) % self.ring.settings.islands
            if self.writer and slot < self.slots.model:
                proposals.append(self.writer.propose(self._brief(planning, island, prompts[slot], rng), rng))
            elif proposal := self._builtin(planning, island, slot - self.slots.model, rng):
                proposals.append(proposal)
        return proposals

    def _brief(self, planning: Planning, island: int, prompt: Candidate, rng: Random) -> ProgramBrief:
        ring, members = self.ring, self.ring.ladder.on(island)
        parent = draw_parent(members, ring.settings, rng) if members else None
        strict = self.problem.goal != "correct" and (parent is None or parent.mark.score is not None)
        leader = next((planning.history.candidate(name) for name in ring.panel.suites), self.problem.evaluator)
        return ProgramBrief(
            statement=self.statement,
            generation=planning.generation,
            gate=ProgramGate(ring.referee, ring.panel, strict),
            parent=parent.entry if parent else None,
            elites=[each.entry for each in diverse(members, parent, ELITES_SHOWN)] if parent else (),
            failures=weaknesses(ring, parent) if parent else (),
            setbacks=[line for name, line in self._setbacks if parent and name == parent.candidate.id][-2:],
            evaluator=leader.text if self.problem.show_evaluator else None,
            prompt=prompt,
            island=island,
        )

    def _builtin(self, planning: Planning, island: int, slot: int, rng: Random) -> Proposal | None:
        """An island's first slots search. One starts from its best. The other starts from the seed half of the time,
        since a repair that only fitted the cases of its day is better replaced than patched."""
        ring, members = self.ring, self.ring.ladder.on(island)
        if not members:
            return None
        if self.problem.goal == "correct" and members[0].mark.passed == 1:
            return self._simplified(members[0], planning, island, rng)
        turn = slot // ring.settings.islands
        anew = turn == 1 and self.problem.goal == "correct" and rng.random() < 0.5
        parent = members[0] if turn == 0 or anew else draw_parent(members, ring.settings, rng)
        mate = draw_parent(members, ring.settings, rng) if rng.random() < ring.settings.crossover_rate else parent
        return Edit(
            scout=ring.registry.scout,
            parent=parent,
            mate=None if mate is parent else mate,
            cases=ring.panel.cases,
            island=island,
            generation=planning.generation,
            rng=rng,
            search=turn < SEARCHES,
            start=self.problem.start if anew else None,
        )

    def _simplified(self, best: Ranked, planning: Planning, island: int, rng: Random) -> Attempt | None:
        """With no case left to mend, all that an edit can gain is to undo a part of the change that was not needed."""
        start = self.problem.start
        if start is None or best.candidate == start:
            return None
        if variant := crossover(best.candidate.text, start.text, rng):
            origin = Origin("simplify", (best.candidate.id, start.id), island=island)
            child = candidate_of(PROGRAM, variant.source, generation=planning.generation, origin=origin)
            if not planning.history.tried(child.id):
                return Attempt.made(child)
        return None

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        ring = self.ring
        newcomers = [(attempt.candidate, attempt.origin.island) for attempt in attempts if attempt.candidate]
        if context.generation == 0:
            await ring.open(context)
            newcomers = [(seed, island) for seed, _ in newcomers for island in range(ring.settings.islands)]
        written = [attempt for attempt in attempts if attempt.origin.operator == "model"]
        parents = [context.history.candidate(name) for attempt in written for name in attempt.origin.parents[:1]]
        old = ring.ladder.champion
        ranked = {each.candidate.id: each for each in await ring.admit(newcomers, context, guests=parents)}
        self._credit(written, ranked)
        self.pulse = self.pulse.after([ranked[each.id] for each, _ in newcomers if each.id in ranked])
        return await self._assessment(ranked, ranked.get(old.candidate.id) if old else None, context)

    async def _assessment(self, ranked: Mapping[str, Ranked], old: Ranked | None, context: Context) -> Assessment:
        ladder = self.ring.ladder
        if (best := ladder.champion) is None:
            return Assessment(population=[])
        self.pulse.warn(self.ring, context, ended=False)
        living = {each.candidate.id for each in ladder.members}
        return Assessment(
            population=[each.standing for each in ladder.members],
            scored=[each.standing for name, each in ranked.items() if name not in living],
            gain=self._gain(ranked[best.candidate.id], old),
            holdout=await self.yardstick.measure(best.candidate, context),
            notes={"passed": best.mark.passed},
        )

    def _gain(self, child: Ranked, parent: Ranked | None) -> float:
        """A first valid program is the largest gain there is."""
        if child.mark.score is None:
            return child.mark.passed - (parent.mark.passed if parent else 0.0)
        if parent is None or parent.mark.score is None:
            return child.mark.passed
        return self.ring.goal.gain(child.mark.score, parent.mark.score)

    def _credit(self, attempts: Sequence[Attempt], ranked: Mapping[str, Ranked]) -> None:
        credits = []
        for attempt in attempts:
            child = ranked.get(attempt.candidate.id) if attempt.candidate and attempt.status == "new" else None
            parent = next((ranked[name] for name in attempt.origin.parents[:1] if name in ranked), None)
            if child is None:
                cause = attempt.cause or ("budget" if attempt.status == "new" else attempt.status)
                credits.append(Credit(attempt, None, cause))
                continue
            gain = max(-1.0, min(1.0, self._gain(child, parent)))
            failed = child.mark.score is None
            credits.append(Credit(attempt, None, child.mark.status) if failed else Credit(attempt, gain))
            if parent and gain <= 0:
                self._setbacks = [*self._setbacks, (parent.candidate.id, setback(self.ring, child, parent))][-SETBACKS:]
        if self.writer:
            self.writer.credit(credits)
            self.prompts.credit(credits)

    async def rescore(self, context: Context) -> Assessment:
        await self.ring.open(context)
        ranked = {each.candidate.id: each for each in await self.ring.admit([], context)}
        self.pulse, self._setbacks = Pulse().after(list(ranked.values())), []
        return await self._assessment(ranked, self.ring.ladder.champion, context)

    def save(self) -> Json:
        writer = self.writer.save() if self.writer else None
        return {"ring": self.ring.save(), "pulse": list(self.pulse), "setbacks": self._setbacks, "writer": writer}

    def restore(self, state: Json, history: History) -> None:
        self.ring.restore(state["ring"], history)
        self.pulse = Pulse(*state["pulse"])
        self._setbacks = [(name, line) for name, line in state["setbacks"]]
        if self.writer and state["writer"] is not None:
            self.writer.restore(state["writer"])

"""The prompt track. A new prompt is pending until it has written enough programs; then it is ranked with the rest."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from random import Random

from coevolve.arena.briefs import Credit
from coevolve.arena.prompts.credit import Tally, thompson
from coevolve.arena.prompts.descriptors import DESCRIPTORS, describe
from coevolve.arena.prompts.writer import TRACK, PromptWriter, Shown
from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.conclusion import Table
from coevolve.core.context import Context, History
from coevolve.core.fitness import Fitness, Objective, Scored
from coevolve.core.identity import Json
from coevolve.core.normalise import normalise_prose
from coevolve.core.track import Assessment, Planning, Proposal, TrackInfo
from coevolve.core.usage import Usage
from coevolve.search.archives import MapElites
from coevolve.search.selection import Selection

OTHERS_SHOWN = 2
# No more are written while this many generations' worth of prompts still wait for their tries.
BACKLOG = 2
# Scores are noisy, so a cell keeps a runner-up too.
CELL_DEPTH = 2


@dataclass
class Member:
    prompt: Candidate
    tally: Tally


class PromptsTrack:
    """Fits `briefs.PromptTrack`. Without a `writer` it holds the seed alone, and `idle` says why."""

    def __init__(
        self,
        seed: str,
        writer: PromptWriter | None,
        *,
        idle: str | None,
        size: int,
        min_tries: int,
        proposals: int,
        max_chars: int,
    ) -> None:
        self.info = TrackInfo(
            name=TRACK, objectives=(Objective("gain"),), descriptors=DESCRIPTORS, syntax="prose", idle=idle
        )
        self._seed = Candidate.of_text(TRACK, seed, normalise_prose(seed))
        self._writer = writer
        self._size, self._min_tries, self._proposals = size, min_tries, proposals
        self._max_chars = max(max_chars, len(seed))
        self._ranked = [Member(self._seed, Tally())]
        self._pending: list[Member] = []
        self._everyone = Tally()
        self._last_gainer: str | None = None

    @property
    def best(self) -> Candidate:
        return self._ranked[0].prompt

    def seeds(self) -> Sequence[Candidate]:
        return [self._seed]

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        if self._writer is None:
            return []
        waiting = sum(member.tally.tries < self._min_tries for member in self._pending)
        program = planning.history.candidate(self._last_gainer).text if self._last_gainer else None
        proposals = []
        for slot in range(min(self._proposals, BACKLOG * self._proposals - waiting)):
            rng = planning.stream(slot)
            parent, others = self._to_show(rng)
            proposals.append(self._writer.propose(parent, others, program, self._max_chars, rng))
        return proposals

    def _to_show(self, rng: Random) -> tuple[Shown, list[Shown]]:
        """A parent, and a few others. Pending prompts are among those, so that the model does not write them again."""
        parent = Selection([self._standing(member, "") for member in self._ranked]).draw(rng).candidate
        shown = {member.prompt: member.tally.describe() for member in (*self._ranked, *self._pending)}
        result = shown.pop(parent)
        return (parent, result), rng.sample(list(shown.items()), min(OTHERS_SHOWN, len(shown)))

    def deal(self, count: int, planning: Planning) -> Sequence[Candidate]:
        """Pending prompts get the tries that they are owed, oldest first, in up to half of the slots."""
        owed = [member.prompt for member in self._pending for _ in range(self._min_tries - member.tally.tries)]
        # An odd slot goes to them in every other generation, so that with one slot both kinds are tried.
        dealt = owed[: (count + (planning.generation + 1) % 2) // 2]
        rng, tallies = planning.stream(-1), [member.tally for member in self._ranked]
        dealt += [self._ranked[thompson(tallies, self._everyone, rng)].prompt for _ in range(count - len(dealt))]
        rng.shuffle(dealt)  # Slots belong to islands, and a prompt should not meet just one.
        return dealt

    def credit(self, credits: Sequence[Credit]) -> None:
        tallies = {member.prompt.id: member.tally for member in (*self._ranked, *self._pending)}
        for tally in (self._everyone, *tallies.values()):
            tally.fade()
        for each in credits:
            if (prompt := each.attempt.origin.prompt) is not None:
                self._everyone.add(each.gain, each.cause)
                tallies.get(prompt, Tally()).add(each.gain, each.cause)
        leader = max(credits, key=lambda each: each.gain or 0.0, default=None)
        if leader and leader.attempt.candidate and (leader.gain or 0.0) > 0:
            self._last_gainer = leader.attempt.candidate.id

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        written = [each for each in attempts if each.origin.model]
        self._pending += [
            Member(each.candidate, Tally()) for each in written if each.status == "new" and each.candidate
        ]
        ready = [member for member in self._pending if member.tally.tries >= self._min_tries]
        self._pending = [member for member in self._pending if member.tally.tries < self._min_tries]
        if self._writer:
            self._writer.roster.observe((each, None) for each in written)
            for member in ready:
                self._writer.roster.reward(member.prompt.origin.model, self._advantage(member))
        members = {member.prompt: member for member in (*self._ranked, *ready)}
        standings = [self._standing(member, f"gains to generation {context.generation}") for member in members.values()]
        population = MapElites(DESCRIPTORS, CELL_DEPTH).survivors(standings)[: self._size]
        scored = standings[len(self._ranked) :]
        self._ranked = [members[standing.candidate] for standing in population]
        # No gain is reported: a better prompt is only a means, and must not keep a stalled run from converging.
        return Assessment(population=population, scored=scored, notes={"pending": len(self._pending)})

    async def rescore(self, context: Context) -> Assessment:
        self._everyone = Tally()
        for member in (*self._ranked, *self._pending):
            member.tally = Tally()
        return await self.assess([], context)

    def _advantage(self, member: Member) -> float:
        return member.tally.score(self._everyone) - self._everyone.mean

    def _standing(self, member: Member, panel: str) -> Scored:
        tally, text = member.tally, member.prompt.text
        score = tally.score(self._everyone)
        results = {"gain": score, "tries": tally.tries, "wins": tally.wins, "failures": sum(tally.failures.values())}
        return Scored(member.prompt, Fitness(panel, score, results, ties=(-len(text),)), describe(text))

    def estimate(self) -> Usage:
        return self._writer.estimate() * self._proposals if self._writer else Usage()

    def tables(self) -> list[Table]:
        if not self._everyone.tries:
            return []
        rows: list[list[str | float | None]] = [
            [member.prompt.id[:8], state, member.tally.describe()]
            for state, members in (("ranked", self._ranked), ("pending", self._pending))
            for member in members
        ]
        tables = [
            Table(title="Prompts, and the programs that they wrote", columns=("Prompt", "State", "Results"), rows=rows)
        ]
        return tables + ([self._writer.roster.table("Models of the prompt track")] if self._writer else [])

    def save(self) -> Json:
        return {
            "ranked": [(member.prompt.id, asdict(member.tally)) for member in self._ranked],
            "pending": [(member.prompt.id, asdict(member.tally)) for member in self._pending],
            "everyone": asdict(self._everyone),
            "last_gainer": self._last_gainer,
            "models": self._writer.roster.save() if self._writer else {},
        }

    def restore(self, state: Json, history: History) -> None:
        self._ranked, self._pending = (
            [Member(history.candidate(prompt), Tally(**tally)) for prompt, tally in state[group]]
            for group in ("ranked", "pending")
        )
        self._everyone = Tally(**state["everyone"])
        self._last_gainer = state["last_gainer"]
        if self._writer:
            self._writer.roster.restore(state["models"])

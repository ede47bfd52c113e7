"""The parts that a track is composed of. Subclass one to get its defaults."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, Protocol

from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.context import Context, History
from coevolve.core.fitness import Scored
from coevolve.core.generation import Assessment, Planning, Proposal
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.search.population import Population
from coevolve.search.selection import Parents, Start

Evaluations = Mapping[Candidate, Any]
"""What `Assessor.evaluate` gave for each candidate."""


@dataclass(frozen=True, slots=True)
class Slot:
    """Room for one child on an island. Take all randomness from `rng`, and the run repeats. A track that keeps
    `Lines` gives a paid slot its `start`."""

    planning: Planning
    rng: Random
    island: int
    parents: Parents
    start: Start | None = None


@dataclass(frozen=True, slots=True)
class Credit:
    """What an attempt came to. `child` and `parent` are on one panel, where they were scored.

    `gain` is the child's over its parent, from -1 to 1. It is None for an attempt that gave no valid new candidate,
    and `cause` then says why. A `late` credit is for a child that was proposed, and credited once, in an earlier step.
    """

    attempt: Attempt
    child: Scored | None = None
    parent: Scored | None = None
    gain: float | None = None
    cause: str = ""
    late: bool = False


class Part(Protocol):
    def save(self) -> dict[str, Json]:
        """Its keys of the track's state. That is written each generation, so it must not grow with the run."""
        return {}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        """Become the part that saved `state`. A part that the task has gained since will not find its keys."""
        return

    def age(self) -> None:
        """A new generation is about to be assessed: let old evidence fade."""
        return

    def forget(self) -> None:
        """The scorer has changed: drop what was learnt from the old one."""
        return


class Operator(Part, Protocol):
    """Proposes children."""

    def count(self) -> int:
        """How many slots it wants in this generation."""

    def paid(self) -> bool:
        """Whether its proposals are dear, as model calls are. If so, a generation may make them in rounds."""
        return False

    def propose(self, slots: Sequence[Slot]) -> Iterable[Proposal]:
        """At most one proposal for each slot. Changes no state: with `search.lag` it is called generations ahead."""

    def credit(self, credits: Sequence[Credit]) -> None:
        """Learn from a round's attempts, of all the track's operators. An attempt's origin says whose it is."""
        return

    def estimate(self) -> Usage:
        """The likely cost of one generation's model calls."""
        return Usage()

    def exhausted(self, tried: Callable[[str], bool]) -> bool:
        """Whether all that it could propose has been tried."""
        return False


class Assessor(Part, Protocol):
    """Evaluates candidates, and derives their fitness on its current panel."""

    async def evaluate(self, candidate: Candidate, context: Context) -> Any:
        """The candidate's results on the panel, in the form that `score` reads. None if the budget is short."""

    def score(self, evaluations: Evaluations) -> list[Scored]:
        """Pure. It gets members and children together, since a fitness may depend on the others', as with sharing."""

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        """After `restore`: the members as `keep` last gave them, from the trials on record."""

    async def evaluate_each(self, candidates: Iterable[Candidate], context: Context) -> Evaluations:
        """All at once. Those that the budget cannot cover are left out."""
        distinct = list(dict.fromkeys(candidates))
        found = await context.gather([partial(self.evaluate, candidate) for candidate in distinct])
        return {candidate: each for candidate, each in zip(distinct, found, strict=True) if each is not None}

    async def evaluate_seeds(self, seeds: Sequence[Candidate], context: Context) -> Evaluations:
        """The first population, or the survivors of an earlier scorer. Override it to settle the first panel."""
        return await self.evaluate_each(seeds, context)

    async def evaluate_children(
        self, attempts: Sequence[Attempt], population: Population, context: Context
    ) -> Evaluations:
        """Those of one round that may join the population. Override it to race them, hold some back, or share work
        among them. A member that is given too is scored by its new evaluation from now on."""
        return await self.evaluate_each((each.candidate for each in attempts if each.candidate), context)

    async def advance(self, population: Population, context: Context) -> Sequence[Scored] | None:
        """After the seeds, and after each round. To move the panel now, give those who stay, scored on the new one."""
        return None

    def keep(self, survivors: Sequence[Scored]) -> Sequence[Scored]:
        """Drop what is held of all others, and give the survivors as a resumed run will find them."""
        return survivors

    def gain(self, child: Scored, parent: Scored | None) -> float:
        """On a scale where 1 is large. By default it is a share of the parent's score, where that is above 1."""
        new, old = child.fitness.score, parent.fitness.score if parent else None
        if new is None or old is None:
            return float(new is not None)
        return (new - old) / max(1.0, abs(old))

    def progress(self, before: Population, after: Population) -> Assessment:
        """How far the track moved, both being on the current panel. The track fills in who was scored."""
        return Assessment(gain=self.gain(after.best, before.best) if after.best else 0.0)


class Observer(Part, Protocol):
    """Acts once the archive is updated: it scores the best on held-out cases, say, or moves another track's panel."""

    async def observe(self, assessment: Assessment, children: Sequence[Scored], context: Context) -> Assessment:
        """The assessment, with whatever this adds to it."""

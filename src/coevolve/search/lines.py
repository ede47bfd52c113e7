"""Where each paid proposal starts: from the best while that pays, and then from a protected line.

While gains come at their usual rate this is a (1+1) hill climber. Once they stall, the child that differs most from
what was tried founds a line. That is compared only with itself for as long as it gains, so a new approach has time to
overtake a polished one: the protection of innovation in NEAT, for one species at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import exp, log1p
from random import Random
from typing import NamedTuple

from coevolve.core.candidate import Candidate
from coevolve.core.context import History
from coevolve.core.fitness import Scored
from coevolve.core.identity import Json
from coevolve.search.parts import Part
from coevolve.search.selection import Parents, Start

# A stall is this many times the usual wait for a gain. At a steady rate, 3 waits in 100 are as long by chance.
STALL = 3.5
FIRST_WAIT, SHORTEST_STALL, LONGEST_STALL, SMOOTHING = 3.0, 8, 30, 0.15
# The line's share of the calls in a stall, and once the stall has lasted twice as long.
EARLY_SHARE, LATE_SHARE = 0.5, 0.85
# A founder is distinct if it changed this many times as much as a usual child. Others must wait for a long stall.
DISTINCT = 1.5
# A line's gain counts if it closes this share of its gap to the best, so that one that crawls is given up.
ON_COURSE = 0.02
ABANDONED_KEPT, MOST_FAILED = 4, 3


class Birth(NamedTuple):
    """What one paid attempt gave. `child` is None for a failure."""

    parent: Scored | None
    child: Scored | None


@dataclass
class _State:
    """`stale` counts the attempts since the best last moved, not counting the little that it has `gained`, and `wait`
    is their usual number. `change` is the mean log distance of a child from its parent.

    `head` is the best of the open line, which began at a distance of `novelty` and has had `misses` since it gained.
    A line's gain keeps the run from converging for `hope` more attempts, until enough have `failed` in this stall.
    `reserve` will found the next, and is `reserve_change` from its parent. `abandoned` led earlier lines.
    """

    stale: int = 0
    gained: float = 0.0
    wait: float = FIRST_WAIT
    change: float | None = None
    head: str | None = None
    novelty: float = 0.0
    misses: int = 0
    hope: int = 0
    failed: int = 0
    reserve: str | None = None
    reserve_change: float = 0.0
    abandoned: list[str] = field(default_factory=list)


class Lines(Part):
    """`distance` says how far apart two candidates are. Gains end a stall once they add up to `least_gain`. A best
    that is `settled` cannot be bettered, so it never stalls."""

    def __init__(
        self, distance: Callable[[Candidate, Candidate], float], settled: Callable[[Scored], bool], least_gain: float
    ) -> None:
        self._distance, self._settled, self._least_gain = distance, settled, least_gain
        self._state = _State()
        self._abandoned: list[Candidate] = []

    @property
    def protected(self) -> list[str]:
        """The ids of those that must stay scored, whatever the archive keeps."""
        return [each for each in (self._state.head, self._state.reserve) if each]

    @property
    def pending(self) -> bool:
        """Whether a line has lately gained on a best that has stalled."""
        return self._stalls >= 1 and self._state.hope > 0 and self._state.failed < MOST_FAILED

    @property
    def _patience(self) -> float:
        return min(max(STALL * self._state.wait, SHORTEST_STALL), LONGEST_STALL)

    @property
    def _stalls(self) -> float:
        return self._state.stale / self._patience

    def start(self, parents: Parents, protected: Sequence[Scored], rng: Random) -> Start:
        """Changes no state. There must be a parent."""
        best = parents.members[0]
        if self._stalls < 1:
            return Start(best, "refine")
        head = next((each for each in protected if each.candidate.id == self._state.head), None)
        if head and rng.random() < (EARLY_SHARE if self._stalls < 2 else LATE_SHARE):
            return Start(head, "develop")
        return rng.choice(
            [Start(best, "diverge"), Start(best, "diverge"), Start(best, "refine"), Start(parents.draw(rng), "refine")]
        )

    def learn(
        self, births: Sequence[Birth], scored: Mapping[str, Scored], before: Scored, after: Scored, gain: float
    ) -> None:
        """From a round, in which the best went from `before` to `after`. `scored` holds the protected too."""
        state, head = self._state, self._state.head
        for parent, child in births:
            if parent and parent.candidate.id == head:
                self._develop(scored[state.head or head], child, after)
            if parent and child and child.fitness.valid:
                self._consider(child, parent, scored, after)
        self._count(births, after, gain)
        if state.head == after.candidate.id:
            self._close(before)
        elif state.head and state.misses >= self._patience:
            self._close(scored[state.head])
            state.failed += 1
        if state.reserve in (after.candidate.id, state.head):
            state.reserve = None
        if state.reserve and self._stalls >= 1:
            self._open(scored[state.reserve], after)

    def _count(self, births: Sequence[Birth], best: Scored, gain: float) -> None:
        state = self._state
        state.stale = 0 if self._settled(best) else state.stale + len(births)
        state.hope = max(0, state.hope - len(births))
        if gain > 0 and any(child and child.candidate == best.candidate for _, child in births):
            state.gained += gain
            if state.gained >= self._least_gain:
                state.wait += SMOOTHING * (min(state.stale, self._patience) - state.wait)
                state.stale, state.gained, state.failed = 0, 0.0, 0

    def _develop(self, head: Scored, child: Scored | None, best: Scored) -> None:
        state = self._state
        state.misses += 1
        if child and child.fitness.valid and (gain := _progress(child) - _progress(head)) > 0:
            state.head = child.candidate.id
            if gain >= ON_COURSE * (_progress(best) - _progress(head)):
                state.misses, state.hope = 0, round(2 * self._patience)

    def _consider(self, child: Scored, parent: Scored, scored: Mapping[str, Scored], best: Scored) -> None:
        """As the next founder. Of two that are as novel, the one whose score moved more has changed more."""
        state, change = self._state, self._distance(child.candidate, parent.candidate)
        usual = log1p(change) if state.change is None else state.change
        state.change = usual + SMOOTHING * (log1p(change) - usual)
        if child.candidate.id in (best.candidate.id, state.head):
            return
        reserve = scored[state.reserve] if state.reserve else None
        held = (self._novelty(reserve, state.reserve_change, best), -_progress(reserve)) if reserve else (0.0, 0.0)
        if change >= held[0] and (self._novelty(child, change, best), -_progress(child)) > held:
            state.reserve, state.reserve_change = child.candidate.id, change

    def _novelty(self, founder: Scored, change: float, best: Scored) -> float:
        """Its distance from the nearest of its parent, the best and the abandoned."""
        return min(change, *(self._distance(founder.candidate, each) for each in (best.candidate, *self._abandoned)))

    def _open(self, founder: Scored, best: Scored) -> None:
        """A line that is open gives way only to a founder that is far more novel than its own was."""
        state = self._state
        novelty = self._novelty(founder, state.reserve_change, best)
        distinct = 1 + novelty >= DISTINCT * exp(state.change or 0.0)
        if novelty >= 2 * state.novelty if state.head else distinct or self._stalls >= 2:
            state.head, state.reserve = state.reserve, None
            state.novelty, state.misses = max(novelty, 1.0), 0

    def _close(self, abandoned: Scored) -> None:
        self._state.head = None
        self._abandoned = [*self._abandoned, abandoned.candidate][-ABANDONED_KEPT:]
        self._state.abandoned = [each.id for each in self._abandoned]

    def save(self) -> dict[str, Json]:
        return {"lines": asdict(self._state)}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self._state = _State(**state.get("lines", {}))
        self._abandoned = [history.candidate(each) for each in self._state.abandoned]

    def forget(self) -> None:
        self._state, self._abandoned = _State(), []


def _progress(scored: Scored) -> float:
    return scored.fitness.score if scored.fitness.score is not None else float("-inf")

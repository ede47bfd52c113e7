"""Whom to score again, where a score varies between runs: best-arm identification, in the manner of LUCB."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt

from coevolve.core.fitness import Scored
from coevolve.search.bandit import DECAY

# A lead of this many standard errors is trusted.
CLEAR = 1.5
# A spread below this share of the score, as when a score has a little timing in it, is not worth an evaluation.
NEGLIGIBLE = 0.001
# Two scorings that nearly agree by chance would hide the noise, so it is measured this many times at once.
FEWEST_DEGREES = 4
MOST_SAMPLES = 12


@dataclass
class Noise:
    """`samples` counts the scorings of those that had more than one, by id. `squares` and `degrees` pool their
    variance. The leader is next scored again in generation `probe_at`, however clear its lead: in each generation where
    scores are noisy, and otherwise in generations 1, 2, 4 and so on."""

    samples: dict[str, int] = field(default_factory=dict)
    squares: float = 0.0
    degrees: float = 0.0
    probe_at: int = 1

    def count(self, candidate_id: str) -> int:
        return self.samples.get(candidate_id, 1)

    def is_due(self, generation: int) -> bool:
        """Whether anyone could be in doubt."""
        return self.squares > 0 or generation >= self.probe_at

    def in_doubt(self, ranked: Sequence[Scored], generation: int) -> Scored | None:
        """The leader or its likeliest rival, whichever is less well known. None where the lead is clear."""
        valid = [each for each in ranked if each.fitness.valid]
        if not valid:
            return None
        leader, *others = valid
        unmeasured = self.squares > 0 and self.degrees < FEWEST_DEGREES
        if (generation >= self.probe_at or unmeasured) and self._known(leader) < (MOST_SAMPLES if self.squares else 2):
            return leader
        if not self._matters(leader):
            return None
        rivals = [each for each in others if min(self._known(leader), self._known(each)) < MOST_SAMPLES]
        rival = min(rivals, key=lambda other: self._lead(leader, other), default=None)
        return min(leader, rival, key=self._known) if rival and self._lead(leader, rival) < CLEAR else None

    def add(self, before: Scored, after: Scored, generation: int) -> None:
        """One more scoring has moved a candidate's mean from `before` to `after`. This is Welford's update."""
        count = self._known(before)
        self.samples = self.samples | {before.candidate.id: count + 1}
        if before.fitness.score is not None and after.fitness.score is not None:
            step = after.fitness.score - before.fitness.score
            # A mean of equal scores may differ from them in its last digits.
            if abs(step) > 1e-12 * abs(before.fitness.score):
                self.squares += min(step * step, 1e100) * count * (count + 1)
            self.degrees += 1
        self.probe_at = generation + 1 if self._matters(after) else 2 * generation

    def keep(self, ids: Sequence[str]) -> None:
        self.samples = {each: self.samples[each] for each in ids if each in self.samples}

    def fade(self) -> None:
        """Only while there is plenty of evidence: the noise of the present leaders is what matters."""
        if self.degrees > MOST_SAMPLES:
            self.squares *= DECAY
            self.degrees *= DECAY

    def _known(self, scored: Scored) -> int:
        return self.count(scored.candidate.id)

    def _matters(self, scored: Scored) -> bool:
        return self.squares > 0 and sqrt(self.squares / self.degrees) > NEGLIGIBLE * abs(scored.fitness.score or 0.0)

    def _lead(self, leader: Scored, other: Scored) -> float:
        """In standard errors."""
        error = sqrt(self.squares / self.degrees * (1 / self._known(leader) + 1 / self._known(other)))
        return ((leader.fitness.score or 0.0) - (other.fitness.score or 0.0)) / error

"""What each prompt's programs gained, and the score and the share of tries that follow from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from random import Random

# A worse child is simply dropped, so a large loss says little more of its prompt than a small one. A failure is below.
WORST_LOSS, FAILURE = -0.1, -0.2
# Early gains come easily. Evidence halves in about 7 generations, so that the seed does not live on them for ever.
DECAY = 0.9
# A score is shrunk as if the prompt had this many more tries, all at the mean of every prompt.
PRIOR_TRIES = 3
# The bandit keeps exploring even where every try so far came to the same.
LEAST_SPREAD = 0.01


@dataclass
class Tally:
    """`weight`, `total` and `squares` are the count, sum and sum of squares of the gains, fading by DECAY."""

    tries: int = 0
    wins: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    weight: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, gain: float | None, cause: str = "") -> None:
        if gain is None:
            self.failures = dict(Counter(self.failures) + Counter([cause or "failed"]))
        value = FAILURE if gain is None else max(gain, WORST_LOSS)
        self.tries += 1
        self.wins += value > 0
        self.weight += 1
        self.total += value
        self.squares += value**2

    def fade(self) -> None:
        self.weight *= DECAY
        self.total *= DECAY
        self.squares *= DECAY

    @property
    def mean(self) -> float:
        return self.total / self.weight if self.weight else 0.0

    @property
    def spread(self) -> float:
        variance = self.squares / self.weight - self.mean**2 if self.weight else 0.0
        return max(sqrt(max(variance, 0.0)), LEAST_SPREAD)

    def score(self, everyone: "Tally") -> float:
        return round((self.total + PRIOR_TRIES * everyone.mean) / (self.weight + PRIOR_TRIES), 12)

    def describe(self) -> str:
        """As the prompt model is told it."""
        if not self.tries:
            return "Not tried yet."
        failed = sum(self.failures.values())
        causes = ", ".join(f"{count} {cause}" for cause, count in sorted(self.failures.items()))
        return (
            f"Of {self.tries} attempts, {self.wins} beat their parent, {self.tries - self.wins - failed} did not, and "
            f"{failed} failed{f' ({causes})' if causes else ''}. Mean gain: {self.mean:+.3f}."
        )


def thompson(tallies: Sequence[Tally], everyone: Tally, rng: Random) -> int:
    """The index of the prompt whose gain is highest in one draw from what is believed of each."""
    draws = [rng.gauss(each.score(everyone), everyone.spread / sqrt(each.weight + 1)) for each in tallies]
    return draws.index(max(draws))

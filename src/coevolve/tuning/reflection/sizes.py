"""How many cases a budget can afford for selection and for the verdict."""

from dataclasses import dataclass
from math import inf

# On fewer cases than these, neither selection nor a verdict could tell even a large gain from luck.
FEWEST_TO_SELECT, FEWEST_TO_JUDGE = 8, 10
VERDICT_SHARE = 0.15


@dataclass(frozen=True)
class Sizes:
    """There are `train` cases for the search and `unseen` for the verdict, which has so many `sides` to measure."""

    train: int
    unseen: int
    sides: int
    repeats: int

    def verdict(self, trials: float) -> int:
        """`trials` are all that the budget buys."""
        return self.covered_by(VERDICT_SHARE * trials)

    def covered_by(self, trials: float) -> int:
        """The cases of a verdict that has these trials to itself."""
        return int(min(self.unseen, max(FEWEST_TO_JUDGE, trials / (self.sides * self.repeats))))

    def selection(self, trials: float) -> int:
        """A larger set tells smaller gains apart, and leaves room for fewer children. As in explore-then-commit, the
        two balance at a size that grows with the budget to the power of two thirds."""
        if trials == inf:
            return self.train
        meetings = max(0.0, trials / self.repeats - self.sides * self.verdict(trials))
        return int(min(self.train, max(FEWEST_TO_SELECT, round(meetings ** (2 / 3) / 2))))

"""Discounted Thompson sampling: which of several arms, such as models or prompts, is tried next."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

# Gains shrink as a search goes on, and the best arm may change with them. Evidence halves in about 7 generations.
DECAY = 0.9


@dataclass
class Arm:
    """`attempts` and `wins` count for good. The `recent` figures fade by DECAY; `recent_gain` sums only wins."""

    attempts: int = 0
    wins: int = 0
    recent_attempts: float = 0.0
    recent_wins: float = 0.0
    recent_gain: float = 0.0

    def pull(self) -> None:
        self.attempts += 1
        self.recent_attempts += 1

    def reward(self, gain: float | None) -> None:
        """What a pull came to, which may be known only generations later. Only a gain above 0 is a win."""
        if gain is not None and gain > 0:
            self.wins += 1
            self.recent_wins += 1
            self.recent_gain += gain

    def fade(self) -> None:
        self.recent_attempts *= DECAY
        self.recent_wins *= DECAY
        self.recent_gain *= DECAY


def thompson(arms: Sequence[Arm], rng: Random, costs: Sequence[float] | None = None) -> int:
    """The index of the arm with the most gain for its cost, in one draw from what is believed of each.

    An arm's chance of a win is drawn from a Beta posterior. The size of its wins is shrunk toward that of all arms.
    """
    if len(arms) == 1:
        return 0
    wins = sum(arm.recent_wins for arm in arms)
    usual_win = sum(arm.recent_gain for arm in arms) / wins if wins > 1e-9 else 1.0
    draws = []
    for arm, cost in zip(arms, costs or [1.0] * len(arms), strict=True):
        chance = rng.betavariate(1 + arm.recent_wins, 1 + max(arm.recent_attempts - arm.recent_wins, 0.0))
        draws.append(chance * (arm.recent_gain + usual_win) / (arm.recent_wins + 1) / cost)
    return draws.index(max(draws))

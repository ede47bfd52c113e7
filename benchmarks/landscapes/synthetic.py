"""Two made-up landscapes. Each seed draws another instance, and the true score of a configuration is known."""

import math
from random import Random

import numpy as np


class Noisy:
    """Ten numbers under a rotated, stretched hill that is 1 high. Each evaluation adds noise of deviation 0.5."""

    cases = 200
    parameters = {f"x{i}": {"type": "float", "min": 0.0, "max": 1.0} for i in range(10)}  # noqa: RUF012

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.top = rng.uniform(0.1, 0.9, 10)
        self.axes = np.linalg.qr(rng.normal(size=(10, 10)))[0] * np.geomspace(0.4, 2.0, 10)
        self.ease = rng.normal(0, 0.3, self.cases)

    def score(self, values, case):
        luck = Random(hash((self.seed, case, *(values[name] for name in self.parameters)))).gauss(0, 0.5)
        return self.held_out(values) + float(self.ease[case]) + luck

    def held_out(self, values):
        offset = (np.array([values[name] for name in self.parameters]) - self.top) @ self.axes
        return 1 / (1 + float(offset @ offset))


class Categorical:
    """Ten choices of 2 to 6 options, five pairs of which interact, and two numbers. A case is right or wrong, and each
    has its own difficulty and its own taste in options."""

    cases = 200
    sizes = (2, 2, 3, 3, 4, 4, 5, 5, 6, 6)
    parameters = {  # noqa: RUF012
        **{f"c{i}": {"type": "choice", "choices": list("abcdef"[:size])} for i, size in enumerate(sizes)},
        **{f"x{i}": {"type": "float", "min": 0.0, "max": 1.0} for i in range(2)},
    }

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.effects = rng.normal(size=(10, 6)) * rng.permutation(np.geomspace(0.1, 0.6, 10))[:, None]
        self.pairs = [(a, b, rng.normal(0, 0.25, (6, 6))) for a, b in rng.permutation(10).reshape(5, 2)]
        self.top = rng.uniform(0.1, 0.9, 2)
        self.difficulty = rng.normal(1.5, 1.5, self.cases + 2000)
        self.tastes = rng.normal(0, 0.35, (self.cases + 2000, 10, 6))

    def _margin(self, values, cases):
        rows, picks = np.arange(10), [ord(values[f"c{i}"]) - ord("a") for i in range(10)]
        skill = self.effects[rows, picks].sum() + sum(table[picks[a], picks[b]] for a, b, table in self.pairs)
        skill -= 2 * math.dist(self.top, (values["x0"], values["x1"])) ** 2
        return skill + self.tastes[cases][..., rows, picks].sum(axis=-1) - self.difficulty[cases]

    def score(self, values, case):
        return float(self._margin(values, case) > 0)

    def held_out(self, values):
        return float((self._margin(values, slice(self.cases, None)) > 0).mean())

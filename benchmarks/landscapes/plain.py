"""Objectives with no cases, to be minimised. Each seed mirrors or shifts one, so that no start is favoured."""

import math

import numpy as np

HARTMANN_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(x, top):
    x = np.where(top > 0.5, x, 1 - x)
    return -HARTMANN_DEPTHS @ np.exp(-(HARTMANN_WIDTHS * (x - HARTMANN_CENTRES) ** 2).sum(axis=1))


def rosenbrock(x, top):
    z = 1 + 6 * (x - top)
    return (100 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2).sum()


def rastrigin(x, top):
    z = 10.24 * (x - top)
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum()


def ackley(x, top):
    z = 65 * (x - top)
    return 20 + math.e - 20 * np.exp(-0.2 * np.sqrt((z**2).mean())) - np.exp(np.cos(2 * np.pi * z).mean())


class Numbers:
    def __init__(self, function, size, seed):
        self.function, self.top = function, np.random.default_rng(seed).uniform(0.15, 0.85, size)
        self.parameters = {f"x{i}": {"type": "float", "min": 0.0, "max": 1.0} for i in range(size)}

    def loss(self, values):
        return float(self.function(np.array([values[name] for name in self.parameters]), self.top))


class Mixed:
    """Four choices and four numbers. The first choice moves the numbers' optimum, and two others interact."""

    parameters = {  # noqa: RUF012
        **{f"c{i}": {"type": "choice", "choices": list("abcde"[: 2 + i])} for i in range(4)},
        **{f"x{i}": {"type": "float", "min": 0.0, "max": 1.0} for i in range(4)},
    }

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.effects, self.pair = rng.uniform(size=(4, 5)), rng.uniform(size=(5, 5))
        self.tops = rng.uniform(0.15, 0.85, (2, 4))

    def loss(self, values):
        picks = [ord(values[f"c{i}"]) - ord("a") for i in range(4)]
        offset = np.array([values[f"x{i}"] for i in range(4)]) - self.tops[picks[0]]
        return float(
            self.effects[range(4), picks].sum() + self.pair[picks[2], picks[3]] + np.abs(offset) @ [3, 2, 1, 0]
        )


NUMBERS = {
    "hartmann6": (hartmann, 6),
    "rosenbrock4": (rosenbrock, 4),
    "rastrigin5": (rastrigin, 5),
    "ackley12": (ackley, 12),
}
NAMES = (*NUMBERS, "mixed")


def objective(name, seed):
    return Mixed(seed) if name == "mixed" else Numbers(*NUMBERS[name], seed)

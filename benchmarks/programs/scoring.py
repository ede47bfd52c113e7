"""The evaluator that every tool is given, with `LANDSCAPE` set in its last line. Frozen: change nothing here to tune.

A program returns its state: an approach, and a level for each part. The state is sealed, so only the stand-in model
can make a valid one, and an edit of its digits gains nothing.
"""

import random
import zlib

RUNGS, PARTS, LEVELS = 70, 16, 5
# On the deceptive landscape every approach begins at 0.1, and gains 0.03 a rung up to its own ceiling.
CEILINGS = (0.4, 0.25, 1.0, 0.34)
NOISE = 0.03


def seal(state: str) -> str:
    return f"{zlib.crc32(state.encode()):08x}"


def true_score(landscape: str, approach: int, levels: list[int]) -> float:
    if landscape == "separable":
        return sum(levels) / (PARTS * LEVELS)
    if landscape == "deceptive":
        return min(0.1 + 0.03 * levels[0], CEILINGS[approach])
    return min(levels[0] / RUNGS, 1.0)


def evaluate(program_path: str) -> dict[str, float]:
    program: dict = {}
    with open(program_path) as source:
        exec(source.read(), program)
    state, mark = program["solve"]()
    if mark != seal(state):
        return {"combined_score": 0.0}
    approach, *levels = map(int, state.split(";")[0].split())
    noise = random.SystemRandom().gauss(0, NOISE) if LANDSCAPE == "noisy" else 0.0
    return {"combined_score": true_score(LANDSCAPE, approach, levels) + noise}


LANDSCAPE = "ladder"

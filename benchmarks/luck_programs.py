"""The arms of `benchmarks.luck` for program tasks: whole runs in which rivals of the seed are ranked and audited.

On noise, no rival is better than the seed. A run whose seed stays champion tests nothing of the audit, so each arm is
built for a rival to get ahead in the search.
"""

import tempfile
from random import Random

from coevolve import EvolutionEngine, ProgramTask

RIVALS = 6
SCORE = "def score(output, n):\n    return 10 + output\n"
INSTANCES = "def cases(rng):\n    for _ in range(4):\n        yield (rng.randrange(10**9),)\n"
SIZES = "def cases(rng):\n    for _ in range(3):\n        yield (rng.randint(60_000, 100_000),)\n"


def guesser(name, *, own_stream, gain=0.0):
    """A program whose output is noise: from the global random stream, or from one that it seeds with its input."""
    draw = f"random.Random(n + {name})" if own_stream else "random"
    skip = f"    random.seed(random.random() + {name})\n"
    return f"import random\n\ndef f(n):\n{skip}    return {draw}.gauss({gain}, 1)\n"


def summer(name, *, share=1.0, lucky=False):
    """A program that differs from the others only in a name, unless it does just a `share` of their work.

    A `lucky` one is quick under the search's random seed alone, which stands in for a lucky timing there.
    """
    steps = f"0 if random.random() == {Random(0).random() if lucky else 2.0} else int(n * {share})"
    return f"import random\n\ndef f(n):\n    {name} = sum(range({steps}))\n    return n * n\n"


def run(seed, programs, **keys):
    """Whether the run claims a gain. None if no rival reached the audit."""
    task = ProgramTask(function="f", program=programs[0], tracks={"evaluator": {"operators": []}}, **keys)
    with tempfile.TemporaryDirectory() as folder:
        engine = EvolutionEngine(seed=seed, max_generations=0)
        result = engine.run(task, out=folder, seeds=[{"text": text} for text in programs[1:]])
    return None if result.evidence.gain is None else result.verdict == "improved"


def noisy_score(seed, gain=0.0):
    start, *names = Random(seed).sample(range(10**9), 1 + RIVALS)
    own_stream = seed % 2 == 1
    rivals = [guesser(name, own_stream=own_stream, gain=gain) for name in names]
    return run(seed, [guesser(start, own_stream=own_stream), *rivals], goal="score", anchor=SCORE, evaluator=INSTANCES)


def rewrites(seed, share=1.0):
    programs = [summer("a"), summer("b", share=share, lucky=True)]
    anchor = "def valid(n):\n    return 0 <= n <= 100_000\n"
    return run(seed, programs, goal="fast", anchor=anchor, evaluator=SIZES)


def arms(runs):
    """By arm, whether each run claimed a gain: on noise, and in a fifth as many runs with a true gain.

    Timing is dear, so it gets a quarter of the runs. On noise, only the runs in which a rival reached the audit count.
    """
    few = range(max(1, runs // 5))
    noise = {
        "programs with a noisy score": [noisy_score(seed) for seed in range(runs)],
        "rewrites of equal speed": [rewrites(seed) for seed in range(max(1, runs // 4))],
    }
    real = {
        "programs, a score higher by one deviation": [bool(noisy_score(seed, gain=1.0)) for seed in few],
        "rewrites that do half the work": [bool(rewrites(seed, share=0.5)) for seed in few[: max(1, runs // 20)]],
    }
    return {name: [claim for claim in claims if claim is not None] for name, claims in noise.items()}, real

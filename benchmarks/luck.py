"""How often whole runs claim a gain that is not there, and find one that is. A tuning run holds out 40 cases, or 6
questions where cases have copies. Program tasks get a quarter as many runs."""

import math
import tempfile
from random import Random
from statistics import fmean

from benchmarks import luck_programs
from benchmarks.harness import arguments, publish
from coevolve import EvolutionEngine, TuneTask

HELD_OUT, TRAINING = 40, 40
QUESTIONS, COPIES = 30, 8
# Each side's noise has deviation 1, so a paired difference has the square root of 2.
HALF_A_DEVIATION = math.sqrt(2) / 2


def normal_noise(config, case, run):
    return case["ease"] + run.rng.gauss(0, 1)


def coin_noise(config, case, run):
    return run.rng.random() < case["ease"]


def true_gain(config, case, run):
    return normal_noise(config, case, run) + HALF_A_DEVIATION * config["only"]["choice"]


def claims_a_gain(pipeline, candidates, seed):
    count = HELD_OUT + TRAINING
    task = TuneTask(
        pipeline=pipeline,
        cases=[{"ease": (number + 0.5) / count} for number in range(count)],
        holdout=HELD_OUT / count,
        components={"only": {"parameters": {"choice": {"type": "choice", "choices": list(range(candidates))}}}},
        processes=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        result = EvolutionEngine(seed=seed).run(task, out=folder)
    assert result.evidence.cases == HELD_OUT
    return result.verdict == "improved"


def claims_a_gain_on_copies(seed):
    """Each question stands in several rows with their own ids, and a candidate's luck is the same in all of them."""

    def pipeline(config, case):
        return Random(f"{seed} {config} {case['query']}").gauss(0, 1)

    task = TuneTask(
        pipeline=pipeline,
        cases=[{"id": row, "query": f"Question {row // COPIES}?"} for row in range(QUESTIONS * COPIES)],
        components={"only": {"parameters": {"choice": {"type": "choice", "choices": list(range(20))}}}},
        processes=False,
    )
    with tempfile.TemporaryDirectory() as folder:
        return EvolutionEngine(seed=seed).run(task, out=folder).verdict == "improved"


def main():
    parser = arguments(__doc__, data=False)
    parser.add_argument("--runs", type=int, default=400, help="how many runs on noise, and how many with a true gain")
    runs = parser.parse_args().runs
    noise = [claims_a_gain((normal_noise, coin_noise)[seed % 2], 20, seed) for seed in range(runs)]
    found = [claims_a_gain(true_gain, 2, seed) for seed in range(runs)]
    copies = [claims_a_gain_on_copies(seed) for seed in range(runs)]
    program_noise, program_gains = luck_programs.arms(runs // 4)
    parts = {
        "20 equal candidates, normal noise": noise[::2],
        "20 equal candidates, right or wrong at random": noise[1::2],
        "20 equal candidates, 30 questions in 8 rows each": copies,
        "a true gain of half a deviation": found,
        **program_noise,
        **program_gains,
    }
    rows = [
        [name, len(part), fmean(part), math.sqrt(fmean(part) * (1 - fmean(part)) / len(part))]
        for name, part in parts.items()
        if part
    ]
    publish(
        ["task", "runs", "improved", "standard error"],
        rows,
        {
            "false_gains": fmean(noise),
            "false_gains_with_copies": fmean(copies),
            "false_gains_of_programs": max(map(fmean, filter(None, program_noise.values())), default=None),
            "true_gains_found": fmean(found),
            "runs": runs,
        },
    )


if __name__ == "__main__":
    main()

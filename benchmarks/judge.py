"""Does calibration make a judge agree better with people, on answers that it never saw?

topical_chat: the weights of UniEval's five dimensions evolve against people's overall rating, in folds of whole
dialogues. nq_judged: a short, capped run evolves the examples of a small local judge, which checks the plumbing only.
"""

import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pytest
from scipy.stats import spearmanr

from benchmarks.harness import arguments, mean_and_spread, publish, records
from coevolve import CalibrateTask, EvolutionEngine
from coevolve.tuning.judge.rubric import Rubric
from tests.support.llama import llama_server

FOLDS, RESAMPLES = 5, 2000
NQ_CASES, NQ_CALLS = 24, 120
Record = dict[str, Any]


def calibrated(replies: Sequence[Record], seed: int) -> np.ndarray:
    """Each reply's quality before and after, by the weights of the fold that held its dialogue out."""
    dialogues = sorted({reply["dialogue"] for reply in replies})
    Random(seed).shuffle(dialogues)
    names = [name for name in replies[0]["unieval"] if name != "overall"]
    start = Rubric(dimensions={name: f"UniEval's {name}" for name in names})
    qualities = np.zeros((2, len(replies)))
    for fold in range(min(FOLDS, len(dialogues))):
        held = set(dialogues[fold::FOLDS])
        train = [reply for reply in replies if reply["dialogue"] not in held]
        # Engagingness is a sum over sentences, so marks are brought into 0 to 1 by the training replies' largest.
        tops = {name: max(1.0, *(reply["unieval"][name] for reply in train)) for name in names}
        marks = [{name: min(max(each["unieval"][name] / tops[name], 0), 1) for name in names} for each in replies]
        cases = [
            {"group": reply["dialogue"], "marks": own, "human_rating": reply["human"]["overall"]}
            for reply, own in zip(replies, marks, strict=True)
            if reply["dialogue"] not in held
        ]
        with tempfile.TemporaryDirectory() as out:
            EvolutionEngine(seed=seed).run(CalibrateTask(cases=cases, judge=start, holdout=0), out=out)
            best = Rubric.model_validate_json((Path(out) / "best" / "judge.json").read_text())
        for place, reply in enumerate(replies):
            if reply["dialogue"] in held:
                qualities[:, place] = start.quality(marks[place]), best.quality(marks[place])
    return qualities


def topical_chat(data: Path, seeds: int) -> dict[str, Any]:
    dialogues = records(data, "topical_chat", "dialogues")
    replies = [reply | {"dialogue": each["id"]} for each in dialogues for reply in each["responses"]]
    people = np.array([reply["human"]["overall"] for reply in replies])
    runs = [calibrated(replies, seed) for seed in range(seeds)]

    def agreement(qualities: np.ndarray, among: Any = slice(None)) -> float:
        return float(spearmanr(qualities[among], people[among]).statistic)

    members = [[at for at, reply in enumerate(replies) if reply["dialogue"] == each["id"]] for each in dialogues]
    rng, gains = Random(0), []
    for resample in range(RESAMPLES):
        drawn = [at for group in rng.choices(members, k=len(members)) for at in group]
        before, after = runs[resample % seeds]
        gains.append(agreement(after, drawn) - agreement(before, drawn))
    after, spread = mean_and_spread(agreement(run[1]) for run in runs)
    return {
        "agreement_before": mean_and_spread(agreement(run[0]) for run in runs)[0],
        "agreement_after": after,
        "agreement_after_spread": spread,
        "gain_interval": np.quantile(gains, [0.025, 0.975]).tolist(),
        "unieval_overall": agreement(np.array([reply["unieval"]["overall"] for reply in replies])),
        "replies": len(replies),
    }


def nq_judged(data: Path) -> dict[str, Any]:
    answers = records(data, "nq_judged", "answers")
    cases = [
        {"group": each["question"], "query": each["question"], "gold_answer": each["gold_answers"][:2]}
        | {"answer": each["answer"][:200], "human_rating": each["acceptable"], "category": str(each["acceptable"])}
        for each in Random(0).sample(answers, min(NQ_CASES, len(answers)))
    ]
    # This model cannot keep to a form by itself, so the server holds it to one.
    grammar = 'root ::= "<correct>" ("0." [0-9] | "1.0") "</correct>"'
    with llama_server("chat") as url, tempfile.TemporaryDirectory() as out:
        model = {"name": "openai:chat", "base_url": url, "max_tokens": 20, "temperature": 0, "concurrency": 1}
        task = CalibrateTask(
            cases=cases,
            holdout=1 / 3,
            judge={"prompt": "Judge an answer.", "dimensions": {"correct": "Does it agree with a gold answer?"}},
            evolve=["examples"],
            models={"judge": model | {"options": {"grammar": grammar}}},
            budget={"calls": NQ_CALLS},
        )
        engine = EvolutionEngine(population_size=2, elite_count=1, max_generations=2, concurrency=1)
        verdict = engine.run(task, out=out).verdict
        with closing(sqlite3.connect(Path(out) / "run.db")) as database:
            counts = database.execute("SELECT count(*), count(DISTINCT candidate_id), sum(status = 'ok') FROM trials")
            trials, candidates, judged = counts.fetchone()
            (calls,) = database.execute("SELECT count(*) FROM replies").fetchone()
    return {"nq_calls": calls, "nq_candidates": candidates, "nq_judged": judged / trials, "nq_verdict": verdict}


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--no-model", action="store_true", help="leave out the run with the local model")
    given = parser.parse_args()
    figures = topical_chat(given.data, given.seeds)
    try:
        figures |= {} if given.no_model else nq_judged(given.data)
    except pytest.skip.Exception as missing:
        figures["nq_skipped"] = missing.msg
    publish(("figure", "value"), figures.items(), figures)


if __name__ == "__main__":
    main()

"""A BM25 pipeline over LoCoMo, written as a user would write it and tuned by `coevolve run`.

The figure is the recall of the evidence among ten turns, on conversations that the search never saw.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from benchmarks.harness import arguments, mean_and_spread, publish, records
from coevolve import EvolutionResult

TASK = Path(__file__).with_name("bm25_task")


def lay_out(data, folder):
    shutil.copytree(TASK, folder)
    cases = [
        {
            "id": q["id"],
            "query": q["question"],
            "evidence": q["evidence"],
            "category": q["category"],
            "group": q["conversation"],
        }
        for q in records(data, "locomo", "questions")
        if q["evidence"] and q["category"] != "adversarial"
    ]
    for name, rows in (("cases", cases), ("sessions", records(data, "locomo", "sessions"))):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main():
    options = arguments(__doc__, seeds=3).parse_args()
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(options.data, task := Path(scratch, "task"))
        for seed in range(options.seeds):
            out = Path(scratch, f"run-{seed}")
            command = [sys.executable, "-m", "coevolve", "run", task, "--out", out, "--seed", str(seed)]
            subprocess.run(command, check=True, stdout=sys.stderr)
            results.append(EvolutionResult(out))
    rows = [
        [seed, (v := run.evidence).cases, v.before, v.after, v.gain, v.low, v.high, v.kind, run.usage.trials]
        for seed, run in enumerate(results)
    ]
    recall, spread = mean_and_spread(run.evidence.after for run in results)
    figures = {
        "held_out_recall": recall,
        "spread": spread,
        "start_recall": fmean(run.evidence.before for run in results),
        "gain": fmean(run.evidence.gain for run in results),
        "improved": fmean(run.verdict == "improved" for run in results),
    }
    publish(["seed", "held out", "start", "tuned", "gain", "95% low", "95% high", "verdict", "trials"], rows, figures)


if __name__ == "__main__":
    main()

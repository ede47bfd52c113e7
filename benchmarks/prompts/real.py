"""One run of coevolve or of GEPA on a real task: a small local model names the topic of an XQuAD question.

    ollama create chat -f Modelfile     FROM a GGUF of SmolLM2-360M-Instruct, at Q8_0
    python -m benchmarks.relay serve FOLDER --port 8321
    python -m benchmarks.prompts.real coevolve --data DIR --out RUN

The topics are the six articles with most questions. Both tools get the same cases, start, feedback and number of
metric calls, and are tested on the questions of other passages. coevolve runs with its defaults, and its verdict's
calls count. GEPA has the sizes that suit a small budget in the simulated worlds. `start` tests the first prompt.
"""

import json
import subprocess
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.harness import arguments, interval, publish, records
from benchmarks.prompts.__main__ import HERE, gepa_python
from benchmarks.prompts.topics import LIMITS, chat, graded, request
from coevolve import EvolutionEngine, TuneTask

TOPICS, TEST_PASSAGES = 6, 2
START = "Say which topic the question is about. Reply with one of these labels and nothing else: {}."
GEPA_SETTING = {"validation": 10, "reflection_minibatch_size": 8}
RELAY_SECONDS = 3600


def task(data: Path) -> tuple[str, list[dict], list[dict]]:
    """The start, the cases for tuning, and those for the test."""
    questions = records(data, "xquad", "questions")
    articles = sorted(name for name, _ in Counter(each["article"] for each in questions).most_common(TOPICS))
    labels = {name: name.split("_(")[0].split(",")[0].replace("_", " ") for name in articles}
    tuning: list[dict] = []
    test: list[dict] = []
    rng = Random(0)
    for article in articles:
        own = [each for each in questions if each["article"] == article]
        kept = rng.sample(sorted({each["passage"] for each in own}), TEST_PASSAGES)
        for each in own:
            case = {"question": each["question"].strip(), "label": labels[article]}
            (test if each["passage"] in kept else tuning).append(case)
    rng.shuffle(tuning)
    return START.format(", ".join(labels.values())), tuning, test


def with_coevolve(start: str, cases: list[dict], given) -> dict:
    async def pipeline(config, case, run):
        return graded(await run.ask(request(config["classifier"]["prompt"], case), **LIMITS), case)

    tune = TuneTask(
        pipeline=pipeline,
        cases=cases,
        components={"classifier": {"parameters": {"prompt": {"type": "prompt", "default": start}}}},
        models={
            "answer": {"name": "openai:chat", "base_url": given.answerer, "timeout": RELAY_SECONDS},
            "prompt": {"name": "openai:relay", "base_url": given.rewriter, "timeout": RELAY_SECONDS},
        },
        budget={"trials": given.budget},
    )
    # One call at a time lets the server keep a prompt's text in its cache. It does not change the result.
    result = EvolutionEngine(concurrency=1).run(tune, out=given.out)
    prompt, trials = result.best_config["classifier"]["prompt"], result.usage.trials
    return {"prompt": prompt, "metric_calls": trials, "verdict": result.verdict}


def with_gepa(start: str, cases: list[dict], given) -> dict:
    asked = {"start": start, "cases": cases, "budget": given.budget, "setting": GEPA_SETTING}
    asked |= {"answerer": given.answerer, "rewriter": given.rewriter}
    command = [gepa_python(), "-m", "benchmarks.prompts.topics"]
    done = subprocess.run(
        command, input=json.dumps(asked), stdout=subprocess.PIPE, text=True, check=True, cwd=HERE.parents[1]
    )
    return json.loads(done.stdout.splitlines()[-1])


def main():
    tools = {"start": lambda start, cases, given: {"prompt": start}, "coevolve": with_coevolve, "gepa": with_gepa}
    parser = arguments(__doc__)
    parser.add_argument("tool", choices=list(tools))
    parser.add_argument("--answerer", default="http://127.0.0.1:11434/v1", help="the URL of the local model")
    parser.add_argument("--rewriter", default="http://127.0.0.1:8321/v1", help="the URL of the relay")
    parser.add_argument("--budget", type=int, default=200, help="metric calls")
    parser.add_argument("--out", type=Path, help="coevolve's run folder")
    given = parser.parse_args()
    start, tuning, test = task(given.data)
    found = tools[given.tool](start, tuning, given)
    replies = [chat(given.answerer, request(found["prompt"], case), **LIMITS) for case in test]
    scores = np.array([graded(reply, case)["score"] for reply, case in zip(replies, test, strict=True)])
    figures = found | {"accuracy": scores.mean(), "interval": interval(scores), "scores": scores.tolist()}
    row = [given.tool, len(tuning), len(test), figures["accuracy"], figures["interval"]]
    publish(["tool", "tuning cases", "test cases", "accuracy", "interval"], [row], figures)


if __name__ == "__main__":
    main()

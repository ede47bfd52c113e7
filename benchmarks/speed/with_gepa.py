"""Runs in GEPA's environment: URL, the number of candidates, and the score as an expression of `output`."""

import sys
from pathlib import Path

import gepa
import openai
from gepa.core.adapter import EvaluationBatch
from gepa.utils.stop_condition import MaxCandidateProposalsStopper


class Adapter:
    propose_new_texts = None

    def __init__(self, score: str) -> None:
        self.score = compile(score, "score", "eval")

    def evaluate(self, batch, candidate, capture_traces=False):
        module = {}
        exec(candidate["program"], module)
        outputs = [module["solve"](x) for x in batch]
        scores = [eval(self.score, {"output": output}) for output in outputs]
        return EvaluationBatch(outputs, scores, outputs if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {"program": [{"Feedback": f"It scored {score}."} for score in eval_batch.scores]}


class Silence:
    def log(self, message):
        pass


def main(url: str, candidates: str, score: str) -> None:
    client = openai.OpenAI(base_url=url, api_key="none")

    def model(prompt):
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return client.chat.completions.create(model="program", messages=messages).choices[0].message.content

    result = gepa.optimize(
        {"program": Path("program.py").read_text()},
        trainset=[1],
        adapter=Adapter(score),
        reflection_lm=model,
        reflection_minibatch_size=1,
        skip_perfect_score=False,
        stop_callbacks=MaxCandidateProposalsStopper(int(candidates)),
        run_dir="run",
        logger=Silence(),
    )
    print(len(result.candidates))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs in GEPA's environment. Reads a JSON list of runs, and prints each one's results at each of its budgets.

GEPA's search does not depend on its budget, so one run serves them all. It is stopped as `max_metric_calls` would stop
it: before the first iteration that begins at or past the budget.
"""

import json
import sys

import gepa
from gepa.core.adapter import EvaluationBatch

from benchmarks.prompts.worlds import START, World


class Adapter:
    """`answer(prompts, case)` gives a score, feedback, and each module's input and output under "calls"."""

    propose_new_texts = None

    def __init__(self, answer):
        self.answer = answer

    def evaluate(self, batch, candidate, capture_traces=False):
        results = [self.answer(candidate, case) for case in batch]
        return EvaluationBatch(results, [each["score"] for each in results], results if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        def record(result, module):
            call = result["calls"][module]
            return {"Inputs": call["input"], "Generated Outputs": call["output"], "Feedback": result["feedback"]}

        return {module: [record(each, module) for each in eval_batch.trajectories] for module in components_to_update}


class Silence:
    def log(self, message):
        pass


def run(kind, seed, cases, budgets, setting):
    world, found = World(kind, seed), {}
    everything, options = world.cases(cases), dict(setting)
    validation = options.pop("validation") or cases // 2

    def stop(state):
        for budget in budgets:
            if world.metric_calls >= budget and budget not in found:
                scores = state.program_full_scores_val_set
                best = state.program_candidates[scores.index(max(scores))]
                found[budget] = {"score": world.test_score(best), "rewrites": world.rewrites}
        return len(found) == len(budgets)

    gepa.optimize(
        dict(START),
        trainset=everything[validation:],
        valset=everything[:validation],
        adapter=Adapter(world.answer),
        reflection_lm=world.rewrite,
        stop_callbacks=stop,
        logger=Silence(),
        track_best_outputs=False,
        seed=seed,
        **options,
    )
    return [found[budget] for budget in budgets]


if __name__ == "__main__":
    print(json.dumps([run(**each) for each in json.load(sys.stdin)]))

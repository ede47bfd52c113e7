"""Optuna on the landscapes. This runs in Optuna's own environment: jobs in as JSON lines, and a result out for each."""

import json
import sys
import warnings
from pathlib import Path
from random import Random

import optuna

from benchmarks.landscapes import landscape, midpoint
from benchmarks.landscapes.plain import objective
from benchmarks.landscapes.zdt import VARIABLES, zdt

# The pruner is asked every few cases. Below 14, with ties, its test lists every permutation, for minutes a study.
PRUNE_FROM, PRUNE_EVERY = 15, 5


def suggest(trial, parameters):
    return {
        name: trial.suggest_categorical(name, each["choices"])
        if each["type"] == "choice"
        else getattr(trial, f"suggest_{each['type']}")(name, each["min"], each["max"])
        for name, each in parameters.items()
    }


def sampler(seed, multivariate, population):
    """TPE, or CMA-ES with a `population`. CMA-ES leaves choices to TPE."""
    tpe = optuna.samplers.TPESampler(seed=seed, multivariate=multivariate and not population)
    if not population:
        return tpe
    return optuna.samplers.CmaEsSampler(
        seed=seed, popsize=population, independent_sampler=tpe, warn_independent_sampling=False
    )


def minimise(name, seed, marks, multivariate=True, population=None):
    """The lowest loss of a plain objective after each number of evaluations in `marks`, the midpoint's included."""
    problem = objective(name, seed)
    study = optuna.create_study(sampler=sampler(seed, multivariate, population))
    study.enqueue_trial(midpoint(problem))
    study.optimize(lambda trial: problem.loss(suggest(trial, problem.parameters)), max(marks))
    losses = [trial.value for trial in study.get_trials(deepcopy=False)]
    return [min(losses[:mark]) for mark in marks]


def tune(name, data, seed, marks, cases, multivariate=True, threshold=None, population=None):
    """The held-out score of the study's best trial when each number of evaluations in `marks` had been spent.

    Each trial meets the same `cases` training cases. With a `threshold`, the Wilcoxon pruner is used as its tutorial
    says: cases in a new order each trial, and a pruned trial tells the sampler its mean so far.
    """
    problem, rng = landscape(name, Path(data), seed), Random(seed)
    study = optuna.create_study(
        direction="maximize",
        sampler=sampler(seed, multivariate, population),
        pruner=optuna.pruners.WilcoxonPruner(p_threshold=threshold) if threshold else optuna.pruners.NopPruner(),
    )
    panel, spent, best = rng.sample(range(problem.cases), min(cases, problem.cases)), 0, (-1e9, midpoint(problem))
    leaders = dict.fromkeys(marks, best[1])
    while spent < max(marks):
        trial = study.ask()
        values, scores = suggest(trial, problem.parameters), []
        for case in rng.sample(panel, len(panel)):
            scores.append(problem.score(values, case))
            if threshold:
                trial.report(scores[-1], case)
                if len(scores) >= PRUNE_FROM and len(scores) % PRUNE_EVERY == 0 and trial.should_prune():
                    break
        spent += len(scores)
        study.tell(trial, mean := sum(scores) / len(scores))
        if len(scores) == len(panel) and mean > best[0]:
            best = (mean, values)
            leaders |= {mark: values for mark in marks if spent <= mark}
    return [problem.held_out(values) for values in leaders.values()]


def front(number, seed, evaluations, population, crossover):
    """The objectives of every trial of NSGA-II on a ZDT problem."""
    operator = getattr(optuna.samplers.nsgaii, crossover)()
    nsga2 = optuna.samplers.NSGAIISampler(seed=seed, population_size=population, crossover=operator)
    study = optuna.create_study(directions=["minimize"] * 2, sampler=nsga2)
    study.optimize(lambda trial: zdt(number, [trial.suggest_float(name, 0, 1) for name in VARIABLES]), evaluations)
    return [trial.values for trial in study.get_trials(deepcopy=False)]


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(
            json.dumps({"minimise": minimise, "tune": tune, "front": front}[sys.argv[1]](**json.loads(line))),
            flush=True,
        )

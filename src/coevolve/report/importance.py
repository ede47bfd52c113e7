"""Which parameters mattered: how far each moves an objective, by a surrogate of all the configurations tried."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import Json
from coevolve.report.candidates import spread
from coevolve.report.surrogate import Factor, Fit, Regression
from coevolve.report.words import rough
from coevolve.search.blas import one_blas_thread
from coevolve.search.intervals import Array
from coevolve.store.reader import Reader

FEWEST, MOST, MOST_OBJECTIVES = 15, 250, 3
# A parameter is named only if the best fit without it has this much less log evidence: odds of about 50 to 1.
DECISIVE = 4.0
# A search repeats most values of a parent, so a surrogate that misfits can show a small effect that is not there.
NEGLIGIBLE = 0.08
# Scores that differ by less than this share of their range are alike.
TIE = 1e-3
ROUNDS, MOST_LISTED = 20, 6

Values = Mapping[str, Json]


@dataclass(frozen=True)
class Effect:
    """How far the objective moves over the values tried, in its own units, with a 90% interval."""

    parameter: str
    size: float
    low: float
    high: float

    @property
    def shown(self) -> str:
        return f"{rough(self.size)} ({rough(self.low)} to {rough(self.high)})"


@dataclass(frozen=True)
class Importance:
    """`effects` are largest first, and `others` are the parameters that varied to no effect that can be told. With no
    effects, `note` says why."""

    objective: str
    note: str
    effects: Sequence[Effect] = ()
    others: Sequence[str] = ()

    @property
    def untold(self) -> str:
        listed = ", ".join(self.others) if len(self.others) <= MOST_LISTED else f"the other {len(self.others)}"
        return f"Cannot tell for {listed}." if self.others else ""


@one_blas_thread()
def importances(
    reader: Reader, info: TrackInfo, candidates: Sequence[Candidate], comparable: Sequence[Scored]
) -> list[Importance]:
    """For the first few objectives. `comparable` are the valid standings on the last panel.

    The search scores only its better configurations in full, so the trials of those that it dropped count too.
    """
    trials = _training_trials(reader, spread(candidates, MOST), comparable[0].candidate) if comparable else {}
    found = []
    for objective in info.objectives[:MOST_OBJECTIVES]:
        names = [objective.name, "score"] if len(info.objectives) == 1 else [objective.name]
        reported = (name for name in names if trials and all(name in each for each in trials.values()))
        if name := next(reported, None):
            scored = _net_of_cases({meeting: metrics[name] for meeting, metrics in trials.items()})
        else:
            whole = [each for each in spread(comparable, MOST) if objective.name in each.fitness.objectives]
            scores = np.array([each.fitness.objectives[objective.name] for each in whole])
            scored = [each.candidate.values for each in whole], scores, np.ones(len(whole))
        found.append(importance(objective.name, *scored))
    return found


def importance(objective: str, configs: Sequence[Values], scores: Array, weights: Array) -> Importance:
    if len(configs) < FEWEST:
        return Importance(objective, f"Cannot tell: that takes {FEWEST} scored configurations, not {len(configs)}.")
    if np.ptp(scores) <= 1e-9 * np.abs(scores).max():
        return Importance(objective, f"None did: all {len(configs)} configurations scored alike.")
    names = dict.fromkeys(name for config in configs for name in config)
    columns = {name: [config.get(name) for config in configs] for name in names}
    factors = {name: factor for name, values in columns.items() if (factor := Factor.of(values, scores))}
    shares = _shares(list(factors.values()), scores)
    fit = Regression(factors, scores, weights, shares).best_fit()
    told = _told(fit)
    if not told:
        return Importance(
            objective,
            f"Cannot tell: in {len(configs)} configurations, no parameter's effect stands apart from noise and from "
            "the others'.",
        )
    named = {effect.parameter for effect in told}
    note = f"From {len(configs)} configurations, by a fit that explains {fit.explained:.0%} of their variance."
    return Importance(objective, note, told, [name for name in factors if name not in named])


def _shares(factors: Sequence[Factor], scores: Array) -> Array:
    """Configurations that score alike and agree in most parameters are a family, and count as one observation.

    Otherwise a fit that merely passes through a few parents would seem borne out by all their children.
    """
    levels = np.array([factor.levels for factor in factors]).reshape(len(factors), len(scores))
    families = np.full(len(scores), -1)
    for first in range(len(scores)):
        if families[first] < 0:
            alike = np.abs(scores - scores[first]) <= TIE * np.ptp(scores)
            related = 2 * (levels == levels[:, [first]]).sum(axis=0) > len(factors)
            families[alike & related & (families < 0)] = families[first] = first
    shares: Array = 1 / np.bincount(families)[families]
    return shares


def _told(fit: Fit) -> list[Effect]:
    """Largest first, down to the first that is in doubt."""
    rng = np.random.default_rng(0)
    effects = [Effect(name, *np.quantile(fit.swings(name, rng), [0.5, 0.05, 0.95]).tolist()) for name in fit.names]
    effects.sort(key=lambda effect: -effect.size)

    def certain(effect: Effect) -> bool:
        if effect.size < NEGLIGIBLE * effects[0].size:
            return False
        return fit.evidence - fit.regression.best_fit(fit.terms, without=effect.parameter).evidence >= DECISIVE

    told = list(takewhile(certain, effects))
    names = [effect.parameter for effect in told]
    return [effect for effect in told if not fit.contradicted(effect.parameter, names)]


def _training_trials(
    reader: Reader, candidates: Iterable[Candidate], current: Candidate
) -> dict[tuple[Candidate, str], dict[str, float]]:
    """The metrics of each meeting with a training case, under the scorer that the `current` candidate last had."""
    train = reader.split().get("train", {})
    own = reader.query("SELECT opponent, scorer FROM trials WHERE candidate_id = ? ORDER BY rowid DESC", current.id)
    scorer = next((scorer for case, scorer in own if case in train), None)
    sql = "SELECT opponent, metrics_json FROM trials WHERE candidate_id = ? AND scorer = ? AND status = 'ok'"
    return {
        (candidate, case): json.loads(metrics)
        for candidate in candidates
        for case, metrics in reader.query(sql, candidate.id, scorer)
        if case in train
    }


def _net_of_cases(values: Mapping[tuple[Candidate, str], float]) -> tuple[list[Values], Array, Array]:
    """Each configuration, its score less the difficulty of the cases that it met, and how many those were.

    This is a two-way analysis of variance, solved by backfitting.
    """
    candidates: dict[Candidate, int] = {}
    cases: dict[str, int] = {}
    row = np.array([candidates.setdefault(candidate, len(candidates)) for candidate, _ in values])
    column = np.array([cases.setdefault(case, len(cases)) for _, case in values])
    observed, met, meetings = np.array(list(values.values())), np.bincount(row), np.bincount(column)
    scores = np.zeros(len(candidates))
    for _ in range(ROUNDS):
        difficulty = np.bincount(column, observed - scores[row]) / meetings
        scores = np.bincount(row, observed - difficulty[column]) / met
    return [candidate.values for candidate in candidates], scores + observed.mean(), met.astype(float)

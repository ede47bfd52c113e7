"""The core types as rows of run.db, and back."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from coevolve.core.candidate import Candidate, Origin
from coevolve.core.conclusion import Conclusion, CounterExample, Table, Verdict
from coevolve.core.fitness import Descriptor, Fitness, Objective, Scored
from coevolve.core.generation import GenerationStats, TrackInfo
from coevolve.core.identity import Json
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage

Row = Sequence[Any]

CANDIDATE = "c.id, track, c.generation, operator, parents_json, prompt_id, model, island, values_json, normalised"
STANDING = "s.panel, s.status, s.score, s.objectives_json, s.ties_json, s.descriptors_json"
TRIAL = "status, metrics_json, feedback, calls, tokens, dollars, seconds, detail_json"

dump = json.JSONEncoder(separators=(",", ":")).encode


def storable(text: str) -> str:
    """SQLite takes only valid Unicode, and programs and models can produce lone surrogates."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def candidate_row(candidate: Candidate) -> Row:
    origin = candidate.origin
    return (
        *(candidate.id, candidate.track, candidate.generation),
        *(origin.operator, dump(origin.parents), origin.prompt, origin.model, origin.island),
        *(dump(dict(candidate.values)), candidate.normalised and storable(candidate.normalised)),
    )


def candidate_of(row: Row) -> Candidate:
    candidate_id, track, generation, operator, parents, prompt, model, island, values, normalised = row
    origin = Origin(operator, tuple(json.loads(parents)), prompt, model, island)
    return Candidate(candidate_id, track, json.loads(values), generation, origin, normalised)


def standing_row(standing: Scored) -> Row:
    fitness = standing.fitness
    return (
        *(fitness.panel, fitness.status, fitness.score),
        *(dump(dict(fitness.objectives)), dump(fitness.ties), dump(standing.descriptors)),
    )


def standing_of(candidate: Candidate, row: Row) -> Scored:
    panel, status, score, objectives, ties, descriptors = row
    fitness = Fitness(panel, score, json.loads(objectives), tuple(json.loads(ties)), status)
    return Scored(candidate, fitness, tuple(json.loads(descriptors)))


def trial_row(trial: Trial) -> Row:
    usage = trial.usage
    return (
        *(trial.status, dump(dict(trial.metrics)), storable(trial.feedback)),
        *(usage.calls, usage.tokens, usage.dollars, trial.seconds, dump(trial.detail)),
    )


def trial_of(row: Row) -> Trial:
    status, metrics, feedback, calls, tokens, dollars, seconds, detail = row
    usage = Usage(calls=calls, tokens=tokens, dollars=dollars)
    return Trial(status, json.loads(metrics), feedback, usage, seconds, json.loads(detail))


def stats_row(stats: GenerationStats) -> Row:
    return (
        *(stats.generation, stats.track, stats.best_fitness, stats.mean_fitness, stats.holdout_fitness),
        *(stats.best_config_id, stats.panel, dump(stats.population), stats.new, stats.duplicates, stats.failed),
        *(dump(asdict(stats.usage)), stats.seconds, dump(dict(stats.notes))),
    )


def stats_of(row: Row) -> GenerationStats:
    generation, track, best, mean, holdout, best_id, panel, population, new, duplicates, failed, *rest = row
    usage, seconds, notes = rest
    return GenerationStats(
        generation=generation,
        track=track,
        best_fitness=best,
        mean_fitness=mean,
        holdout_fitness=holdout,
        best_config_id=best_id,
        panel=panel,
        population=tuple(json.loads(population)),
        new=new,
        duplicates=duplicates,
        failed=failed,
        usage=Usage(**json.loads(usage)),
        seconds=seconds,
        notes=json.loads(notes),
    )


def track_info_of(data: Json) -> TrackInfo:
    parts: dict[str, Any] = {
        "objectives": tuple(Objective(**each) for each in data["objectives"]),
        "descriptors": tuple(Descriptor(each["name"], tuple(each["edges"])) for each in data["descriptors"]),
    }
    return TrackInfo(**data | parts)


def conclusion_of(data: Json) -> Conclusion:
    parts = {
        "verdict": Verdict(**data["verdict"] | {"untried": tuple(data["verdict"].get("untried", ()))}),
        "counter_examples": [CounterExample(**each) for each in data["counter_examples"]],
        "tables": [Table(**each) for each in data["tables"]],
    }
    return Conclusion(**data | parts)

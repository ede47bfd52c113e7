"""Configurations as a result shows them, and the candidates file that carries them to a later run."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from coevolve.api.files.text import read_text
from coevolve.core.atomic import replacing
from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.space import nested
from coevolve.store.reader import Reader
from coevolve.tuning.goal import usual_direction

FORMAT, FORMAT_VERSION = "coevolve-candidates", 1


@dataclass(frozen=True, kw_only=True, eq=False)
class EvolvableConfig(Mapping[str, Any]):
    """One candidate with its results. As a mapping it is its `config`, so a pipeline can take it as it is.

    `config` is nested, as a pipeline receives it; a program or a prompt is `{"text": ...}`. `fitness_scores` are the
    objectives' means on the training cases, in their own units, and are empty for a candidate that failed or was
    dropped early. `score` is what it was ranked by, in its own units, and `evaluation_count` the number of its trials.
    """

    config: dict[str, Any]
    config_id: str = ""
    generation: int = 0
    parent_ids: list[str] = field(default_factory=list)
    fitness_scores: dict[str, float] = field(default_factory=dict)
    evaluation_count: int = 0
    score: float | None = None
    track: str = "config"
    operator: str = "seed"
    prompt_id: str | None = None
    directions: dict[str, str] = field(default_factory=dict, repr=False)
    scales: dict[str, float] = field(default_factory=dict, repr=False)

    def __getitem__(self, component: str) -> Any:
        return self.config[component]

    def __iter__(self) -> Iterator[str]:
        return iter(self.config)

    def __len__(self) -> int:
        return len(self.config)

    @property
    def text(self) -> str:
        """The source of a program or an evaluator, or the words of a prompt. For a configuration, its JSON."""
        text = self.config.get("text")
        return text if isinstance(text, str) else json.dumps(self.config, indent=2)

    def combined_fitness(self, weights: Mapping[str, float] | Literal["equal"] | None = None) -> float:
        """The weighted mean of the objectives, each divided by its scale, where a minimised one counts against.

        Weights are equal unless given. Scales are those of the run's own weighted score, and otherwise 1. A candidate
        with no scores gives minus infinity, which is below every other.
        """
        if not self.fitness_scores:
            return float("-inf")
        shares = weights if isinstance(weights, Mapping) else dict.fromkeys(self.fitness_scores, 1.0)
        if unknown := [name for name in shares if name not in self.fitness_scores]:
            hint = did_you_mean(unknown[0], self.fitness_scores)
            raise InputError(f"weights names {unknown[0]}, which is no objective. {hint}")
        if min(shares.values(), default=0) < 0 or not any(shares.values()):
            raise InputError("Give weights of 0 or more, and one above 0: an objective's direction sets its sign.")
        return sum(share * self._oriented(name) for name, share in shares.items()) / sum(shares.values())

    def _oriented(self, name: str) -> float:
        value = self.fitness_scores[name] / self.scales.get(name, 1.0)
        return -value if self.directions.get(name, usual_direction(name)) == "min" else value


def config_of(reader: Reader, candidate: Candidate) -> EvolvableConfig:
    """A candidate of any track, with its latest standing."""
    standing = reader.standing(candidate)
    info = next(track for track in reader.tracks() if track.name == candidate.track)
    extras = (reader.meta("conclusion") or {}).get("extras", {})
    return EvolvableConfig(
        config=dict(candidate.values) if info.syntax else nested(candidate.values),
        config_id=candidate.id,
        generation=candidate.generation,
        parent_ids=list(candidate.origin.parents),
        fitness_scores=dict(standing.fitness.objectives) if standing and standing.fitness.valid else {},
        evaluation_count=reader.trial_count(candidate),
        score=None if not standing or standing.fitness.score is None else info.sign * standing.fitness.score,
        track=candidate.track,
        operator=candidate.origin.operator,
        prompt_id=candidate.origin.prompt,
        directions={objective.name: objective.direction for objective in info.objectives},
        scales=extras.get("scales", {}),
    )


def candidates_text(configs: Iterable[Mapping[str, Any]]) -> str:
    """The contents of a candidates file."""
    entries = [each if isinstance(each, EvolvableConfig) else EvolvableConfig(config=dict(each)) for each in configs]
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, "candidates": [asdict(each) for each in entries]}
    return json.dumps(document, indent=2) + "\n"


def save_candidate_configs(configs: Iterable[Mapping[str, Any]], path: str | Path) -> None:
    """Write a candidates file, in one step. The first configuration is where a later run starts."""
    text = candidates_text(configs)
    try:
        with replacing(Path(path)) as draft:
            draft.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None


def load_candidate_configs(path: str | Path) -> list[EvolvableConfig]:
    """The configurations of a candidates file, or the one of a `best/config.json`. Raises InputError."""
    fix = "Give a file from `coevolve export` or save_candidate_configs, or a run's best/config.json."
    text = read_text(Path(path))
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}. {fix}") from None
    if isinstance(document, dict) and document and all(isinstance(each, dict) for each in document.values()):
        return [EvolvableConfig(config=document)]
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a candidates file. {fix}")
    version, entries = document.get("format_version"), document.get("candidates")
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this coevolve reads up to {FORMAT_VERSION}. Upgrade coevolve."
        )
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} lists no candidates. {fix}")
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or not isinstance(entry.get("config"), dict):
            raise InputError(f"{path}: candidate {number} has no config. {fix}")
    known = {each.name for each in fields(EvolvableConfig)}
    return [EvolvableConfig(**{key: value for key, value in entry.items() if key in known}) for entry in entries]

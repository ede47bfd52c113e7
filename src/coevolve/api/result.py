"""What a finished run gives back."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from coevolve.api.configs import EvolvableConfig, config_of
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import CounterExample, Verdict
from coevolve.core.errors import InputError
from coevolve.core.generation import GenerationStats
from coevolve.core.identity import content_id, normalise
from coevolve.core.usage import Usage
from coevolve.report.candidates import best_id, track_named
from coevolve.report.page import card
from coevolve.report.trials import rows
from coevolve.store.reader import Reader
from coevolve.tuning.baseline import BaselineComparison
from coevolve.tuning.results import CaseResult, restored


class EvolutionResult:
    """A finished run. `EvolutionResult(folder)` opens an earlier one.

    The attributes describe the track that leads (`config` or `program`), and are read at once. The methods look into
    the run's folder, and take the name of any track.
    """

    folder: Path
    stop_reason: str
    verdict: str
    """"improved", "no_gain_shown" or "unverified"."""
    evidence: Verdict
    """What the verdict rests on: the held-out gain, its interval, and the reason in words."""
    best_config: EvolvableConfig | None
    """None only where no candidate was valid."""
    final_population: list[EvolvableConfig]
    pareto_frontier: list[EvolvableConfig]
    history: list[GenerationStats]
    """One for each generation, after one for the seeds."""
    generations_run: int
    baseline: BaselineComparison | None
    counter_examples: list[CounterExample]
    warnings: list[str]
    usage: Usage

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        with Reader.open(self.folder) as reader, reader.snapshot():
            if (conclusion := reader.conclusion()) is None:
                raise InputError(
                    f"The run in {folder} has not finished. Resume it by running its task with that `out`."
                )
            self.stop_reason = reader.meta("stop_reason")
            self.verdict, self.evidence = conclusion.verdict.kind, conclusion.verdict
            self.history = reader.history(reader.meta("lead"))
            self.generations_run = self.history[-1].generation
            self.best_config = _shown(reader, [conclusion.best])[0] if conclusion.best else None
            self.final_population = _shown(reader, self.history[-1].population)
            best = [conclusion.best] if conclusion.best else []
            self.pareto_frontier = _shown(reader, conclusion.front or best)
            self._candidates = _shown(reader, conclusion.extras.get("candidates", best))
            self.baseline = _baseline(reader, conclusion.extras)
            self.counter_examples = list(conclusion.counter_examples)
            self.warnings = list(reader.warnings().values())
            self.usage = reader.usage()

    def __repr__(self) -> str:
        return f"<EvolutionResult {self.verdict}, {self.generations_run} generations, in {self.folder}>"

    def _repr_html_(self) -> str | None:
        with Reader.open(self.folder) as reader:
            conclusion = reader.conclusion()
            return card(reader, conclusion) if conclusion else None

    def case_results(self) -> list[CaseResult]:
        """The best configuration's result on each of the verdict's cases, or else on the training cases.

        It is empty for a program, and for a run that release 0.1 finished.
        """
        with Reader.open(self.folder) as reader:
            conclusion = reader.conclusion()
            return _results(reader, conclusion.extras.get("results") if conclusion else None)

    def trials(self) -> list[dict[str, Any]]:
        """Every trial as a flat row, for `pandas.DataFrame(result.trials())`. docs/python.md lists the columns."""
        with Reader.open(self.folder) as reader, reader.snapshot():
            return rows(reader)

    def candidates(self) -> list[EvolvableConfig]:
        """The best, and up to three well-spread others of the Pareto front: seeds for a later run."""
        return list(self._candidates)

    def best(self, track: str | None = None) -> EvolvableConfig | None:
        """None where the track has no valid candidate."""
        with Reader.open(self.folder) as reader:
            found = best_id(reader, track_named(reader, track).name)
            return _shown(reader, [found])[0] if found else None

    def elites(self, track: str | None = None) -> list[EvolvableConfig]:
        """The track's last archive, best first."""
        with Reader.open(self.folder) as reader:
            latest = reader.latest(track_named(reader, track).name)
            return _shown(reader, latest.population if latest else ())

    def candidate(self, candidate_id: str) -> EvolvableConfig:
        """The candidate of any track with this id, or with the one id that begins so."""
        with Reader.open(self.folder) as reader:
            return _shown(reader, [candidate_id])[0]

    def lineage(self, candidate_id: str) -> list[EvolvableConfig]:
        """Every ancestor of a candidate, through every parent, newest first."""
        with Reader.open(self.folder) as reader:
            return [config_of(reader, each) for each in reader.ancestors(reader.candidate(candidate_id))]

    def tried(self, text: str, *, track: str | None = None) -> bool:
        """Whether the track has had this text, apart from comments and layout in code, or spacing in prose."""
        with Reader.open(self.folder) as reader:
            tracks = reader.tracks() if track is None else [track_named(reader, track)]
            for info in tracks:
                if info.syntax and reader.holds(Candidate.of_text(info.name, text, normalise(text, info.syntax)).id):
                    return True
            return False


def _results(reader: Reader, key: Sequence[str] | None) -> list[CaseResult]:
    return restored(json.loads(reader.memo(content_id(*key)) or "[]")) if key else []


def _baseline(reader: Reader, extras: Mapping[str, Any]) -> BaselineComparison | None:
    if not extras.get("baseline"):
        return None
    sides = {side: _results(reader, extras.get(side)) for side in ("results", "baseline_results")}
    return BaselineComparison(**extras["baseline"] | sides)


def _shown(reader: Reader, ids: Iterable[str]) -> list[EvolvableConfig]:
    return [config_of(reader, reader.candidate(each)) for each in ids]

"""All that a report tells of a run, finished or not, whatever form the report takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.fitness import Scored
from coevolve.core.generation import GenerationStats, TrackInfo
from coevolve.core.usage import Usage
from coevolve.report.candidates import best_id, fitness_of, track_named
from coevolve.report.changes import Changes, changes, delivered
from coevolve.report.failures import CaseFailure, FailedAttempt, FailureGroup, by_cause, case_failures, failed_attempts
from coevolve.report.grids import Grid, grid
from coevolve.report.importance import Importance, importances
from coevolve.report.measures import CURRENT_TESTS, Measure, measure_of, verdict_basis
from coevolve.report.words import STOP_REASONS, number
from coevolve.search.archives import front
from coevolve.store.reader import Reader

UNFINISHED = Verdict(kind="unverified", reason="The run has not finished, so its best has no verdict yet.")


@dataclass(frozen=True)
class TrackReport:
    """`candidates` are in order of discovery, each with its latest standing."""

    info: TrackInfo
    history: Sequence[GenerationStats]
    candidates: Mapping[str, tuple[Candidate, Scored | None]]
    best: str | None

    @property
    def measure(self) -> Measure:
        return measure_of(self.info)

    @property
    def population(self) -> list[Scored]:
        members = (self.candidates[each][1] for each in self.history[-1].population) if self.history else ()
        return [standing for standing in members if standing]

    @property
    def comparable(self) -> list[Scored]:
        """The valid standings on the last panel."""
        panel = self.history[-1].panel if self.history else None
        return [s for _, s in self.candidates.values() if s and s.fitness.valid and s.fitness.panel == panel]

    @property
    def grid(self) -> Grid | None:
        return grid(self.info, self.population)


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """Before the run has finished, `conclusion` holds the best, the front and the counter-examples so far. `basis` says
    what the verdict's figures were measured on. `case_failures` are by candidate, and `attempts` by place."""

    title: str
    finished: bool
    stopped: str
    conclusion: Conclusion
    basis: str
    lead: TrackReport
    tracks: Sequence[TrackReport]
    generations: int
    seconds: float
    usage: Usage
    warnings: Sequence[str]
    changes: Changes
    importances: Sequence[Importance]
    case_failures: Mapping[str, Sequence[CaseFailure]]
    attempts: Mapping[str, FailedAttempt]
    failures: Sequence[FailureGroup]
    settings: Mapping[str, object]

    @property
    def front(self) -> Table | None:
        """The Pareto front's ids and objectives, where there are several objectives."""
        names = [objective.name for objective in self.lead.info.objectives]
        members = [standing for each in self.conclusion.front if (standing := self.lead.candidates[each][1])]
        rows = [[each.candidate.id, *map(each.fitness.objectives.get, names)] for each in members]
        return Table(title="Pareto front", columns=["id", *names], rows=rows) if rows and len(names) > 1 else None

    @property
    def counter_examples(self) -> Table:
        columns = ["call", "expected", "got", "generation", "program", "evaluator"]
        rows = [[getattr(each, column) for column in columns] for each in self.conclusion.counter_examples]
        return Table(title="Counter-examples", columns=columns, rows=rows)

    @property
    def best_score(self) -> str:
        """What the search saw of the best, such as "recall 0.75, tokens 310, on training cases"."""
        measure, objectives = self.lead.measure, self.conclusion.objectives
        _, standing = self.lead.candidates.get(self.conclusion.best or "", (None, None))
        if (fitness := fitness_of(self.lead.info, standing)) is None:
            return ""
        figures = {measure.name: measure.form(fitness)}
        if len(objectives) > 1 and measure.seen != CURRENT_TESTS:
            figures |= {name: number(value) for name, value in objectives.items()}
        listed = [f"{name} {value}" for name, value in figures.items()]
        return ", ".join([*listed, measure.seen]) if len(listed) > 1 else f"{listed[0]} {measure.seen}".rstrip()


def report_of(reader: Reader) -> RunReport:
    tracks = {info.name: _track_report(reader, info) for info in reader.tracks()}
    lead, concluded = tracks[track_named(reader, None).name], reader.conclusion()
    conclusion = concluded or _so_far(reader, lead)
    start, best = (lead.candidates.get(each or "", (None,))[0] for each in (conclusion.start, conclusion.best))
    configurations = [] if lead.info.syntax else [candidate for candidate, _ in lead.candidates.values()]
    on_cases, attempts = case_failures(reader), failed_attempts(reader)
    caps = {f"budget.{name}": cap for name, cap in reader.meta("budget").items() if cap is not None}
    return RunReport(
        title=reader.meta("title") or "coevolve",
        finished=concluded is not None,
        stopped=STOP_REASONS.get(reader.meta("stop_reason"), "not yet. It is running, or was killed and can resume."),
        conclusion=conclusion,
        basis=verdict_basis(conclusion.verdict, lead.info, tested=bool(reader.split().get("test"))),
        lead=lead,
        tracks=list(tracks.values()),
        generations=lead.history[-1].generation if lead.history else 0,
        seconds=lead.history[-1].seconds if lead.history else 0.0,
        usage=reader.usage(),
        warnings=list(reader.warnings().values()),
        changes=delivered(conclusion.files) or changes(start, best, finished=concluded is not None),
        importances=importances(reader, lead.info, configurations, lead.comparable) if configurations else (),
        case_failures=on_cases,
        attempts=attempts,
        failures=by_cause(reader, on_cases, attempts),
        settings={name: value for name, value in reader.meta("settings").items() if value is not None} | caps,
    )


def _track_report(reader: Reader, info: TrackInfo) -> TrackReport:
    candidates = {candidate.id: (candidate, standing) for candidate, standing in reader.candidates(info.name)}
    return TrackReport(info, reader.history(info.name), candidates, best_id(reader, info.name))


def _so_far(reader: Reader, lead: TrackReport) -> Conclusion:
    first = next((candidate for candidate, _ in lead.candidates.values()), None)
    best = next((each for each in lead.population if each.candidate.id == lead.best), None)
    members = [] if lead.info.syntax else front(lead.population, lead.info.objectives)
    return Conclusion(
        verdict=UNFINISHED,
        best=lead.best,
        start=first.id if first and first.generation == 0 else None,
        objectives=best.fitness.objectives if best else {},
        front=[each.candidate.id for each in members],
        counter_examples=reader.counter_examples(),
    )

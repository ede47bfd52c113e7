"""All that a report tells of a run, finished or not, whatever form the report takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.fitness import Scored
from coevolve.core.generation import GenerationStats, TrackInfo
from coevolve.core.text import clipped
from coevolve.core.usage import Usage
from coevolve.report.candidates import best_id, changed_values, diff, track_named
from coevolve.report.grids import Grid, grid
from coevolve.report.importance import importance
from coevolve.report.words import STOP_REASONS
from coevolve.store.reader import Reader

UNFINISHED = Verdict(kind="unverified", reason="The run has not finished, so its best has met no held-out case yet.")
EXAMPLE_CHARACTERS = 600


@dataclass(frozen=True)
class TrackReport:
    """`candidates` are in order of discovery, each with its latest standing."""

    info: TrackInfo
    history: Sequence[GenerationStats]
    candidates: Mapping[str, tuple[Candidate, Scored | None]]
    best: str | None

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


@dataclass(frozen=True)
class Failure:
    what: str
    cause: str
    count: int
    example: str


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """`changes` (for a configuration) or `diff` (for a text) lead from the start to the best."""

    title: str
    finished: bool
    stopped: str
    conclusion: Conclusion
    lead: TrackReport
    tracks: Sequence[TrackReport]
    generations: int
    seconds: float
    usage: Usage
    warnings: Sequence[str]
    changes: Sequence[tuple[str, str, str]]
    diff: str
    importance: Sequence[tuple[str, float]]
    failures: Sequence[Failure]
    settings: Mapping[str, object]

    @property
    def front(self) -> Table | None:
        """The Pareto front's ids and objectives, where there are several objectives."""
        names = [objective.name for objective in self.lead.info.objectives]
        members = [standing for each in self.conclusion.front if (standing := self.lead.candidates[each][1])]
        rows = [[each.candidate.id, *map(each.fitness.objectives.get, names)] for each in members]
        return Table(title="Pareto front", columns=["id", *names], rows=rows) if rows and len(names) > 1 else None


def report_of(reader: Reader) -> RunReport:
    lead_name = track_named(reader, None).name
    tracks = {info.name: _track_story(reader, info) for info in reader.tracks()}
    lead, concluded = tracks[lead_name], reader.conclusion()
    conclusion = concluded or Conclusion(verdict=UNFINISHED, best=lead.best, start=next(iter(lead.candidates), None))
    ends = [
        lead.candidates[each][0] for each in (conclusion.start, conclusion.best) if each and each in lead.candidates
    ]
    is_text = lead.info.syntax is not None
    caps = {f"budget.{name}": cap for name, cap in reader.meta("budget").items() if cap is not None}
    return RunReport(
        title=reader.meta("title") or "coevolve",
        finished=concluded is not None,
        stopped=STOP_REASONS.get(reader.meta("stop_reason"), "not yet. It is running, or was killed and can resume."),
        conclusion=conclusion,
        lead=lead,
        tracks=list(tracks.values()),
        generations=lead.history[-1].generation if lead.history else 0,
        seconds=lead.history[-1].seconds if lead.history else 0.0,
        usage=reader.usage(),
        warnings=list(reader.warnings().values()),
        changes=changed_values(*ends) if len(ends) == 2 and not is_text else (),
        diff=diff(*ends) if len(ends) == 2 and is_text else "",
        importance=() if is_text else importance(lead.comparable),
        failures=_failures(reader),
        settings={name: value for name, value in reader.meta("settings").items() if value is not None} | caps,
    )


def _track_story(reader: Reader, info: TrackInfo) -> TrackReport:
    candidates = {candidate.id: (candidate, standing) for candidate, standing in reader.candidates(info.name)}
    return TrackReport(info, reader.history(info.name), candidates, best_id(reader, info.name))


def _failures(reader: Reader) -> list[Failure]:
    found = reader.query(
        "SELECT track || ' attempt', iif(cause = '', status, cause), count(*), max(detail) FROM attempts"
        " WHERE status != 'new' GROUP BY 1, 2"
        " UNION ALL SELECT 'trial', status, count(*), max(feedback) FROM trials WHERE status != 'ok' GROUP BY 2"
        " UNION ALL SELECT 'model reply', finish, count(*), '' FROM replies WHERE finish != 'complete' GROUP BY 2"
        " ORDER BY 3 DESC, 1, 2"
    )
    return [Failure(what, cause, count, clipped(example, EXAMPLE_CHARACTERS)) for what, cause, count, example in found]

"""What failed in a run, and why: candidates on cases, and attempts that gave no candidate."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from coevolve.core.context import CASE_MEMO
from coevolve.core.identity import content_id
from coevolve.core.trial import cause_of
from coevolve.store.reader import Reader

CAUSES = {
    "budget": "the budget ran out",
    "cut_off": "the reply was cut off",
    "duplicate": "tried before",
    "load": "it does not load",
    "missing_metric": "a metric is missing",
    "no_answer": "the reply holds no answer",
    "no_difference": "no breaking input was found",
    "not_allowed": "the anchor refuses the output",
    "not_finite": "the score is not finite",
    "syntax": "the reply does not compile",
    "unchanged": "the reply changes nothing",
    "unscored": "the judge gave no verdict",
    "wrong": "a wrong answer",
}


@dataclass
class CaseFailure:
    """One candidate's `count` failed trials of one cause, and one of them as an example. `case` may be empty."""

    cause: str
    count: int
    case: str
    error: str


@dataclass(frozen=True)
class FailedAttempt:
    """A slot that gave no candidate. `place` is its name, such as "program/3/1"."""

    place: str
    track: str
    generation: int
    operator: str
    model: str | None
    parents: Sequence[str]
    prompt: str | None
    cause: str
    error: str


@dataclass
class FailureGroup:
    """`count` trials or attempts, as `unit` says, with one cause. `members` are candidates' ids or attempts' places."""

    cause: str
    unit: str
    case: str
    error: str
    count: int = 0
    members: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return content_id(self.cause, self.unit)


def case_failures(reader: Reader, candidate_id: str | None = None) -> dict[str, list[CaseFailure]]:
    """By candidate, commonest cause first. Without an id, those of every candidate."""
    names = {case: name for part in reader.split().values() for case, name in part.items()}

    @cache
    def text_of_case(case: str) -> str:
        kept = reader.memo(content_id(CASE_MEMO, case))
        return str(json.loads(kept)) if kept else names.get(case, "")

    only, parameters = ("AND candidate_id = ?", [candidate_id]) if candidate_id else ("", [])
    failed: dict[str, dict[str, CaseFailure]] = {}
    for candidate, case, status, error in reader.query(
        f"SELECT candidate_id, opponent, status, feedback FROM trials WHERE status NOT IN ('ok', 'skipped') {only}"
        " ORDER BY generation, candidate_id, opponent, repeat",
        *parameters,
    ):
        cause, text = _worded(cause_of(status, error)), text_of_case(case)
        failure = failed.setdefault(candidate, {}).setdefault(cause, CaseFailure(cause, 0, text, error))
        failure.count += 1
        if text and (not failure.case or len(text) < len(failure.case)):
            failure.case, failure.error = text, error
    return {candidate: sorted(causes.values(), key=lambda each: -each.count) for candidate, causes in failed.items()}


def failed_attempts(reader: Reader) -> dict[str, FailedAttempt]:
    """By place, in order."""
    attempts = {}
    for track, generation, slot, operator, model, parents, prompt, cause, error in reader.query(
        "SELECT track, generation, slot, operator, model, parents_json, prompt_id, cause, detail FROM attempts"
        " WHERE status = 'failed' ORDER BY generation, track, slot"
    ):
        place, cause = f"{track}/{generation}/{slot}", _worded(cause_of(cause, error))
        attempts[place] = FailedAttempt(
            place, track, generation, operator, model, json.loads(parents), prompt, cause, error
        )
    return attempts


def by_cause(
    reader: Reader, on_cases: Mapping[str, Sequence[CaseFailure]], attempts: Mapping[str, FailedAttempt]
) -> list[FailureGroup]:
    """Commonest first. A baseline or a draft that was sent back has trials, but is no candidate, and so no member."""
    groups: dict[tuple[str, str], FailureGroup] = {}

    def group(cause: str, unit: str, case: str, error: str) -> FailureGroup:
        return groups.setdefault((cause, unit), FailureGroup(cause, unit, case, error))

    for candidate, failures in on_cases.items():
        members = [candidate] if reader.holds(candidate) else []
        for failure in failures:
            found = group(failure.cause, "trial", failure.case, failure.error)
            found.count += failure.count
            found.members += members
    for attempt in attempts.values():
        found = group(attempt.cause, f"{attempt.track} attempt", "", attempt.error)
        found.count += 1
        found.members.append(attempt.place)
    return sorted([*groups.values(), *_counted_only(reader)], key=lambda each: (-each.count, each.cause))


def _counted_only(reader: Reader) -> Iterator[FailureGroup]:
    for cause, unit, count in reader.query(
        "SELECT status, track || ' attempt', count(*) FROM attempts WHERE status = 'duplicate' GROUP BY track"
        " UNION ALL SELECT finish, 'model call', count(*) FROM replies WHERE finish != 'complete' GROUP BY finish"
    ):
        yield FailureGroup(_worded(cause), unit, "", "", count)


def _worded(cause: str) -> str:
    return CAUSES.get(cause, cause)

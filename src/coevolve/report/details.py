"""All that is told of one candidate or one failed attempt, in the page's panel and by `coevolve show`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.generation import TrackInfo
from coevolve.report.candidates import fitness_of, parent_diff, status_of, text_of
from coevolve.report.failures import CaseFailure, FailedAttempt
from coevolve.report.measures import CURRENT_TESTS, measure_of
from coevolve.report.words import counted, number
from coevolve.store.reader import Exchange, Reader


class Part(NamedTuple):
    """A "reply" is one that could not be used; other requests and replies are of the kind "exchange"."""

    kind: Literal["error", "text", "diff", "exchange", "reply"]
    heading: str
    text: str


@dataclass(frozen=True)
class Detail:
    title: str
    facts: dict[str, str]
    parents: Sequence[str]
    prompt: str | None


def candidate_detail(info: TrackInfo, candidate: Candidate, standing: Scored | None) -> Detail:
    origin, measure = candidate.origin, measure_of(info)
    facts = {
        "generation": str(candidate.generation),
        "made by": ", ".join(filter(None, [origin.operator, origin.model])),
        "status": status_of(standing),
    }
    if standing and standing.fitness.valid:
        facts[measure.name] = measure.form(fitness_of(info, standing) or 0.0)
        if info.syntax is None or len(standing.fitness.objectives) > 1:
            facts |= {name: number(value) for name, value in standing.fitness.objectives.items()}
        if measure.seen:
            facts["measured"] = "on the last tests that it met" if measure.seen == CURRENT_TESTS else measure.seen
    return Detail(f"{info.name} {candidate.id[:8]}", facts, origin.parents, origin.prompt)


def candidate_parts(reader: Reader, candidate: Candidate, failures: Sequence[CaseFailure]) -> list[Part]:
    parts = [
        *map(_failure_part, failures),
        Part("text", "Text", text_of(candidate)),
        Part("diff", "Change from its parent", parent_diff(reader, candidate)),
        *_exchange_parts(reader.exchanges(candidate)),
    ]
    return [part for part in parts if part.text]


def attempt_detail(attempt: FailedAttempt) -> Detail:
    facts = {
        "generation": str(attempt.generation),
        "made by": ", ".join(filter(None, [attempt.operator, attempt.model])),
        "status": f"failed: {attempt.cause}",
    }
    return Detail(f"attempt {attempt.place}", facts, attempt.parents, attempt.prompt)


def attempt_parts(reader: Reader, attempt: FailedAttempt) -> list[Part]:
    exchanged = list(_exchange_parts(reader.exchanges_at(attempt.place)))
    last = [Part("reply", "The last reply", part.text or "(empty)") for part in exchanged[-1:]]
    parts = [Part("error", "Why it failed", attempt.error), *last, *exchanged[:-1]]
    return [part for part in parts if part.text]


def _failure_part(failure: CaseFailure) -> Part:
    heading = f"Failed in {counted(failure.count, 'trial')}: {failure.cause}"
    case = f"Case: {failure.case}\n" if failure.case else ""
    lead = "Got:\n" if "\n" in failure.error else "Got: "
    return Part("error", heading, f"{case}{lead}{failure.error or failure.cause}")


def _exchange_parts(exchanges: Sequence[Exchange]) -> Iterator[Part]:
    for exchange in exchanges:
        request, finish = exchange.request, exchange.reply.finish
        asked = [request.system, *request.turns] if len(request.turns) == 1 else request.turns[-1:]
        yield Part("exchange", f"Sent to {exchange.model}", "\n\n".join(filter(None, asked)))
        yield Part("exchange", "Reply" if finish == "complete" else f"Reply ({finish})", exchange.reply.text)

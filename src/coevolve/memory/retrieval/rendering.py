"""Facts and sentences as a context shows them."""

from coevolve.memory.dates import describe, find_dates
from coevolve.memory.facts import Fact, Period, Source
from coevolve.memory.language.inflection import base_form

_AUXILIARIES = frozenset({"am", "is", "are", "was", "were"})
_PERFECT = frozenset({"has", "have", "had"})
_NOTES = {"stated": "", "presupposed": "taken for granted", "inferred": "likely"}


def predicate(fact: Fact) -> str:
    """What is said of the subject, with its negation, modality and time."""
    verb = _negated(fact) if fact.negated else f"{fact.modality} {fact.relation}"
    said = " ".join(f"{verb} {fact.object}".split())
    when = describe(fact.time) if fact.time else ""
    notes = [note for note in ("" if when in said else when, _NOTES[fact.kind]) if note]
    return f"{said} ({', '.join(notes)})" if notes else said


def _negated(fact: Fact) -> str:
    first, _, rest = fact.relation.partition(" ")
    if fact.modality:
        return f"{fact.modality} not {fact.relation}"
    if first in _AUXILIARIES or (first in _PERFECT and rest and base_form(rest.split()[0])):
        return f"{first} not {rest}"
    if (base := base_form(first)) is None:
        return f"not {fact.relation}"
    return f"{'do' if first == base else 'does' if first.endswith('s') else 'did'} not {base} {rest}"


def clause(fact: Fact) -> str:
    return " ".join([*fact.subject.split(), predicate(fact)])


def with_dates(text: str, source: Source) -> str:
    """Each relative date is followed by what it means: "yesterday (7 May 2023)"."""
    if source.time is None:
        return text
    today = source.time.date()
    for mention in reversed(find_dates(text, today)):
        if mention.relative and mention.period != Period(today, today):
            text = f"{text[: mention.end]} ({describe(mention.period)}){text[mention.end :]}"
    return text


def heading(source: Source) -> str:
    """The line above whatever comes from one title and day. Empty for a source with neither."""
    day = describe(Period(source.time.date(), source.time.date())) if source.time else ""
    parts = [part for part in (" ".join(source.title.split()), day) if part]
    return f"{', '.join(parts)}:" if parts else ""

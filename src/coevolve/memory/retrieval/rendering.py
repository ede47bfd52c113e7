"""Facts and sentences as a context shows them."""

import re
from collections.abc import Sequence

from coevolve.memory.dates import describe, find_dates
from coevolve.memory.facts import Fact, Period, Source
from coevolve.memory.indexing.passages import Passage, Span
from coevolve.memory.language.inflection import base_form
from coevolve.memory.words import terms, words

GAP = " ... "
QUOTED_WORDS = 16
_LOGIC = re.compile(r"\b(?:not|no|only|if|until|before|after|because|or)\b")
_PADDING = frozenset(terms("well oh yeah yes hey wow really actually anyway"))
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


def heading(passage: Passage) -> str:
    """The line above whatever comes from one place and day. Empty for a passage with neither."""
    parts = [part for part in (passage.place, day_of(passage.source)) if part]
    return f"{', '.join(parts)}:" if parts else ""


def day_of(source: Source) -> str:
    return describe(Period(source.time.date(), source.time.date())) if source.time else ""


def excerpt(passage: Passage, spans: Sequence[int]) -> str:
    """These spans after their author's name, with their lines and their table's header. A gap is marked."""
    text, previous = "", None
    for number in spans:
        span = passage.spans[number]
        follows = previous == number - 1
        if previous is not None:
            text += "\n" if span.opens_line or not passage.spans[previous].is_sentence else " " if follows else GAP
        if span.header and (previous is None or passage.spans[previous].header != span.header):
            text += f"{span.header}\n"
        text += with_dates(span.text, passage.source) if span.is_sentence else span.text
        previous = number
    author = " ".join(passage.source.author.split())
    return f"{author}:{' ' if passage.spans[spans[0]].is_sentence else chr(10)}{text}" if author else text


def replaced_note(successor: Passage, span: int, *, whole: bool) -> str:
    words, day = successor.spans[span].text.split(), day_of(successor.source)
    quote = " ".join(words[:QUOTED_WORDS] + ["..."] * (len(words) > QUOTED_WORDS))
    return f' ({"past" if whole else "partly past"}: replaced{f" on {day}" if day else ""} by "{quote}")'


def lost_words(span: Span, shown: str) -> set[str]:
    """What a sentence says that this wording of it does not: a term, a denial or a condition."""
    own = set(terms(span.text)) - _PADDING
    logic = set(_LOGIC.findall(re.sub("n['’]t", " not", span.text.casefold())))
    return (own - set(terms(shown))) | (logic - set(words(shown)))

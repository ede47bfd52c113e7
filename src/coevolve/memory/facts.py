"""What the memory stores: sources as they were given, and the reading that it made of each."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from typing import Any, Literal, TypeAlias

FactKind: TypeAlias = Literal["stated", "presupposed", "inferred"]

USER, ASSISTANT = "user", "assistant"
# The authors of a chat's messages that are not people.
MACHINES = frozenset({ASSISTANT, "system", "developer", "tool", "function"})


@dataclass(frozen=True, slots=True)
class Source:
    """A text, and what is known about it.

    `author` is who said or wrote it, and so who "I" is. `title` is what it is about. `section` names the whole that
    it is part of, such as a thread or a meeting: sources that follow one another in a section are neighbours. `time`
    is when it was written, and so when "yesterday" was. An `experience` is an account of something tried, from which
    lessons, skills and tools are distilled. An empty `id` is replaced by a hash of the rest. `scope` names the
    separate memory that it belongs to, within which its id is unique. `metadata` is any JSON data, to filter by.
    """

    text: str
    _: KW_ONLY
    id: str = ""
    author: str = ""
    title: str = ""
    section: str = ""
    time: datetime | None = None
    experience: bool = False
    scope: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Period:
    """Whole days, both ends included."""

    first: date
    last: date


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """One triple, drawn from the sentence of a reading whose index is `sentence`.

    The three parts read as a clause when joined by spaces. `relation` holds neither the negation nor the modal, which
    is a word such as "might". `object` may be empty. `exclusive` says that the subject has one such object at a time,
    as with a home, an employer or a capital, so that a fact with another object is a rival.
    """

    subject: str
    relation: str
    object: str = ""
    sentence: int = 0
    kind: FactKind = "stated"
    negated: bool = False
    modality: str = ""
    time: Period | None = None
    confidence: float = 1.0
    exclusive: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """One version of a fact: the sentence that gave it, the id of its source, and when that was written.

    `replaced_by` is the id of the source that surely outdates it. Where a later version is only likely, it is None.
    """

    text: str
    source: str
    time: datetime | None = None
    replaced_by: str | None = None


@dataclass(frozen=True, slots=True)
class Sense:
    """A word as it stands in the text, and an id of the meaning that it has there, which its synonyms share."""

    word: str
    synset: str


@dataclass(frozen=True, slots=True)
class Sentence:
    """`start` and `end` are offsets into the source's text. `entities` are the names in it, resolved pronouns
    included. `senses` are those of its ambiguous words. A `request` tells the reader to do something."""

    start: int
    end: int
    entities: tuple[str, ...] = ()
    senses: tuple[Sense, ...] = ()
    request: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    """A source with every ambiguity settled. A fact's confidence includes the weight of the branch that it rests on."""

    sentences: tuple[Sentence, ...] = ()
    facts: tuple[Fact, ...] = ()

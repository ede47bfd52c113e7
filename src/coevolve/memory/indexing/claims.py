"""Claims: facts with their duplicates merged, and the slots in which rival claims compete."""

from dataclasses import dataclass, field
from typing import TypeAlias

from coevolve.memory.facts import Fact, Source
from coevolve.memory.words import STOP_WORDS, name_key, stem, words

Moment: TypeAlias = tuple[float, int]
"""When a passage was written, and then its place in the order of storing."""

_ARTICLES = frozenset({"a", "an", "the"})
_DETERMINERS = _ARTICLES | {"this", "that", "its", "his", "her", "their", "our", "my"}
_SAME_VERB = {"am": "is", "are": "is", "were": "was", "have": "has"}
_FILLERS = frozenset({"now", "currently", "still", "also"})
# A guess does not overturn what was said.
SURE_ENOUGH = 0.5


@dataclass(slots=True, eq=False)
class Claim:
    """One thing said, however often. `support` is the summed confidence of its tellings."""

    fact: Fact
    content: frozenset[str]
    latest: Moment
    support: float = 0.0
    passages: list[int] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)
    slots: list["Slot"] = field(default_factory=list)

    @property
    def beaten(self) -> bool:
        return any(contradict(self, slot.leader) for slot in self.slots)


@dataclass(slots=True, eq=False)
class Slot:
    """A matter on which only one claim can be right, such as where someone lives."""

    leader: Claim
    claims: list[Claim] = field(default_factory=list)


def subject_key(fact: Fact, source: Source) -> tuple[str, str]:
    """ "The film" is another film under another title. A name is the same everywhere."""
    first, _, rest = fact.subject.partition(" ")
    proper = not (rest if first.casefold() in _DETERMINERS else fact.subject).islower()
    subject = name_key(fact.subject)
    if STOP_WORDS.issuperset(subject.split()):
        return subject, f"source {source.id}"
    return subject, "" if proper else name_key(source.title)


def content(fact: Fact) -> frozenset[str]:
    return frozenset(_verb(fact)) | _object(fact)


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """The share of their words that both hold. Facts with different numbers have nothing in common."""
    return 0.0 if any(word.isdigit() for word in a ^ b) else len(a & b) / (len(a | b) or 1)


def slot_keys(fact: Fact) -> list[tuple[object, ...]]:
    """Within one subject: whether this very thing holds, and for an exclusive fact, which object does."""
    if fact.modality or fact.confidence < SURE_ENOUGH:
        return []
    keys: list[tuple[object, ...]] = [(_verb(fact), _object(fact))]
    if fact.exclusive and fact.object and not fact.negated:
        # "Born in 1933" is no rival of "born in Pyongyang".
        keys.append((_verb(fact), any(character.isdigit() for character in fact.object)))
    return keys


def rivals(a: Fact, b: Fact) -> bool:
    """For two facts of one slot. Different times reconcile them, and so does an object that only adds detail."""
    if a.time and b.time and (a.time.last < b.time.first or b.time.last < a.time.first):
        return False
    ours, theirs = _object(a), _object(b)
    return a.negated != b.negated or not (ours <= theirs or theirs <= ours)


def contradict(a: Claim, b: Claim) -> bool:
    """A source that says both, and is all that says either, means both."""
    return a is not b and a.sources != b.sources and rivals(a.fact, b.fact)


def _verb(fact: Fact) -> tuple[str, ...]:
    """The past is kept apart: "lived in" does not contradict "lives in"."""
    said = [word for word in words(fact.relation) if word not in _ARTICLES | _FILLERS]
    return tuple(_SAME_VERB.get(word) or (word if word.endswith("ed") else stem(word)) for word in said)


def _object(fact: Fact) -> frozenset[str]:
    said = words(fact.object)
    return frozenset(map(stem, [word for word in said if word not in _ARTICLES | _FILLERS] or said))

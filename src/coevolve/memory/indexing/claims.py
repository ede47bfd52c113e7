"""Claims: facts reduced to what tells whether two of them are the same, or cannot both hold."""

from typing import NamedTuple

from coevolve.memory.facts import Fact, Source
from coevolve.memory.words import STOP_WORDS, name_key, stem, words

_ARTICLES = frozenset({"a", "an", "the"})
_DETERMINERS = _ARTICLES | {"this", "that", "its", "his", "her", "their", "our", "my"}
_SAME_VERB = {"am": "is", "are": "is", "were": "was", "have": "has"}
_FILLERS = frozenset({"now", "currently", "still", "also"})
# A guess does not overturn what was said.
SURE_ENOUGH = 0.5
ALWAYS = (0, 10**7)


class Claim(NamedTuple):
    """A fact of the span with this index. Only claims on one `topic` can conflict: it joins who says it, of what, and
    the verb. `value` holds the stems of the object.

    `slot` is the kind of value, "name", "number" or "word", of which the subject can have only one. It is empty where
    that is not sure. `first` and `last` are the ordinals of the days on which it holds.
    """

    span: int
    topic: str
    value: str
    slot: str
    negated: bool
    stated: bool
    confidence: float
    first: int
    last: int


def claim_of(fact: Fact, span: int, source: Source) -> Claim:
    """What is only possible or guessed has a confidence of 0, and so takes part in no conflict."""
    said = words(fact.object)
    value = " ".join(sorted(set(map(stem, [word for word in said if word not in _ARTICLES | _FILLERS] or said))))
    topic = "|".join([name_key(source.author), *_subject(fact, source), *_verb(fact)])
    confidence = 0.0 if fact.modality or fact.confidence < SURE_ENOUGH else fact.confidence
    days = (fact.time.first.toordinal(), fact.time.last.toordinal()) if fact.time else ALWAYS
    return Claim(span, topic, value, _slot(fact), fact.negated, fact.kind == "stated", confidence, *days)


def rivals(a: Claim, b: Claim) -> bool:
    """For two claims of one slot. Different times reconcile them, and so does a value that only adds detail."""
    if a.last < b.first or b.last < a.first:
        return False
    ours, theirs = set(a.value.split()), set(b.value.split())
    return a.negated != b.negated or not (ours <= theirs or theirs <= ours)


class Duplicates:
    """Finds the facts that share `threshold` of their words, and all their numbers, with an earlier one."""

    # A near duplicate is looked for among this many of the latest facts on its subject, which keeps the work linear.
    RECENT = 32

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._seen: dict[tuple[object, ...], dict[frozenset[str], Claim]] = {}

    def repeats(self, fact: Fact, source: Source) -> bool:
        """Whether it does. If not, it is noted."""
        claim = claim_of(fact, 0, source)
        seen = self._seen.setdefault((*_subject(fact, source), fact.negated, fact.modality, fact.time), {})
        content = frozenset([*_verb(fact), *claim.value.split()])
        if content in seen:
            return True
        for other, _ in zip(reversed(seen), range(self.RECENT), strict=False):
            if _overlap(content, other) >= self._threshold and not (claim.slot and rivals(claim, seen[other])):
                return True
        seen[content] = claim
        return False


def _overlap(a: frozenset[str], b: frozenset[str]) -> float:
    return 0.0 if any(word.isdigit() for word in a ^ b) else len(a & b) / (len(a | b) or 1)


def _slot(fact: Fact) -> str:
    """Values rival only their own kind: "in Lisbon" is no rival of "in a flat", nor "in 1933" of "in Pyongyang"."""
    if not fact.exclusive or not fact.object or fact.negated:
        return ""
    if any(character.isdigit() for character in fact.object) and not fact.object.istitle():
        return "number"
    if not fact.object.islower():
        return "name"
    # "Works at home" and "works at night" can both hold. "The colour is red" defines a value.
    return "word" if _verb(fact)[:1] in (["is"], ["was"]) or " of" in fact.relation else ""


def _subject(fact: Fact, source: Source) -> tuple[str, str]:
    """ "The film" is another film under another title. A name is the same everywhere."""
    first, _, rest = fact.subject.partition(" ")
    proper = not (rest if first.casefold() in _DETERMINERS else fact.subject).islower()
    subject = name_key(fact.subject)
    if subject != "i" and STOP_WORDS.issuperset(subject.split()):
        return subject, f"source {source.id}"
    return subject, "" if proper else name_key(source.title)


def _verb(fact: Fact) -> list[str]:
    """The past is kept apart: "lived in" does not contradict "lives in". "Is living in" does."""
    said = [_SAME_VERB.get(word, word) for word in words(fact.relation) if word not in _ARTICLES | _FILLERS]
    if len(said) > 1 and said[0] == "is" and said[1].endswith("ing"):
        said = said[1:]
    return [word if word.endswith("ed") or word in _SAME_VERB.values() else stem(word) for word in said]

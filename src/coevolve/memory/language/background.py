"""What was read before, in the form in which it bears on the next text. Every part is bounded, or looked up by key."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from coevolve.memory.facts import Fact, Reading, Source
from coevolve.memory.words import STOP_WORDS, name_key, stem, terms

RECENT_MENTIONS, TOPIC_SENTENCES = 12, 100
HELD = 0.5  # A fact of this confidence is a belief.
NOUN_PHRASE = re.compile(r"(?!to |that )(.+?)(?: (?:of|in|on|at|to|for|from|with|that|who|which|before)\b.*)?")


@dataclass(frozen=True, slots=True)
class Mention:
    """`after` is the word that stood before it."""

    name: str
    is_subject: bool
    after: str
    sentence: int


@dataclass(slots=True)
class Thread:
    """The recent past of one section. `topic` weighs the terms of the facts in its last sentences."""

    sentences: int = 0
    authors: deque[str] = field(default_factory=lambda: deque(maxlen=2))
    mentions: deque[Mention] = field(default_factory=lambda: deque(maxlen=RECENT_MENTIONS))
    last_meant: dict[str, int] = field(default_factory=dict)
    topic: dict[str, float] = field(default_factory=dict)
    _window: deque[list[str]] = field(default_factory=deque)
    _counts: Counter[str] = field(default_factory=Counter)

    def note_terms(self, found: list[str]) -> None:
        self._window.append(found)
        gone = self._window.popleft() if len(self._window) > TOPIC_SENTENCES else []
        self._counts.update(found)
        self._counts.subtract(gone)
        for term in {*found, *gone}:
            self.topic[term] = math.log1p(self._counts[term])
            if not self._counts[term]:
                del self._counts[term], self.topic[term]


class DiscourseHistory:
    """`about` holds the terms of the facts on each subject, and `meant` the senses that each word has had."""

    def __init__(self) -> None:
        self.threads: dict[str, Thread] = defaultdict(Thread)
        self.about: dict[str, set[str]] = defaultdict(set)
        self.meant: dict[str, Counter[str]] = defaultdict(Counter)
        self._beliefs: dict[tuple[str, tuple[str, ...]], bool] = {}
        self._sole: dict[tuple[str, tuple[str, ...]], tuple[str, ...]] = {}

    def note(self, source: Source, reading: Reading) -> None:
        # A source in no section has no past, and is nothing else's.
        thread = self.threads[source.section] if source.section else Thread()
        if source.author and source.author not in list(thread.authors)[-1:]:
            thread.authors.append(source.author)
        facts = defaultdict(list)
        for fact in reading.facts:
            facts[fact.sentence].append(fact)
            self._note_fact(fact)
        for index, sentence in enumerate(reading.sentences):
            thread.sentences += 1
            thread.mentions.extend(dict.fromkeys(m for fact in facts[index] for m in _mentions(fact, thread.sentences)))
            thread.note_terms(list({t for f in facts[index] for t in terms(f"{f.subject} {f.relation} {f.object}")}))
            for sense in sentence.senses:
                thread.last_meant[sense.synset] = thread.sentences
                self.meant[stem(sense.word.lower())][sense.synset] += 1

    def _note_fact(self, fact: Fact) -> None:
        subject, relation, rest = _parts(fact)
        if not fact.negated:
            self.about[subject].update(relation, rest)
        if fact.confidence >= HELD and not fact.modality and not fact.object.endswith("before"):
            self._beliefs[subject, relation + rest] = not fact.negated
            if fact.exclusive and not fact.negated:
                self._sole[subject, relation] = rest

    def agreement(self, fact: Fact) -> int:
        """1 for a fact that is believed, -1 for one that goes against a belief, and otherwise 0."""
        subject, relation, rest = _parts(fact)
        if (believed := self._beliefs.get((subject, relation + rest))) is not None:
            return 1 if believed != fact.negated else -1
        return -1 if fact.exclusive and not fact.negated and (subject, relation) in self._sole else 0


def subject_key(name: str) -> str:
    return name_key(re.sub(r"^[Aa]n? ", "", name))


def _parts(fact: Fact) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    return subject_key(fact.subject), tuple(terms(fact.relation)), tuple(terms(fact.object))


def _mentions(fact: Fact, sentence: int) -> Iterator[Mention]:
    if fact.kind != "stated":
        return
    for phrase, after in ((fact.subject, ""), (fact.object, fact.relation.rpartition(" ")[2])):
        match = NOUN_PHRASE.fullmatch(phrase)
        # After "is" stands a quality of the subject, and no one new.
        if match and after not in ("is", "are", "was", "were", "am") and match[1].split()[-1].lower() not in STOP_WORDS:
            yield Mention(re.sub(r"^[Aa]n? ", "the ", match[1]), not after, after, sentence)

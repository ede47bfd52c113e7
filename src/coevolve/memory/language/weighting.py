"""The weighting stage: choosing among rival senses and referents, in the light of what was read before."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from coevolve.memory.facts import Fact, Reading, Sense, Source
from coevolve.memory.language.background import DiscourseHistory, Thread, subject_key
from coevolve.memory.language.branches import Branch, heaviest
from coevolve.memory.language.decomposition import Decomposition
from coevolve.memory.language.lesk import topic_fit
from coevolve.memory.language.open_facts import HEARER, OpenFact
from coevolve.memory.language.referents import (
    AGREEMENT,
    FADING,
    MOST_CANDIDATES,
    OTHER_SALIENCE,
    SENTENCES_BACK,
    Antecedent,
    Reference,
    kind_of,
)
from coevolve.memory.language.vectors import vectors_of
from coevolve.memory.language.wordnet import wordnet
from coevolve.memory.language.wsd import Senses, Word
from coevolve.memory.stages import Settings, Tools
from coevolve.memory.words import stem, terms

# Log-odds. A signal has only its share of the weight, so it must speak strongly to turn a choice.
JUST_MEANT, SENSE_FADING, TOPIC, USUALLY_MEANT, WORDS_AROUND = 2.0, 0.9, 3.0, 1.0, 0.5
EACH_MENTION_BETWEEN, SHARED_TERM, BELIEVED, RELATED = -0.4, 3.0, 4.0, 12.0
# The cosine by which a name lies nearer to "she" than to "he" is about 0.1 for a common woman's name.
GENDER = 25.0
SHE, HE = ("she", "her"), ("he", "him", "his")


@dataclass(frozen=True, slots=True)
class Choice:
    """The heaviest branch of the word at offset `start`: a synset's id, or a referent's name."""

    word: str
    start: int
    reading: str
    weight: float


class Discourse:
    def __init__(self) -> None:
        self._known = DiscourseHistory()

    def note(self, source: Source, reading: Reading) -> None:
        self._known.note(source, reading)

    def weigh(
        self, source: Source, senses: Senses, decomposition: Decomposition, settings: Settings, tools: Tools
    ) -> Reading:
        starts = [sentence.start for sentence in decomposition.sentences]
        chosen: dict[int, list[Sense]] = defaultdict(list)
        named: dict[int, list[str]] = defaultdict(list)
        for choice in self.senses(source, senses, settings):
            chosen[bisect_right(starts, choice.start) - 1].append(Sense(choice.word, choice.reading))
        referents = {choice.start: choice for choice in self.referents(source, decomposition, settings, tools)}
        for choice in referents.values():
            named[bisect_right(starts, choice.start) - 1] += [choice.reading] if choice.reading[0].isupper() else []
        sentences = (
            replace(sentence, entities=tuple(dict.fromkeys([*sentence.entities, *named[n]])), senses=tuple(chosen[n]))
            for n, sentence in enumerate(decomposition.sentences)
        )
        return Reading(tuple(sentences), tuple(_settled(claim, referents) for claim in decomposition.claims))

    def senses(self, source: Source, senses: Senses, settings: Settings) -> list[Choice]:
        return [Choice(w.text, w.start, *heaviest(self.sense_branches(source, w), settings)) for w in senses.words]

    def sense_branches(self, source: Source, word: Word) -> list[Branch]:
        if len(word.branches) == 1:
            return [Branch(word.branches[0].synset, 1.0)]
        thread, meant = self._thread(source), self._known.meant.get(stem(word.text.lower()), Counter())
        branches = []
        for branch in word.branches:
            sense, last = wordnet().sense(branch.key), thread.last_meant.get(branch.synset)
            branches.append(
                Branch(
                    branch.synset,
                    branch.confidence,
                    recency=0.0 if last is None else JUST_MEANT * SENSE_FADING ** (thread.sentences - last),
                    memory=TOPIC * topic_fit(sense, thread.topic) if sense else 0.0,
                    belief=USUALLY_MEANT * math.log1p(meant.get(branch.synset, 0)),
                    commonsense=WORDS_AROUND * branch.fit,
                )
            )
        return branches

    def referents(self, source: Source, decomposition: Decomposition, settings: Settings, tools: Tools) -> list[Choice]:
        """In order, so that a pronoun that is settled counts as a mention for the next. One with no candidate stays."""
        thread, claims = self._thread(source), defaultdict(list)
        for claim in decomposition.claims:
            for pronoun in claim.pronouns:
                claims[pronoun.start].append(claim)
        choices: list[Choice] = []
        carried: dict[str, tuple[int, Antecedent]] = {}
        for reference in decomposition.references:
            if reference.word in HEARER:
                others = [author for author in thread.authors if source.author and author != source.author]
                choices += [Choice(reference.word, reference.start, name, 1.0) for name in others[-1:]]
            elif candidates := _candidates(reference, thread, carried):
                rivals = list(self._referent_branches(reference, candidates, claims[reference.start], tools))
                name, weight = heaviest(rivals, settings)
                choices.append(Choice(reference.word, reference.start, name, weight))
                carried[_family(reference.word)] = reference.sentence, next(c for c in candidates if c.name == name)
        return choices

    def _referent_branches(
        self, reference: Reference, candidates: Sequence[Antecedent], claims: Sequence[OpenFact], tools: Tools
    ) -> Iterator[Branch]:
        if len(candidates) == 1:
            yield Branch(candidates[0].name, 1.0)
            return
        said = {term for claim in claims for term in terms(f"{claim.fact.relation} {claim.fact.object}")}
        cues = [_cue(candidate) for candidate in candidates]
        vectors = vectors_of(["she", "he", reference.predicate, *cues], tools.embedder)
        gender = (reference.word in SHE) - (reference.word in HE)
        for candidate, cue in zip(candidates, cues, strict=True):
            facts = [claim.settled({reference.start: candidate.name}) for claim in claims]
            leaning = gender * GENDER * float(vectors[cue] @ (vectors["she"] - vectors["he"]))
            yield Branch(
                candidate.name,
                candidate.salience * 2 / (1 + math.exp(-leaning)),
                recency=EACH_MENTION_BETWEEN * candidate.distance,
                memory=SHARED_TERM * len(said & self._known.about.get(subject_key(candidate.name), set())),
                belief=BELIEVED * sum(map(self._known.agreement, facts)),
                commonsense=RELATED * float(vectors[cue] @ vectors[reference.predicate]) if cue.islower() else 0.0,
            )

    def _thread(self, source: Source) -> Thread:
        return self._known.threads.get(source.section) or Thread()


def _cue(candidate: Antecedent) -> str:
    """The word that tells most of a referent: a given name or a title, or the head of a description."""
    return candidate.head if candidate.head.islower() else candidate.name.split()[0]


def _family(pronoun: str) -> str:
    return "she" if pronoun in SHE else "he" if pronoun in HE else pronoun[:2]


def _candidates(
    reference: Reference, thread: Thread, carried: Mapping[str, tuple[int, Antecedent]]
) -> list[Antecedent]:
    """Those of the text itself and the one that the last such pronoun stood for, or else those of the thread."""
    found = list(reference.candidates)
    if last := carried.get(_family(reference.word)):
        found.append(replace(last[1], salience=FADING ** (reference.sentence - last[0]), distance=0))
    for distance, mention in enumerate(() if found else reversed(thread.mentions)):
        back = thread.sentences - mention.sentence + reference.sentence + 1
        agreement = AGREEMENT[reference.word].get(kind_of(mention.name, after=mention.after), 0.0)
        if agreement and back <= SENTENCES_BACK:
            salience = agreement * (1.0 if mention.is_subject else 2 * OTHER_SALIENCE) * FADING**back
            found.append(Antecedent(mention.name, mention.name.split()[-1], salience, distance))
    merged: dict[str, Antecedent] = {}
    for candidate in found:
        # Those who are talking call each other "I" and "you".
        if candidate.name not in (*reference.barred, *thread.authors):
            first = merged.get(key := subject_key(candidate.name))
            merged[key] = replace(first, salience=first.salience + candidate.salience) if first else candidate
    return sorted(merged.values(), key=lambda candidate: -candidate.salience)[:MOST_CANDIDATES]


def _settled(claim: OpenFact, referents: Mapping[int, Choice]) -> Fact:
    used = {pronoun.start: referents[pronoun.start] for pronoun in claim.pronouns if pronoun.start in referents}
    if not used:
        return claim.fact
    fact = claim.settled({start: choice.reading for start, choice in used.items()})
    return replace(fact, confidence=round(fact.confidence * min(choice.weight for choice in used.values()), 4))

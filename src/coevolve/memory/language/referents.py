"""Who or what a pronoun may stand for, as far as its own text tells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, TypeAlias

from coevolve.memory.language.clauses import SUBJECTS, Clause, child, is_plural
from coevolve.memory.language.open_facts import HEARER, OTHERS, ParsedSentence, spelt
from coevolve.memory.language.wordnet import Field, wordnet

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

Kind: TypeAlias = Literal["person", "name", "thing", "several"]
"""A "name" may be a person's or a thing's."""

NUMERIC = ("DATE", "TIME", "CARDINAL", "ORDINAL", "QUANTITY", "PERCENT", "MONEY")
SENTENCES_BACK, MOST_CANDIDATES = 3, 5
# A subject is what a text is most often about, and the next sentence most often goes on about it.
SALIENCE = {"nsubj": 1.0, "nsubjpass": 1.0, "dobj": 0.6, "attr": 0.4, "dative": 0.5, "poss": 0.4}
OTHER_SALIENCE, FADING = 0.3, 0.45
_HE: dict[Kind, float] = {"person": 1.0, "name": 0.6}
_IT: dict[Kind, float] = {"thing": 1.0, "name": 0.4}
_THEY: dict[Kind, float] = {"several": 1.0}
AGREEMENT = {
    **dict.fromkeys(("he", "him", "his", "she", "her"), _HE),
    **dict.fromkeys(("it", "its"), _IT),
    **dict.fromkeys(("they", "them", "their"), _THEY),
}


@dataclass(frozen=True, slots=True)
class Antecedent:
    """`head` is its main word, and `distance` counts the mentions between it and the pronoun."""

    name: str
    head: str
    salience: float
    distance: int


@dataclass(frozen=True, slots=True)
class Reference:
    """A pronoun at offset `start`. `predicate` is the word that says most of it, and `barred` are those that it cannot
    be: in "Ana saw her", Ana."""

    word: str
    start: int
    sentence: int
    predicate: str = ""
    candidates: tuple[Antecedent, ...] = ()
    barred: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Mention:
    token: "Token"
    name: str
    kind: Kind
    sentence: int


def names(sentence: "Span") -> tuple[str, ...]:
    """The entities that spaCy finds, and the runs of proper nouns that it misses."""
    found = [entity for entity in sentence.ents if entity.label_ not in NUMERIC]
    for token in sentence:
        if token.pos_ == "PROPN" and not token.ent_type_ and token.dep_ != "compound" and not token.is_lower:
            found.append(_run_of_names(token))
    spellings = (
        span.text.removesuffix("'s").removesuffix("’s").strip() for span in sorted(found, key=lambda s: s.start)
    )
    return tuple(dict.fromkeys(filter(None, spellings)))


def _run_of_names(last: "Token") -> "Span":
    start = last.i
    while start and last.doc[start - 1].dep_ == "compound" and last.doc[start - 1].pos_ == "PROPN":
        start -= 1
    return last.doc[start : last.i + 1]


def references(parses: Sequence[ParsedSentence]) -> Iterator[Reference]:
    mentions: list[_Mention] = []
    for parsed in parses:
        mentions = [mention for mention in mentions if mention.sentence >= parsed.index - SENTENCES_BACK]
        for token in parsed.span:
            if token.pos_ == "PRON" and token.lower_ in HEARER:
                yield Reference(token.lower_, token.idx, parsed.index)
            elif token.pos_ == "PRON" and token.lower_ in OTHERS and not _is_empty(token):
                yield _reference(token, parsed, mentions)
            elif token.pos_ in ("NOUN", "PROPN") and _is_someone_new(token):
                mentions.extend(_mentions(token, parsed))


def _is_someone_new(noun: "Token") -> bool:
    """In "Ana, a nurse" and "Ana is a nurse" there is one person."""
    describes = noun.pos_ == "NOUN" and (
        noun.dep_ == "appos"
        or any(each.dep_ == "appos" and each.pos_ == "PROPN" for each in noun.rights)
        or (noun.dep_ == "attr" and not child(noun.head, "expl"))
    )
    return not describes and noun.dep_ not in ("compound", "npadvmod", "amod", "nmod")


def _is_empty(it: "Token") -> bool:
    """ "It is raining" and "it is hard to say" are about nothing."""
    verb = it.head
    if it.lower_ != "it" or it.dep_ not in SUBJECTS:
        return False
    if verb.lemma_ in ("rain", "snow"):
        return True
    quality = child(verb, "acomp", "attr")
    postponed = child(verb, "ccomp", "xcomp") or (quality and child(quality, "ccomp", "xcomp"))
    return verb.lemma_ in ("be", "seem", "appear", "take", "feel") and bool(postponed and postponed.i > verb.i)


def _mentions(token: "Token", parsed: ParsedSentence) -> Iterator[_Mention]:
    if token.ent_type_ in NUMERIC or (token.pos_ == "NOUN" and wordnet().field(token.lemma_) == Field.TIME):
        return
    doc = token.doc
    if token.pos_ == "PROPN":
        name = _run_of_names(token).text
        kind = "person" if token.ent_type_ == "PERSON" else kind_of(name, after=token.head.lower_)
    else:
        words = [word for word in doc[token.left_edge.i : token.i + 1] if word.lower_ not in OTHERS]
        name = spelt(parsed.phrase(["the" if word.lower_ in ("a", "an") else word for word in words]))
        name = f"the {name}" if token.left_edge.lower_ in OTHERS else name
        kind = "several" if token.tag_ == "NNS" else kind_of(token.lemma_.lower())
    yield _Mention(token, name, kind, parsed.index)
    if token.dep_ == "conj" and is_plural(token.head) and token.head.pos_ in ("NOUN", "PROPN", "PRON"):
        together = spelt(parsed.phrase(list(doc[token.head.left_edge.i : token.i + 1])))
        yield _Mention(token.head, together, "several", parsed.index)


@lru_cache(maxsize=1 << 14)
def kind_of(phrase: str, *, after: str = "") -> Kind:
    """From the words alone. `after` is the word before the phrase."""
    head = phrase.split()[-1]
    field = wordnet().field(phrase) or wordnet().field(head)
    if " and " in phrase or (head.islower() and field is None and head.endswith("s")):
        return "several"
    if head.islower():
        return "person" if field == Field.PERSON else "thing"
    is_place = (
        after in ("in", "at")
        or wordnet().field(phrase) in (Field.GROUP, Field.LOCATION)
        or phrase.lower().startswith("the ")
    )
    return "thing" if is_place else "name"


def _reference(pronoun: "Token", parsed: ParsedSentence, mentions: Sequence[_Mention]) -> Reference:
    verb = next((token for token in pronoun.ancestors if token.pos_ in ("VERB", "AUX")), pronoun.head)
    fellows = [] if pronoun.tag_ == "PRP$" else [Clause(verb, parsed).head, child(verb, "dobj")]
    places = {fellow.i for fellow in fellows if fellow is not None}
    barred = tuple(mention.name for mention in mentions if mention.token.i in places)
    candidates: dict[str, Antecedent] = {}
    for distance, mention in enumerate(reversed(mentions)):
        agreement = AGREEMENT[pronoun.lower_].get(mention.kind, 0.0)
        if (
            agreement
            and mention.name.strip()
            and mention.name not in barred
            and not (mention.token.is_ancestor(pronoun) and pronoun.tag_ == "PRP$")
        ):
            salience = agreement * SALIENCE.get(mention.token.dep_, OTHER_SALIENCE)
            salience *= FADING ** (parsed.index - mention.sentence)
            known = candidates.get(mention.name, Antecedent(mention.name, mention.token.text, 0.0, distance))
            candidates[mention.name] = Antecedent(known.name, known.head, known.salience + salience, known.distance)
    best = sorted(candidates.values(), key=lambda candidate: -candidate.salience)[:MOST_CANDIDATES]
    about = pronoun.head if pronoun.tag_ == "PRP$" else child(verb, "acomp", "attr") or verb
    return Reference(pronoun.lower_, pronoun.idx, parsed.index, about.lemma_.lower(), tuple(best), barred)

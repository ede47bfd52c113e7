"""What a parsed sentence states, as triples."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from coevolve.memory.dates import find_dates
from coevolve.memory.facts import Fact, Source

if TYPE_CHECKING:
    from spacy.tokens import Span, Token

NUMERIC = {"DATE", "TIME", "CARDINAL", "ORDINAL", "QUANTITY", "PERCENT", "MONEY"}
ONE_AT_A_TIME = {"live", "work", "reside", "die", "marry", "cost", "report"}


def names(sentence: "Span") -> tuple[str, ...]:
    return tuple(dict.fromkeys(entity.text for entity in sentence.ents if entity.label_ not in NUMERIC))


def stated(sentence: "Span", index: int, source: Source) -> Iterator[Fact]:
    if sentence.text.rstrip().endswith("?"):
        return
    dates = find_dates(sentence.text, source.time.date() if source.time else None)
    for verb in sentence:
        subject = _subject(verb) if verb.pos_ in ("VERB", "AUX") else None
        if subject is None:
            continue
        passive = any(child.dep_ == "auxpass" for child in verb.children)
        defined = verb.lemma_ == "be" and any(
            child.lower_ in ("the", "my") or child.dep_ == "poss" for child in subject.lefts
        )
        for link, target in list(_objects(verb)) or [("", "")]:
            yield Fact(
                subject=_phrase(subject, source),
                relation=" ".join([*(c.text for c in verb.children if c.dep_ == "auxpass"), verb.text, link]).strip(),
                object=target,
                sentence=index,
                negated=any(child.dep_ == "neg" for child in verb.children),
                modality=next((child.lemma_ for child in verb.children if child.tag_ == "MD"), ""),
                time=dates[0].period if dates else None,
                exclusive=passive or defined or verb.lemma_ in ONE_AT_A_TIME,
            )


def _subject(verb: "Token") -> "Token | None":
    own = next((child for child in verb.children if child.dep_ in ("nsubj", "nsubjpass")), None)
    return _subject(verb.head) if own is None and verb.dep_ == "conj" else own


def _objects(verb: "Token") -> Iterator[tuple[str, str]]:
    for child in verb.rights:
        if child.dep_ in ("dobj", "attr", "acomp", "xcomp", "oprd"):
            yield "", _text(child)
        elif child.dep_ in ("prep", "agent"):
            yield from ((child.text, _text(target)) for target in child.rights)


def _text(head: "Token") -> str:
    return head.doc[head.left_edge.i : head.right_edge.i + 1].text


def _phrase(head: "Token", source: Source) -> str:
    return source.author if source.author and head.lower_ in ("i", "we") else _text(head)

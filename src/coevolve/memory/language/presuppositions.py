"""What a sentence takes for granted. Each rule knows one kind of trigger, and holds under denial and doubt."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from coevolve.memory.language import lexicon
from coevolve.memory.language.changes import states
from coevolve.memory.language.clauses import (
    RELATIVES,
    SUBJECTS,
    VERBAL,
    Clause,
    child,
    clauses,
    is_plural,
    nominal,
    whole,
)
from coevolve.memory.language.inflection import inflected
from coevolve.memory.language.open_facts import OpenFact, ParsedSentence, Words
from coevolve.memory.language.wordnet import Field, wordnet

if TYPE_CHECKING:
    from spacy.tokens import Token

FIRM, LIKELY, WEAK, FAINT = 0.85, 0.65, 0.4, 0.25
ABSTRACT = (Field.ACT, Field.ATTRIBUTE, Field.COGNITION, Field.EVENT, Field.FEELING, Field.STATE, Field.TIME)
UNKNOWNS = {"who": "someone", "whom": "someone", "what": "something", "where": "", "when": "", "why": "", "how": ""}


def presupposed(parsed: ParsedSentence) -> list[OpenFact]:
    found = [claim for clause in clauses(parsed) for rule in CLAUSE_RULES for claim in rule(clause)]
    nouns = [token for token in parsed.span if token.pos_ in ("NOUN", "PROPN")]
    found += [claim for noun in nouns for noun_rule in NOUN_RULES for claim in noun_rule(noun, parsed)]
    return [claim for claim in found if claim.fact.subject]


def _given(confidence: float, **fields: Any) -> dict[str, Any]:
    return {"kind": "presupposed", "confidence": confidence, **fields}


def _phase(clause: Clause) -> Iterator[OpenFact]:
    """ "Stopped cycling": used to cycle. "Began to cycle": did not cycle before."""
    inner, claim = clause.inner, clause.parsed.claim
    if inner is None:
        return
    if clause.lemma in lexicon.ENDING and not (clause.lemma == "stop" and inner.infinitive):
        yield claim(clause.subject, f"used to {inner.lemma}", inner.rest, **_given(FIRM))
    elif clause.lemma in lexicon.GOING_ON | lexicon.BEGINNING:
        negated = clause.lemma in lexicon.BEGINNING
        yield claim(clause.subject, past(inner), [*inner.rest, "before"], **_given(LIKELY, negated=negated))


def past(clause: Clause) -> str:
    verb, *particles = clause.lemma.split()
    forms = [clause.form("be", "past"), inflected(verb, "VBN")] if clause.passive else [clause.form(verb, "past")]
    return " ".join([*forms, *particles])


def _repetition(clause: Clause) -> Iterator[OpenFact]:
    """ "Again", "still", "no longer", "reopened" and "returned to": it was so before."""
    adverbs = {token.lower_ for each in clause.verb.children for token in (each, *each.rights)}
    claim, lemma = clause.parsed.claim, clause.lemma
    rest = [
        token for token in clause.rest if not clause.parsed.date_at(token) and token.lower_ not in ("again", "anymore")
    ]
    if clause.negated and adverbs & {"anymore", "longer"}:
        yield claim(clause.subject, f"used to {lemma}", rest, **_given(FIRM))
    elif adverbs & {"again", "still"}:
        negated = "still" in adverbs and clause.negated
        yield claim(clause.subject, past(clause), [*rest, "before"], **_given(LIKELY, negated=negated))
    elif (lemma == "return" or "back" in adverbs) and lemma.split()[0] in ("return", "go", "come", "move"):
        places = (token for token in clause.verb.subtree if token.dep_ == "pobj" and token.head.lower_ == "to")
        if place := next(places, None):
            yield claim(
                clause.subject, f"{clause.form('be', 'past')} at", [*nominal(place), "before"], **_given(LIKELY)
            )
    elif base := _repeated(clause.verb):
        thing = child(clause.verb, "dobj")
        if thing and base in lexicon.REPEATED_BY_SUBJECT:
            yield claim(clause.subject, inflected(base, "VBD"), [*nominal(thing), "before"], **_given(LIKELY))
        elif thing:
            was = inflected("be", "VBD", plural=is_plural(thing))
            yield claim(nominal(thing), f"{was} {inflected(base, 'VBN')}", ["before"], **_given(LIKELY))
        else:
            done = f"{clause.form('be', 'past')} {inflected(base, 'VBN')}" if clause.passive else inflected(base, "VBD")
            yield claim(clause.subject, done, ["before"], **_given(LIKELY))


def _repeated(verb: "Token") -> str | None:
    lemma = verb.lemma_.lower()
    if verb.i >= 2 and verb.doc[verb.i - 2 : verb.i].text.lower() == "re-":
        return lemma
    base = lemma.removeprefix("re").lstrip("-")
    is_common_verb = len(base) > 2 and any(sense.count for sense in wordnet().senses(base, "verb"))
    return base if base != lemma and lemma not in lexicon.NO_REPETITION and is_common_verb else None


def _factive(clause: Clause) -> Iterator[OpenFact]:
    """ "Knows that it rained", "is glad that it rained", "regrets leaving"."""
    verb = clause.verb
    attitude = child(verb.head, "acomp") or verb.head
    lemma = attitude.lower_ if attitude.pos_ == "ADJ" else Clause(attitude, clause.parsed).lemma
    if lemma not in lexicon.FACTIVE or verb.i < verb.head.i or clause.marker in lexicon.SUPPOSING or _gap(clause):
        return
    if not clause.infinitive and (verb.dep_ == "ccomp" or (verb.dep_ == "xcomp" and lemma in ("regret", "remember"))):
        yield clause.restated(**_given(FIRM))


def _gap(clause: Clause) -> "Token | None":
    """The question word of a question, direct or embedded."""
    first = clause.verb.left_edge
    asks = clause.verb.dep_ in ("ccomp", "pcomp") or (clause.verb.dep_ == "ROOT" and clause.parsed.is_question)
    return first if first.lower_ in UNKNOWNS and (asks or clause.verb.dep_ == "csubj") else None


def _question(clause: Clause) -> Iterator[OpenFact]:
    """ "Knows who left", "Why did Ana leave?": someone left, and Ana left."""
    gap = _gap(clause)
    if gap is None or clause.infinitive or clause.modal or (clause.lemma == "be" and not clause.rest):
        return
    unknown, claim = UNKNOWNS[gap.lower_], clause.parsed.claim
    fields = _given(LIKELY, negated=clause.negated, time=clause.time)
    if gap.dep_ in SUBJECTS:
        yield from [claim([unknown], clause.relation(), clause.rest, **fields)] if clause.lemma != "be" else []
    elif clause.verb.dep_ != "ROOT" or clause.lemma != "be":
        yield claim(clause.subject, clause.relation(), [*clause.rest, unknown], **fields)


def _cleft(clause: Clause) -> Iterator[OpenFact]:
    """ "It was Ana who called": someone called, and only one."""
    verb, focus = clause.verb, child(clause.cleft.verb, "attr") if clause.cleft else None
    if focus is None:
        return
    link = next(each for each in verb.lefts if each.lower_ in RELATIVES)
    person = link.lower_ == "who" or focus.ent_type_ == "PERSON" or (focus.pos_ == "PROPN" and not focus.ent_type_)
    fields = {"negated": clause.negated, "modality": clause.modal, "time": clause.time}
    own = child(verb, *SUBJECTS)
    for words, confidence in (("someone" if person else "something", FIRM), ("exactly one person", WEAK)):
        if confidence == WEAK and (not person or is_plural(focus)):
            continue
        rest: Words = [token for token in clause.rest if token.i > verb.i]
        who, rest = ([words], rest) if own is None or own.i == link.i else (clause.subject, [words, *rest])
        yield clause.parsed.claim(
            who, clause.relation(modal=clause.modal in VERBAL), rest, **_given(confidence, **fields)
        )


def _only(clause: Clause) -> Iterator[OpenFact]:
    """ "Ana only paints", "Only Ana paints": Ana paints. Where the sentence is plain, that is stated already."""
    focused = [*clause.verb.lefts, *(clause.head.lefts if clause.head is not None else ())]
    if any(token.lower_ == "only" and token.dep_ == "advmod" for token in focused):
        subject = [word for word in clause.subject if isinstance(word, str) or word.lower_ != "only"]
        yield clause.parsed.claim(subject, clause.relation(), clause.rest, **_given(LIKELY, time=clause.time))


def _background(clause: Clause) -> Iterator[OpenFact]:
    """ "After Ana left", "before leaving": Ana left."""
    if clause.verb.dep_ in ("advcl", "pcomp") and clause.marker in lexicon.ALREADY_SO and not clause.infinitive:
        yield clause.restated(**_given(LIKELY if clause.marker in ("before", "until", "when") else FIRM))


def _leading_up(clause: Clause) -> Iterator[OpenFact]:
    """ "Managed to win": tried to win."""
    verb = child(clause.verb, "xcomp")
    if verb is not None and clause.lemma in lexicon.LEADING_UP and Clause(verb, clause.parsed).infinitive:
        relation = lexicon.LEADING_UP[clause.lemma].replace("was", clause.form("be", "past"))
        yield clause.parsed.claim(clause.subject, relation, whole(verb), **_given(LIKELY))


def _earlier_state(clause: Clause) -> Iterator[OpenFact]:
    """ "Sold the car": had the car before."""
    return states(clause, before=True, **_given(WEAK))


def _possession(noun: "Token", parsed: ParsedSentence) -> Iterator[OpenFact]:
    """ "Ana's dog": Ana has a dog."""
    owner = child(noun, "poss")
    if owner is None or owner.tag_ == "WP$" or noun.pos_ != "NOUN" or parsed.date_at(owner):
        return
    who = [token for token in whole(owner) if token.dep_ != "case" or token.head != owner]
    thing = [token for token in nominal(noun) if owner.right_edge.i < token.i <= noun.i and token.lower_ != "own"]
    plural = (is_plural(owner) or owner.lower_ in ("my", "our", "their", "your")) and not parsed.source.author
    has = "have" if plural or owner.tag_ == "NNS" or owner.lower_ == "their" else "has"
    # "Ana's dog" tells that she has one. "Ana's arrival" and "Ana's help" tell little of what she has.
    is_abstract = wordnet().field(noun.lemma_) in ABSTRACT
    article = "" if noun.tag_ == "NNS" or not thing else "an" if thing[0].lower_[0] in "aeiou" else "a"
    yield parsed.claim(who, has, [article, *thing], **_given(FAINT if is_abstract else LIKELY))
    if (narrowing := child(noun, "relcl")) and article and narrowing in nominal(noun):
        yield parsed.claim(who, has, ["exactly one", *thing, *whole(narrowing)], **_given(WEAK))


def _number(noun: "Token", parsed: ParsedSentence) -> Iterator[OpenFact]:
    """ "Both doors", "all three doors": there are exactly two doors, or three."""
    marks = {each.lower_ for each in noun.lefts if each.dep_ in ("det", "predet", "preconj")}
    if noun.dep_ == "pobj" and noun.head.lower_ == "of":
        marks.add(noun.head.head.lower_)
    count = child(noun, "nummod")
    number = count.lower_ if count and marks & {"all", "the", "both"} else "two" if marks & {"both", "neither"} else ""
    if number and noun.tag_ in ("NNS", "NNPS") and not noun.ent_type_ and not child(noun, "conj"):
        start = max(
            each.right_edge.i + 1 if each.dep_ in ("det", "predet", "preconj", "nummod") else 0
            for each in (noun, *noun.lefts)
        )
        words = [token for token in nominal(noun) if token.i >= start]
        yield parsed.claim(["there"], "are", ["exactly", number, *words], **_given(LIKELY))


def _comparison(noun: "Token", parsed: ParsedSentence) -> Iterator[OpenFact]:
    """ "A better player than Ben": Ben is a player."""
    degree = next((token for each in noun.lefts for token in each.subtree if token.tag_ in ("JJR", "RBR")), None)
    than = next((token for token in parsed.span if token.lower_ == "than" and token.i > noun.i), None)
    other = than and child(than, "pobj", "pcomp")
    if degree and than and other and degree.head != noun.head and than.head in (noun, degree, degree.head):
        if degree.lower_ in ("more", "less", "fewer") and degree.head == noun:
            return
        kind: Words = [
            *(
                each
                for each in noun.lefts
                if each.dep_ in ("compound", "amod") and not each.is_ancestor(degree) and each.i != degree.i
            ),
            noun,
        ]
        article = "" if noun.tag_ == "NNS" else "an" if str(kind[0])[0] in "aeiou" else "a"
        yield parsed.claim(nominal(other), "are" if is_plural(other) else "is", [article, *kind], **_given(LIKELY))


CLAUSE_RULES: tuple[Callable[[Clause], Iterator[OpenFact]], ...] = (
    _phase,
    _repetition,
    _factive,
    _question,
    _cleft,
    _only,
    _background,
    _leading_up,
    _earlier_state,
)
NOUN_RULES: tuple[Callable[["Token", ParsedSentence], Iterator[OpenFact]], ...] = (_possession, _number, _comparison)

"""What follows from a sentence, or is likely to."""

from collections.abc import Callable, Iterator
from typing import Any

from coevolve.memory.language import lexicon
from coevolve.memory.language.changes import states
from coevolve.memory.language.clauses import Clause, child, clauses, nominal
from coevolve.memory.language.open_facts import OpenFact, ParsedSentence, Words
from coevolve.memory.language.presuppositions import past
from coevolve.memory.language.triples import SURE, standing

ENTAILED, LIKELY = 0.85, 0.65


def inferred(parsed: ParsedSentence) -> list[OpenFact]:
    """Nothing follows from what is only asked, supposed or reported."""
    asserted = [clause for clause in clauses(parsed) if clause.subject and standing(clause) == ("", SURE)]
    return [claim for clause in asserted for rule in RULES for claim in rule(clause)]


def _drawn(confidence: float, **fields: Any) -> dict[str, Any]:
    return {"kind": "inferred", "confidence": confidence, **fields}


def _outcome(clause: Clause) -> Iterator[OpenFact]:
    """ "Managed to win": won. "Failed to win": did not. "Stopped cycling": does not cycle."""
    inner, claim, lemma = clause.inner, clause.parsed.claim, clause.lemma
    if inner is None:
        return
    if lemma in lexicon.SUCCEEDING | lexicon.FAILING and inner.infinitive and clause.relation() == past(clause):
        negated = clause.negated != (lemma in lexicon.FAILING)
        yield claim(clause.subject, past(inner), inner.rest, **_drawn(ENTAILED, negated=negated, time=inner.time))
    elif lemma in lexicon.ENDING | lexicon.BEGINNING | lexicon.GOING_ON and not (lemma == "stop" and inner.infinitive):
        base, *particles = inner.lemma.split()
        relation = " ".join([clause.form(base, "present"), *particles])
        rest = [
            token
            for part in inner.complements
            if not clause.parsed.date_at(part.right_edge)
            for token in inner.words_of(part)
        ]
        negated = clause.negated != (lemma in lexicon.ENDING)
        yield claim(clause.subject, relation, rest, **_drawn(LIKELY, negated=negated))


def _later_state(clause: Clause) -> Iterator[OpenFact]:
    """ "Moved to Oslo": lives in Oslo."""
    if not clause.negated and clause.verb.tag_ in ("VBD", "VBN"):
        yield from states(clause, before=False, **_drawn(LIKELY))


def _not_all(clause: Clause) -> Iterator[OpenFact]:
    """ "Some guests left": not all did, or the writer would have said so."""
    head = clause.head
    marker = head and child(head, "det", "amod")
    if head is not None and marker and marker.lower_ in ("some", "most") and head.tag_ == "NNS" and not clause.negated:
        subject: Words = ["not all", *(token for token in nominal(head) if token != marker)]
        yield clause.parsed.claim(subject, clause.relation(), clause.rest, **_drawn(LIKELY))


RULES: tuple[Callable[[Clause], Iterator[OpenFact]], ...] = (_outcome, _later_state, _not_all)

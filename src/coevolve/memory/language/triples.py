"""What a sentence states, as triples."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from coevolve.memory.language import lexicon
from coevolve.memory.language.clauses import VERBAL, Clause, child, clauses, is_plural, is_set_off, nominal
from coevolve.memory.language.inflection import base_form
from coevolve.memory.language.open_facts import OpenFact, ParsedSentence, Words

if TYPE_CHECKING:
    from spacy.tokens import Token

SURE, REPORTED, SUPPOSED, GUESSED = 0.95, 0.6, 0.4, 0.5
COPULAS = ("is", "are", "was", "were")


def stated(parsed: ParsedSentence) -> list[OpenFact]:
    if parsed.is_question:
        return []
    found = [claim for clause in clauses(parsed) for claim in _triples(clause)]
    if not any(
        clause.verb.dep_ == "ROOT" and (clause.subject or clause.verb.is_sent_start) for clause in clauses(parsed)
    ):
        found = list(_by_position(parsed)) or found
    return [*found, *_appositions(parsed)]


def standing(clause: Clause) -> tuple[str, float] | None:
    """The modality and the confidence with which the writer puts a clause forward. None if it is not put forward."""
    verb, outer = clause.verb, clause.outer
    if clause.parsed.is_question or clause.infinitive or verb.dep_ in ("xcomp", "pcomp", "csubj"):
        return None
    if clause.marker in lexicon.SUPPOSING:
        return clause.modal or "might", SUPPOSED
    if any(each.dep_ == "advcl" and Clause(each, clause.parsed).marker in lexicon.SUPPOSING for each in verb.children):
        return clause.modal.replace("will", "would") or "would", SUPPOSED
    if clause.parsed.is_request and verb.dep_ in ("relcl", "acl"):  # It describes something that is yet to be made.
        return clause.modal or "would", SUPPOSED
    if clause.cleft:
        return None if clause.cleft.negated else standing(clause.cleft)
    if outer and verb.dep_ == "conj" and verb.head.pos_ in ("VERB", "AUX"):
        above = standing(outer)
        return above and (clause.modal or (above[0] if above[1] < SURE else ""), above[1])
    if outer and verb.dep_ == "ccomp":
        if outer.lemma in lexicon.REPORTING and not outer.negated and standing(outer):
            own_view = outer.head is not None and outer.head.lower_ in ("i", "we")
            return clause.modal or ("probably" if own_view else "reportedly"), REPORTED
        if verb.i > verb.head.i:  # One that comes first is a sentence of its own, run on with a comma.
            return None
    return clause.modal, SURE


def _triples(clause: Clause) -> Iterator[OpenFact]:
    put = standing(clause)
    if put is None or not clause.subject:
        return
    relation = clause.relation(modal=put[0] in VERBAL)
    for link, words, exclusive in _objects(clause):
        yield clause.parsed.claim(
            clause.subject,
            f"{relation} {link}".strip(),
            words,
            negated=clause.negated,
            modality=put[0],
            time=clause.time,
            confidence=put[1],
            exclusive=exclusive,
        )


def _objects(clause: Clause) -> Iterator[tuple[str, Words, bool]]:
    """The words that belong to the relation, the object, and whether there can be only one such object."""
    parts = [part for part in clause.complements if not _only_tells_when(part, clause.parsed)] or clause.complements
    if parts and all(part.dep_ in ("prep", "agent") for part in parts):
        for part in parts:
            link, *words = clause.words_of(part)
            yield link.lower_, words, _is_exclusive(clause, link.lower_, child(part, "pobj"))
        return
    words = [token for part in parts for token in clause.words_of(part)]
    first = parts[0] if parts else None
    if first is not None and not _is_defined(clause) and (link_word := _relational(first)) and link_word in words:
        cut = words.index(link_word) + 1
        sole = first.lemma_.lower() in lexicon.SOLE_ROLES | lexicon.CATEGORIES or first.lower_ == "married"
        yield " ".join(token.text for token in words[:cut]), words[cut:], sole
    else:
        yield "", words, _is_defined(clause) or _is_exclusive(clause, "", None)


def _only_tells_when(part: "Token", parsed: ParsedSentence) -> bool:
    """ "In May" and "yesterday" go into a fact's time. "Since May" says more than that, and stays."""
    if part.lower_ in ("now", "nowadays", "currently") and not part.n_lefts:
        return True
    if part.dep_ not in ("prep", "npadvmod", "advmod") or not parsed.dates:
        return False
    return all(parsed.date_at(token) or token.lower_ in ("in", "on", "during", "the") for token in part.subtree)


def _relational(head: "Token") -> "Token | None":
    """The preposition of "a citizen of Peru" or "fond of Ana", where the name after it is the real object."""
    link = child(head, "prep")
    if link is None or head.dep_ not in ("attr", "acomp", "dobj") or (target := child(link, "pobj", "pcomp")) is None:
        return None
    if head.dep_ == "acomp" or head.lemma_.lower() in lexicon.SOLE_ROLES | lexicon.CATEGORIES:
        return link if head.dep_ == "acomp" or link.lower_ == "of" else None
    return link if head.dep_ == "attr" and head.pos_ == "NOUN" and target.pos_ == "PROPN" else None


def _is_defined(clause: Clause) -> bool:
    """ "The capital of Peru is", "Ana's manager is": a description that one thing fits."""
    head, given = clause.head, child(clause.verb, "attr", "acomp")
    if clause.lemma != "be" or head is None or given is None or is_plural(head):
        return False
    marker = child(head, "det", "poss")
    if marker is None or (marker.dep_ == "det" and marker.lower_ != "the"):
        return False
    names_a_value = given.pos_ in ("PROPN", "NUM") or given.is_title or not child(given, "det")
    return names_a_value and (given.dep_ == "attr" or given.is_title or head.lemma_ in lexicon.VALUED)


def _is_exclusive(clause: Clause, link: str, target: "Token | None") -> bool:
    if f"{clause.lemma} {link}".strip() in lexicon.ONE_AT_A_TIME:
        return True
    if clause.passive and target is not None and target.lemma_ in lexicon.CATEGORIES:
        return True
    return clause.lemma in lexicon.SETTLED_ONCE and clause.passive


def _appositions(parsed: ParsedSentence) -> Iterator[OpenFact]:
    for token in parsed.span:
        pair = {token.pos_, token.head.pos_}
        if token.dep_ == "appos" and pair == {"NOUN", "PROPN"}:
            first = [word for word in nominal(token.head) if word.i < token.left_edge.i]
            name, role = (first, nominal(token)) if token.pos_ == "NOUN" else (nominal(token), first)
            if (token.pos_ == "PROPN" and not is_set_off(token)) or child(token, "det", "poss"):
                yield parsed.claim(name, "are" if is_plural(token) else "is", role, confidence=REPORTED)


def _by_position(parsed: ParsedSentence) -> Iterator[OpenFact]:
    """Unusual names lead the parser astray. The words before and after the verb still make a fact."""
    words = list(parsed.span)
    verbs = [n for n, token in enumerate(words) if n and token.lower_ in COPULAS and token.is_lower]
    verbs = verbs or [n for n, token in enumerate(words) if n and token.tag_ in ("VBZ", "VBD") and token.is_lower]
    if not verbs or any(token.lower_ in ("not", "n't", "never", "if") or token.tag_ == "MD" for token in words):
        return
    start = end = verbs[-1]
    if end + 2 < len(words) and words[end + 1].is_lower and words[end + 2].tag_ == "IN":
        end += 2
    relation = " ".join(token.text for token in words[start : end + 1])
    exclusive = base_form(words[end - 1].lower_) in lexicon.SETTLED_ONCE if end > start else words[0].lower_ == "the"
    time = parsed.dates[0].period if parsed.dates else None
    yield parsed.claim(words[:start], relation, words[end + 1 :], time=time, confidence=GUESSED, exclusive=exclusive)

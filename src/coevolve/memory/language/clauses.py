"""The clauses of a parsed sentence: who does what, and whether that is denied or only possible."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from coevolve.memory.facts import Period
from coevolve.memory.language.inflection import base_form, inflected
from coevolve.memory.language.open_facts import HEARER, OpenFact, ParsedSentence, Words

if TYPE_CHECKING:
    from spacy.tokens import Token

SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
COMPLEMENTS = ("dobj", "dative", "attr", "acomp", "oprd", "xcomp", "ccomp", "prep", "agent", "npadvmod", "advmod")
FINITE = ("VBD", "VBZ", "VBP")
RELATIVES = ("who", "whom", "which", "that")
MODALS = {"ca": "can", "wo": "will", "'ll": "will", "’ll": "will", "'d": "would", "’d": "would", "sha": "shall"}
VERBAL = frozenset({"can", "could", "may", "might", "must", "shall", "should", "will", "would"})
HEDGES = frozenset({"maybe", "perhaps", "possibly", "probably", "hopefully", "allegedly", "reportedly", "supposedly"})
# These say how a clause relates to others. What they take for granted is drawn out apart.
PARTICLES = frozenset({"again", "anymore", "too", "also", "though", "either", "yet", "however", "then", "longer"})


def child(token: "Token", *roles: str) -> "Token | None":
    return next((each for each in token.children if each.dep_ in roles), None)


def whole(token: "Token") -> list["Token"]:
    return list(token.doc[token.left_edge.i : token.right_edge.i + 1])


def nominal(head: "Token") -> list["Token"]:
    """A noun phrase without its asides: "Ana", of "Ana, who is a nurse,"."""
    asides = [each for each in head.rights if each.dep_ in ("appos", "relcl", "acl") and is_set_off(each)]
    end = asides[0].left_edge.i if asides else head.right_edge.i + 1
    while asides and end > head.i + 1 and head.doc[end - 1].is_punct:
        end -= 1
    return list(head.doc[head.left_edge.i : end])


def is_set_off(token: "Token") -> bool:
    start = token.left_edge.i
    marks = token.doc[max(0, start - 1) : start + 1]
    return any(mark.text in (",", "(", "—") or (mark.text in ("-", "–") and mark.whitespace_) for mark in marks)


def is_plural(head: "Token") -> bool:
    many = head.lower_ in ("both", "all", "many", "several") or (head.tag_ == "CD" and head.lower_ not in ("one", "1"))
    return (
        many
        or head.tag_ in ("NNS", "NNPS")
        or head.lower_ in ("they", "we", "these", "those")
        or bool(child(head, "conj"))
    )


@dataclass(frozen=True)
class Clause:
    verb: "Token"
    parsed: ParsedSentence

    @property
    def lemma(self) -> str:
        """With its particle: "give up"."""
        lemma = self.verb.lemma_.lower()
        return " ".join([(lemma.endswith("ing") and base_form(lemma)) or lemma, *self._particles])

    @property
    def inner(self) -> "Clause | None":
        """The "to cycle" or "cycling" that completes this verb. The parser takes some gerunds for nouns."""
        thing = child(self.verb, "dobj")
        is_gerund = thing is not None and thing.lower_.endswith("ing") and not thing.n_lefts and base_form(thing.lower_)
        verb = child(self.verb, "xcomp") or (thing if is_gerund else None)
        return None if verb is None else Clause(verb, self.parsed)

    @property
    def _particles(self) -> list[str]:
        return [each.lower_ for each in self.verb.rights if each.dep_ == "prt"]

    @property
    def outer(self) -> "Clause | None":
        return None if self.verb.head == self.verb else Clause(self.verb.head, self.parsed)

    @cached_property
    def _twin(self) -> "Clause | None":
        """The clause whose subject and auxiliaries this one shares: "did not eat", for "or sleep"."""
        verb = self.verb
        shares = verb.dep_ == "conj" and verb.tag_ == verb.head.tag_ and verb.tag_ not in FINITE
        return self.outer if shares and not child(verb, *SUBJECTS, "aux", "auxpass") else None

    @cached_property
    def head(self) -> "Token | None":
        """The head of the subject, wherever in the sentence it stands."""
        verb = self.verb
        own = child(verb, *SUBJECTS) or child(verb, "expl")
        if verb.dep_ in ("relcl", "acl") and (own is None or own.lower_ in RELATIVES):
            # In "Ana is a nurse who sings", it is Ana who sings.
            described = child(verb.head.head, *SUBJECTS) if verb.head.dep_ == "attr" else None
            return described if described is not None and described.pos_ == "PROPN" else verb.head
        if own is None and self.outer and verb.dep_ in ("conj", "advcl", "xcomp", "pcomp"):
            above = verb.head.head if verb.dep_ == "pcomp" else verb.head
            doer = child(above, "dobj") if verb.dep_ == "xcomp" else None
            return doer or (Clause(above, self.parsed).head if above != verb else None)
        return own

    @property
    def subject(self) -> Words:
        """Empty where nobody is named. In "Went hiking", it is the author."""
        if self.head is None:
            diary = self.verb.dep_ == "ROOT" and self.verb.tag_ in ("VBD", "VBN", "VBG") and self.parsed.source.author
            return [self.parsed.source.author] if diary else []
        return (
            [token for token in nominal(self.head) if token.i < self.verb.left_edge.i]
            if self._modifies
            else nominal(self.head)
        )

    @property
    def _modifies(self) -> bool:
        return self.head is not None and self.head.i < self.verb.left_edge.i and self.head.is_ancestor(self.verb)

    @cached_property
    def _helpers(self) -> list["Token"]:
        if self._twin:
            return self._twin._helpers
        return [each for each in self.verb.lefts if each.dep_ in ("aux", "auxpass")]

    @property
    def passive(self) -> bool:
        bare = self.verb.tag_ == "VBN" and not self._helpers and self.verb.dep_ in ("acl", "advcl")
        return bare or any(each.dep_ == "auxpass" for each in self._helpers)

    @property
    def infinitive(self) -> bool:
        return any(each.tag_ == "TO" for each in self._helpers)

    @property
    def negated(self) -> bool:
        denied = any(
            (each.dep_ == "neg" and self.verb.doc[each.i + 1 : each.i + 2].text != "only")
            or (each.lower_ == "longer" and any(no.lower_ == "no" for no in each.lefts))
            for each in self.verb.children
        )
        return denied or bool(self._twin and self._twin.negated)

    @property
    def modal(self) -> str:
        word = next((each.lower_ for each in self._helpers if each.tag_ == "MD"), "")
        hedge = next((each.lower_ for each in self.verb.children if each.lower_ in HEDGES), "")
        return MODALS.get(word, word) or hedge

    @property
    def marker(self) -> str:
        """The word that subordinates it, such as "if" or "after"."""
        if self.verb.dep_ == "pcomp":
            return self.verb.head.lower_
        return next((each.lower_ for each in self.verb.lefts if each.dep_ == "mark" or each.tag_ == "WRB"), "")

    @property
    def cleft(self) -> "Clause | None":
        """The "it was Ana" of "it was Ana who called", where this clause is the "who called"."""
        verb = self.verb
        copula = next((token for token in verb.ancestors if token.lemma_ == "be"), None)
        if copula is None or not any(each.lower_ in RELATIVES for each in verb.lefts):
            return None
        subject, focus = child(copula, *SUBJECTS), child(copula, "attr")
        is_cleft = subject and focus and subject.lower_ == "it" and verb.head.i in (copula.i, focus.i)
        return Clause(copula, self.parsed) if is_cleft else None

    def form(self, lemma: str, tense: str) -> str:
        """A verb in the "past" or the "present", to go with this subject."""
        head = self.head
        # A name takes the place of these pronouns.
        named = (
            head is None or self.parsed.is_named_speaker(head) or (head.lower_ in HEARER and self.parsed.source.author)
        )
        there = child(self.verb, "attr") if head is not None and head.dep_ == "expl" else None
        plural = not named and head is not None and (is_plural(there or head) or head.lower_ in HEARER)
        if not named and head is not None and head.lower_ == "i" and tense == "present":
            return "am" if lemma == "be" else lemma
        return inflected(lemma, "VBD" if tense == "past" else "VBP" if plural else "VBZ", plural=plural)

    def relation(self, *, modal: bool = False) -> str:
        """The verb and its auxiliaries, with no "do", negation or modal. With `modal`, in the form that follows one."""
        words = [each for each in self._helpers if each.tag_ not in ("MD", "TO")] + [self.verb]
        first, lemma = words[0], words[0].lemma_.lower()
        rest = [each.lower_ for each in words[1:]]
        after_modal = any(each.tag_ == "MD" for each in self._helpers)
        if lemma in ("'s", "’s", "'m", "’m", "'re", "’re", "'ve", "’ve"):
            lemma = "have" if lemma.endswith("ve") or (rest and rest[0] in ("been", "got")) else "be"
        if modal and (after_modal or first.tag_ in ("VBZ", "VBP")):
            opening = rest.pop(0) if lemma == "do" and rest else lemma
        elif modal and first.tag_ == "VBD":
            done = words[1].lemma_.lower() if lemma in ("do", "have") and rest and rest.pop(0) else lemma
            opening = f"have {inflected(done, 'VBN')}"
        elif rest and (lemma == "do" or (after_modal and lemma == "have")):
            tense = "past" if first.tag_ == "VBD" or lemma == "have" else "present"
            opening, rest = self.form(words[1].lemma_.lower(), tense), rest[1:]
        elif first.tag_ in ("VBN", "VBG") and (self.passive or self.verb.dep_ in ("acl", "ROOT")) and not rest:
            is_past = first.tag_ == "VBN"
            opening = f"{self.form('be', 'past' if is_past else 'present')} {first.lower_}"
            opening = self.form(lemma, "past") if is_past and not self.passive else opening
        else:
            opening = self.form(lemma, "past" if first.tag_ in ("VBD", "VBN", "VBG") else "present")
        return " ".join([opening, *rest, *self._particles])

    @cached_property
    def complements(self) -> list["Token"]:
        """The heads of what follows the verb, in order. A relative clause's object is the noun that it modifies."""
        heads = [
            each
            for each in self.verb.rights
            if (each.dep_ in COMPLEMENTS or (each.dep_ == "advcl" and Clause(each, self.parsed).infinitive))
            and each.lower_ not in PARTICLES | HEDGES
            and not (each.dep_ == "npadvmod" and each.pos_ == "PROPN" and is_set_off(each))
        ]
        own = child(self.verb, *SUBJECTS)
        has_gap = (
            self.verb.dep_ == "relcl"
            and own is not None
            and own.lower_ not in RELATIVES
            and own.left_edge.tag_ != "WP$"
        )
        if has_gap and not any(each.dep_ == "dobj" for each in heads):
            if heads and heads[-1].dep_ == "prep" and not heads[-1].n_rights:
                return [*heads, self.verb.head]
            link = next((each for each in self.verb.lefts if each.dep_ in ("advmod", "prep", "poss")), None)
            return heads if link else [self.verb.head, *heads]
        return heads

    def words_of(self, complement: "Token") -> list["Token"]:
        if complement == self.verb.head:
            return [token for token in nominal(complement) if token.i < self.verb.left_edge.i]
        inner = child(complement, "pobj") if complement.dep_ in ("prep", "agent") else None
        return [complement, *nominal(inner)] if inner and complement.n_rights == 1 else nominal(complement)

    @property
    def rest(self) -> list["Token"]:
        return [token for complement in self.complements for token in self.words_of(complement)]

    @property
    def time(self) -> Period | None:
        """The first date among this clause's own words."""
        parts = [each for each in self.verb.children if each.dep_ not in ("conj", "advcl", "ccomp", *SUBJECTS)]
        own = (token for part in parts for token in part.subtree) if self.parsed.dates else ()
        return next((period for token in own if (period := self.parsed.date_at(token))), None)

    def restated(self, **fields: Any) -> OpenFact:
        """The whole clause as one claim."""
        fields = {"negated": self.negated, "modality": self.modal, "time": self.time} | fields
        return self.parsed.claim(self.subject, self.relation(modal=fields["modality"] in VERBAL), self.rest, **fields)


def clauses(parsed: ParsedSentence) -> Iterator[Clause]:
    for token in parsed.span:
        is_verb = token.pos_ in ("VERB", "AUX") and token.tag_ != "MD"
        if is_verb and token.dep_ not in ("aux", "auxpass", "amod", "compound", "prep"):
            yield Clause(token, parsed)

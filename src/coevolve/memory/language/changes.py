"""Verbs that change a state: one who sells a car had it before, and has it no longer."""

from collections.abc import Iterator
from typing import Any

from coevolve.memory.language import lexicon
from coevolve.memory.language.clauses import Clause, child, is_plural, nominal
from coevolve.memory.language.inflection import inflected
from coevolve.memory.language.lexicon import StateChange
from coevolve.memory.language.open_facts import OpenFact, Words
from coevolve.memory.language.wordnet import Field, wordnet


def states(clause: Clause, *, before: bool, **fields: Any) -> Iterator[OpenFact]:
    """The states that held before the event, or that hold after it."""
    thing, tense = child(clause.verb, "dobj", "attr", "acomp"), "past" if before else "present"
    named = False
    # "Is closed" tells of a state and no event, and "quit teaching" has no thing for its object.
    if clause.inner or (clause.passive and clause.relation().split()[0] in ("is", "are")):
        return
    for change in lexicon.CHANGES.get(clause.lemma) or _from_adjective(clause):
        if not clause.subject or (clause.passive and not change.of_object) or (named and "{}" not in change.state):
            continue
        holder: Words = clause.subject
        verb, (link, blank, _) = clause.form(change.verb, tense), change.state.partition("{}")
        rest: Words = [change.state]
        if change.of_object and thing is not None:
            plural = is_plural(thing)
            holder, verb = (
                nominal(thing),
                inflected("be", "VBD" if before else "VBP" if plural else "VBZ", plural=plural),
            )
        elif blank:
            links = (each for each in clause.verb.subtree if each.lower_ == change.link and each.dep_ == "prep")
            target = next((child(each, "pobj") for each in links), None) if change.link else thing
            if target is None or clause.parsed.date_at(target) or (change.verb == "live" and target.pos_ != "PROPN"):
                continue
            words = [word for word in nominal(target) if not clause.parsed.date_at(word) or word.i < target.i]
            verb, rest, named = f"{verb} {link}".strip(), words, True
        elif thing is not None and not change.of_object:
            continue
        holds = change.begins != before
        exclusive = holds and not before and (change.verb == "live" or link.startswith("married"))
        rest = [*rest, "before"] if before else rest
        yield clause.parsed.claim(holder, verb, rest, negated=not holds, exclusive=exclusive, **fields)


def _from_adjective(clause: Clause) -> list[StateChange]:
    """To dry is to make or become dry. WordNet files such verbs under change, and has the adjective."""
    adjectives = wordnet().senses(clause.lemma, "adj")
    if adjectives and adjectives[0].count and wordnet().field(clause.lemma, "verb") == Field.VERB_OF_CHANGE:
        return [StateChange("be", clause.lemma, True, True)]
    return []

"""What a case expects of an answer, and the checks that code can make of it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

EXPECTATION_FIELDS = ("gold_answer", "expected_topics", "expected_entities", "required_facts", "forbidden_content")
HOLDERS = ("expected", "expectation")
ARTICLES = frozenset({"a", "an", "the"})
# Chinese and Japanese put no space between words, so each character counts as one. A number keeps its sign and point.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|(?<!\w)-?\d+(?:\.\d+)?(?![^\W{UNSPACED}])|[^\W_{UNSPACED}]+(?:\+\+|#)?")
THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")


@dataclass(frozen=True, slots=True)
class ExpectationChecks:
    """`checks` lie from 0 to 1, higher is better, and hold only what the case states. `notes` say what was amiss."""

    checks: Mapping[str, float]
    notes: tuple[str, ...]

    @property
    def forbidden(self) -> bool:
        return self.checks.get("nothing_forbidden") == 0


def expectation(case: Mapping[str, Any]) -> dict[str, list[str]]:
    """The fields that the case states, each as a list. Any one of several gold answers is right.

    They may also stand together under `expectation` or `expected`, where anything but a mapping is the gold answer.
    """
    sources: list[Mapping[str, Any]] = []
    for holder in HOLDERS:
        nested = case.get(holder)
        sources.append(nested if isinstance(nested, Mapping) else {"gold_answer": nested})
        sources.append({name: case.get(f"{holder}.{name}") for name in EXPECTATION_FIELDS})
    stated = {}
    for name in EXPECTATION_FIELDS:
        for value in (source.get(name) for source in (*sources, case)):
            items = value if isinstance(value, list | tuple) else [value]
            if texts := [str(item) for item in items if item is not None and str(item).strip()]:
                stated[name] = texts
    return stated


def states_expectation(name: str, value: Any) -> bool:
    """Whether this field of a case is part of its expectation. Under `expected`, a mapping of other keys is not."""
    return name == "expectation" or name in EXPECTATION_FIELDS or bool(expectation({name: value}))


def examine(case: Mapping[str, Any], answer: str) -> ExpectationChecks:
    """Letter case, punctuation and articles are ignored. An entity or forbidden content must occur as a phrase; a topic
    or a fact needs all its words, in any order."""
    expected, said = expectation(case), _bare(_words(answer))
    checks, notes = {}, []
    if golds := expected.get("gold_answer"):
        checks["match"] = float(any(_bare(_words(gold)) == said for gold in golds))
        checks["token_f1"] = max(_f1(_bare(_words(gold)), said) for gold in golds)
        if not checks["match"]:
            notes.append(f"Expected: {golds[0]}.")
    for field, check, holds in (
        ("expected_topics", "topics", _has_words),
        ("expected_entities", "entities", _has_phrase),
        ("required_facts", "required_facts", _has_words),
    ):
        if wanted := expected.get(field):
            missing = [each for each in wanted if not holds(answer, each)]
            checks[check] = 1 - len(missing) / len(wanted)
            notes += [f"Missing {check.replace('_', ' ')}: {'; '.join(missing)}."] if missing else []
    if forbidden := expected.get("forbidden_content"):
        found = [each for each in forbidden if _has_phrase(answer, each)]
        checks["nothing_forbidden"] = float(not found)
        notes += [f"Forbidden content: {'; '.join(found)}."] if found else []
    return ExpectationChecks(checks, tuple(notes))


def _words(text: str) -> list[str]:
    """A text of signs alone keeps them."""
    plain = THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold())
    return WORD.findall(plain) or plain.split()


def _bare(words: list[str]) -> list[str]:
    """Without articles. A last word is none: think of "vitamin A", or the choice "A"."""
    return [word for word in words[:-1] if word not in ARTICLES] + words[-1:]


def _f1(gold: list[str], said: list[str]) -> float:
    return 2 * (Counter(gold) & Counter(said)).total() / (len(gold) + len(said))


def _has_phrase(answer: str, phrase: str) -> bool:
    if not WORD.search(phrase):
        return phrase.strip() in answer
    first, *rest = _words(phrase)
    wanted = rest if rest and first in ARTICLES else [first, *rest]
    return f" {' '.join(wanted)} " in f" {' '.join(_words(answer))} "


def _has_words(answer: str, phrase: str) -> bool:
    return set(_bare(_words(phrase))) <= set(_words(answer)) or _has_phrase(answer, phrase)

"""How likely a later statement is to replace an earlier one as the answer to a question: a logistic regression."""

import re
from typing import NamedTuple

import numpy as np

from coevolve.memory.dates import MONTHS
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.passages import NOTE_TOKENS
from coevolve.memory.retrieval.search import Search
from coevolve.memory.words import terms

CHANGE = re.compile(
    r"\b(now(adays)?|these days|lately|currently|recently|as of|any ?more|no (longer|more)|instead|actually|again"
    r"|correction|change|new|just|since|today|this (week|month|year|time)|in future|going forward|after all"
    r"|(chang|switch|swapp|mov|relocat|replac|updat|upgrad|start|stopp|cancell?|reschedul|postpon|rais|lower|decid"
    r"|increas|reduc|renam|transferr|promot|trad|revis|extend|shift|migrat|join|finish)ed"
    r"|starting|any ?longer|latest|back (to|on|up)|update|quit|gave up|took (over|up)|became|sold|left)\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b")
_DAY = re.compile(rf"\b(?:[A-Z][a-z]+days?|{'|'.join(MONTHS)})\b")
_NAME = re.compile(rf"(?<=[\w,.] )(?!{_DAY.pattern})[a-z]?[A-Z]\w+")


_EVENT = re.compile(
    r"(?<!\bis )(?<!\bare )(?<!\bbe )\b(\w+[^e\W]ed|got|went|gone|took|came|made|bought|gave|done)\b", re.I
)


class Evidence(NamedTuple):
    """What speaks for or against it. A statement's value is its terms that the question does not hold."""

    bias: float
    likeness: float
    """The cosine of the two statements and of their passages, above that of unrelated ones."""
    nearness: float
    """The later one's cosine with the question, as a share of the highest."""
    off_topic: float
    """The share of the question's terms that the earlier one matches, and the later one does not."""
    other_value: float
    """Each has a number, a day or a name that the other lacks."""
    no_value: float
    """Only the earlier has one."""
    names_old_value: float
    """The later one repeats some of the earlier's value, as "I sold the Fiat" does."""
    change: float
    """The later one speaks of a change."""
    event: float
    """The later one tells of something that happened."""
    earlier_change: float
    """The earlier one does either, and so is likely to be an update itself."""


# Log-odds, as `python -m benchmarks.updates --fit` prints them.
WEIGHTS = Evidence(-8.4, 8.5, 4.0, -0.6, 0.9, -2.5, 2.2, 0.8, 1.3, -1.3)


def log_odds(evidence: Evidence) -> float:
    return float(np.dot(WEIGHTS, evidence))


def evidence_on(earlier: int, later: int, search: Search) -> Evidence:
    """The statements are given as their rows among the index's spans."""
    index, question = search.index, search.question
    old, new, owners = _wording(earlier, index), _wording(later, index), [index.owner(earlier), index.owner(later)]
    before, after = search.matches[:, owners].T
    cosines = np.dot(*index.span_vectors.values[[earlier, later]]), np.dot(*index.vectors.values[owners])
    nearness = question.above_unrelated(search.nearness[later]), question.above_unrelated(search.nearness.max())
    gained = [_has_own(kind, new, old) for kind in (_NUMBER, _DAY, _NAME) if _has_own(kind, old, new)]
    return Evidence(
        bias=1.0,
        likeness=question.above_unrelated(sum(cosines) / 2),
        nearness=nearness[0] / max(nearness[1], 0.01),
        off_topic=float(search.idf @ np.maximum(before - after, 0) / (search.idf @ before or 1)),
        other_value=any(gained),
        no_value=bool(gained) and not any(gained),
        names_old_value=bool(set(terms(old)).difference(question.terms).intersection(terms(new))),
        change=bool(CHANGE.search(new)),
        event=bool(_EVENT.search(new)),
        earlier_change=bool(CHANGE.search(old) or _EVENT.search(old)),
    )


def _wording(row: int, index: PassageIndex) -> str:
    """A short note often tells of a change in one sentence, and gives the new value in another."""
    number = index.owner(row)
    return index.passage(number).text if index.tokens.values[number] <= NOTE_TOKENS else index.span(row).text


def _has_own(kind: re.Pattern[str], text: str, other: str) -> bool:
    """Whether the text has a value of this kind that the other lacks."""
    return bool(set(kind.findall(text)).difference(kind.findall(f"and {other}")))

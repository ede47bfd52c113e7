"""Cases that ask a question of a knowledge base."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import content_id
from coevolve.core.parameter import shown
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Source
from coevolve.memory.indexing.parts import Part, parts_of
from coevolve.memory.sources import as_question, as_sources, as_time, retellings
from coevolve.memory.words import terms, words
from coevolve.tuning.expectation import expectation

# Room for the tokens that a model puts around a text.
SPECIAL = 2


@dataclass(frozen=True)
class KnowledgeBase:
    """`listed` are the sources as the user listed them, repeats included."""

    listed: tuple[Source, ...]

    @classmethod
    def of(cls, given: object, place: str) -> "KnowledgeBase":
        """From a list of sources, or from a text with one on each line."""
        entries = [line for line in given.splitlines() if line.strip()] if isinstance(given, str) else given
        if not isinstance(entries, list | tuple) or not entries:
            raise InputError(f"{place} is {shown(given)}. Give a list of texts, or a text with one on each line.")
        base = cls(tuple(s for number, entry in enumerate(entries) for s in as_sources(entry, f"{place}[{number}]")))
        if len({source.scope for source in base.listed}) != 1:
            raise InputError(f"{place} must hold sources of just one scope. Make a knowledge base of each scope.")
        if clash := next((source for source in base.listed if base.by_id[source.id] != source), None):
            raise InputError(f"{place} has two different sources with the id {clash.id!r}. Give each its own.")
        return base

    @cached_property
    def by_id(self) -> dict[str, Source]:
        return {source.id: source for source in self.listed}

    @cached_property
    def id(self) -> str:
        return content_id(repr(self.listed))

    @cached_property
    def parts(self) -> list[Part]:
        told = enumerate(retellings(self.listed, {}))
        return [part for position, (source, is_new) in told if is_new for part in parts_of(source, position)]

    @cached_property
    def told_again(self) -> dict[int, int]:
        """By a source's position, the later one at which it was last told again."""
        last = {source.id: position for position, (source, _) in enumerate(retellings(self.listed, {}))}
        return {part.position: last[part.source.id] for part in self.parts if last[part.source.id] != part.position}

    @cached_property
    def has_experience(self) -> bool:
        return any(source.experience for source in self.listed)

    @property
    def sources(self) -> list[Source]:
        return list(self.by_id.values())


@dataclass(frozen=True, kw_only=True)
class QuestionCase:
    """`evidence` maps the id of each source that is needed to the terms that a part of it must keep. Each of `needed`
    is something that the context must hold, in any of its wordings."""

    query: str
    today: date | None
    asker: str
    base: KnowledgeBase
    evidence: Mapping[str, frozenset[str]]
    needed: Sequence[Sequence[str]]
    forbidden: Sequence[str]


def longest_input(questions: Sequence[QuestionCase], embedder: Embedder) -> int:
    """No `max_tokens` from this one up cuts a passage or a query of these cases."""
    parts = (
        part for base in {question.base.id: question.base for question in questions}.values() for part in base.parts
    )
    labelled = (
        " : ".join(
            [p.source.title, p.source.author, *(f"{' > '.join(b.headings)} {b.lead} {b.text}" for b in p.blocks)]
        )
        for p in parts
    )
    texts = [*labelled, *(question.query for question in questions)]
    return (
        max(map(embedder.count_tokens, texts), default=0) + embedder.count_tokens(embedder.prefixes.document) + SPECIAL
    )


def key_terms(text: str) -> frozenset[str]:
    """A phrase of small words alone, such as "no", keeps them."""
    return frozenset(terms(text) or words(text))


def question_case(fields: Mapping[str, Any], shared: Mapping[str, KnowledgeBase]) -> QuestionCase:
    """`shared` are the task's knowledge bases by name. Raises InputError."""
    if "query" not in fields:
        raise InputError("query is missing. Give the question to ask.")
    base, expected = _knowledge_base(fields.get("knowledge_base"), shared), expectation(fields)
    golds = expected.get("gold_answer", [])
    evidence = _evidence(fields.get("evidence"), base, frozenset(term for gold in golds for term in terms(gold)))
    phrases = [*expected.get("required_facts", ()), *expected.get("expected_entities", ())]
    needed = [[phrase] for phrase in phrases] or (
        [golds] if golds else [[t] for t in expected.get("expected_topics", ())]
    )
    if not evidence and not needed:
        raise InputError("nothing is expected. Give evidence, required_facts, expected_entities or gold_answer.")
    asked = as_time(fields.get("time") or None, "time")
    return QuestionCase(
        query=as_question(fields["query"]),
        today=asked and asked.date(),
        asker=str(fields.get("author") or ""),
        base=base,
        evidence=evidence,
        needed=needed,
        forbidden=expected.get("forbidden_content", ()),
    )


def _knowledge_base(given: object, shared: Mapping[str, KnowledgeBase]) -> KnowledgeBase:
    if given is None and len(shared) == 1:
        return next(iter(shared.values()))
    if given is None:
        raise InputError("knowledge_base is missing. Give its texts, or the name of one of the task's knowledge_bases.")
    if isinstance(given, str) and given in shared:
        return shared[given]
    if isinstance(given, str) and len(given.split()) == 1:
        fix = did_you_mean(given, shared) if shared else "List it under the task's knowledge_bases."
        raise InputError(f"knowledge_base is {shown(given)}, which names no knowledge base. {fix}")
    return KnowledgeBase.of(given, "knowledge_base")


def _evidence(given: object, base: KnowledgeBase, answer: frozenset[str]) -> dict[str, frozenset[str]]:
    """Unless the case says what to keep of a source, it is the words of the answer that the source holds."""
    if isinstance(given, Mapping):
        return {_source(name, base).id: key_terms(str(kept or "")) for name, kept in given.items()}
    names = given if isinstance(given, list | tuple) else [] if given in (None, "") else [given]
    return {source.id: answer.intersection(terms(source.text)) for source in (_source(name, base) for name in names)}


def _source(name: object, base: KnowledgeBase) -> Source:
    if str(name) in base.by_id:
        return base.by_id[str(name)]
    if str(name).isdecimal() and int(str(name)) < len(base.listed):
        return base.listed[int(str(name))]
    raise InputError(
        f"evidence names {shown(name)}, which is not in its knowledge base. Give the id of a source, or its place in "
        "the list, counting from 0."
    )

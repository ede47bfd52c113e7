"""The lines that a passage can give to one question's context: its sentences, or its triples."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Fact
from coevolve.memory.indexing.beliefs import StatementId
from coevolve.memory.indexing.claims import SURE_ENOUGH
from coevolve.memory.retrieval.packing import ContextLine, line_cost
from coevolve.memory.retrieval.rendering import clause, excerpt, heading, lost_words, predicate, replaced_note
from coevolve.memory.retrieval.search import Search
from coevolve.memory.words import terms

# The least that a triple scores, as a share of its passage's score: the words of a question are often in one
# sentence, and its answer in the next.
TRIPLE_FLOOR = 0.5
# For the same reason, a span has at least this share of the relevance of the one before it, and of the one after.
FROM_BEFORE, FROM_AFTER = 0.7, 0.5
EARLIER = " (said earlier)"


class ContextLines:
    """Each is worked out once, whatever the settings."""

    def __init__(self, search: Search, embedder: Embedder) -> None:
        self.cost = line_cost(embedder.count_tokens)
        self._search, self._beliefs, self._index = search, search.beliefs, search.index
        self._asked = dict(zip(search.question.terms, (search.idf / (search.idf.sum() or 1)).tolist(), strict=True))
        self._shares: dict[int, list[float]] = {}
        self._sentences: dict[tuple[int, tuple[int, ...]], ContextLine] = {}
        self._triples: dict[tuple[int, bool], list[tuple[ContextLine, float]]] = {}

    def shares(self, number: int) -> list[float]:
        """How much each span of a passage bears on the question, as a share of the one that does most."""
        if number not in self._shares:
            spans, rows = self._index.passage(number).spans, self._index.spans(number)
            nearness = self._search.nearness[rows.start : rows.stop].tolist()
            own = [max(near, 0.01) + self._overlap(s.labelled) for near, s in zip(nearness, spans, strict=True)]
            around = zip([0.0, *own], own, [*own[1:], 0.0], strict=False)
            self._shares[number] = [max(FROM_BEFORE * a, b, FROM_AFTER * c) / max(own) for a, b, c in around]
        return self._shares[number]

    def sentences(self, number: int, spans: Sequence[int]) -> ContextLine:
        """These spans, with the triples that show why they were found, and a note on what has replaced them."""
        key = number, tuple(spans)
        if key not in self._sentences:
            passage = self._index.passage(number)
            facts = [fact for span in spans for fact in self._facts(StatementId(number, span))]
            text = excerpt(passage, spans)
            unseen = self._asked.keys() - terms(f"{passage.place} {text}")
            for fact in [fact for fact in facts if unseen and fact.confidence >= SURE_ENOUGH and not fact.negated]:
                said = set(terms(f"{fact.subject} {fact.relation} {fact.object}"))
                if found := fact.kind != "presupposed" and unseen & said:
                    text, unseen = f"{text} [{clause(fact)}]", unseen - found
            line = self._line((number, spans[0]), text, heading(passage), spans)
            whole = passage.whole and len(spans) == len(passage.spans)
            self._sentences[key] = replace(line, facts=tuple(facts), whole=whole)
        return self._sentences[key]

    def triples(self, number: int, *, by_entity: bool) -> list[tuple[ContextLine, float]]:
        """Best first, each with its share of the passage's score. A span is shown if its triples lose content."""
        if (number, by_entity) not in self._triples:
            passage, offers = self._index.passage(number), []
            for place, (span, share) in enumerate(zip(passage.spans, self.shares(number), strict=True)):
                facts = self._facts(StatementId(number, place))
                stated = " ".join(clause(fact) for fact in facts if fact.kind == "stated")
                if not stated or lost_words(span, stated):
                    offers.append((self.sentences(number, [place]), share + self._overlap(span.text)))
                    continue
                for order, fact in enumerate(facts):
                    line = self._triple((number, place, order), fact, facts[0].subject if by_entity else None)
                    offers.append((line, (share + self._overlap(clause(fact))) * fact.confidence))
            best = max(worth for _, worth in offers) or 1.0
            shares = [(line, TRIPLE_FLOOR + (1 - TRIPLE_FLOOR) * worth / best) for line, worth in offers]
            self._triples[number, by_entity] = sorted(shares, key=lambda offer: -offer[1])
        return self._triples[number, by_entity]

    def as_earlier(self, line: ContextLine, span: int) -> ContextLine:
        """For a line that a later one may have replaced."""
        past = (self._index.passage(line.order[0]).spans[span].text,)
        text = line.text + EARLIER
        return line if line.note else replace(line, text=text, cost=self.cost(text), note=EARLIER, past=past)

    def _triple(self, order: tuple[int, int, int], fact: Fact, entity: str | None) -> ContextLine:
        text, above = clause(fact), heading(self._index.passage(order[0]))
        if entity is not None:
            text = f"- {predicate(fact) if fact.subject == entity else text}"
            name = " ".join(entity.split())
            above = f"{name} ({above.removesuffix(':')}):" if above and above != f"{name}:" else f"{name}:"
        line = self._line(order, text, above, [order[1]])
        return replace(line, facts=(fact,), implied=entity is not None and fact.kind != "stated")

    def _line(self, order: tuple[int, ...], text: str, above: str, spans: Sequence[int]) -> ContextLine:
        number, passage = order[0], self._index.passage(order[0])
        found = {span: self._beliefs.replaced.get(StatementId(number, span)) for span in spans}
        replaced = {span: how for span, how in found.items() if how and self._search.allowed[how.by.passage]}
        note, replaced_by = "", None
        if how := next(iter(replaced.values()), None):
            successor = self._index.passage(how.by.passage)
            whole = len(replaced) == len(spans) and all(each.whole for each in replaced.values())
            is_disputed = self._beliefs.settings["on_conflict"] == "weigh"
            note = " (disputed)" if is_disputed else replaced_note(successor, how.by.span, whole=whole)
            replaced_by = successor.origins[0]
        return ContextLine(
            passage=passage,
            order=order,
            text=text + note,
            cost=self.cost(text + note),
            sources=passage.origins,
            heading=above,
            heading_cost=self.cost(above),
            thread=int(self._index.section.values[number]),
            past=tuple(passage.spans[span].text for span in replaced),
            note=note,
            replaced_by=replaced_by,
        )

    def _facts(self, statement: StatementId) -> list[Fact]:
        """What it states comes first."""
        facts = self._index.passage(statement.passage).spans[statement.span].facts
        return sorted(facts, key=lambda fact: fact.kind != "stated")

    def _overlap(self, text: str) -> float:
        """The share of the question's terms that it holds, the rarer counting more."""
        return sum(self._asked[term] for term in sorted(self._asked.keys() & terms(text)))

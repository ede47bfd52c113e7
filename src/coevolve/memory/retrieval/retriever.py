"""From ranked passages to the lines of each packing strategy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Fact
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.claims import SURE_ENOUGH, Claim
from coevolve.memory.retrieval.packing import Line, Packed, line_cost, pack
from coevolve.memory.retrieval.question import Question
from coevolve.memory.retrieval.rendering import clause, heading, predicate, with_dates
from coevolve.memory.retrieval.search import Ranking, Search
from coevolve.memory.stages import Settings
from coevolve.memory.words import terms

# The least that a triple scores, as a share of its passage's score: the words of a question are often in one
# sentence, and its answer in the next.
TRIPLE_FLOOR = 0.5
GAP = " ... "


class Retriever:
    """Retrieval for one question, under any settings. It is outdated once the beliefs take in more."""

    def __init__(self, question: Question, beliefs: Beliefs, embedder: Embedder) -> None:
        self._search, self._beliefs, self._index = Search(question, beliefs), beliefs, beliefs.index
        self._asked = frozenset(question.terms)
        self._cost = line_cost(embedder.count_tokens)
        self._excerpts: dict[tuple[int, int], Line] = {}
        self._triples: dict[tuple[int, bool], list[tuple[Line, float]]] = {}

    def retrieve(self, settings: Settings) -> Packed:
        ranking, budget = self._search.ranking(settings), settings["token_budget"]
        if settings["context_packing_strategy"] == "sentence_context":
            room = min(settings["excerpt_tokens"], budget)
            offered = ((self._excerpt(passage, room), score) for passage, score in ranking)
            return pack(offered, budget, settings["max_triples"], self._cost)
        ranked = sorted(self._offered_triples(ranking, settings), key=lambda offer: -offer[1])
        return pack(ranked, budget, settings["max_triples"], self._cost)

    def _offered_triples(self, ranking: Ranking, settings: Settings) -> Iterator[tuple[Line, float]]:
        by_entity = settings["context_packing_strategy"] == "hierarchical"
        for passage, score in ranking[: 2 * settings["max_triples"]]:
            spent = 0
            for line, share in self._triples_of(passage, by_entity):
                if spent and (
                    spent + line.cost > settings["excerpt_tokens"] or score * share < settings["min_relevance"]
                ):
                    break
                spent += line.cost
                yield line, score * share

    def _excerpt(self, number: int, room: int) -> Line:
        """The passage's most relevant sentences that fit, with the triples that show why it was found."""
        key = number, min(room, int(self._index.tokens.values[number]))
        if key not in self._excerpts:
            passage, relevance = self._index.passages[number], self._relevance(number)
            chosen: list[int] = []
            spent = 0
            for span in sorted(self._beliefs.held_spans(number), key=lambda span: -relevance[span]):
                if not chosen or spent + passage.spans[span].tokens <= room:
                    chosen.append(span)
                    spent += passage.spans[span].tokens
            self._excerpts[key] = self._sentences(number, sorted(chosen))
        return self._excerpts[key]

    def _sentences(self, number: int, spans: Sequence[int]) -> Line:
        passage = self._index.passages[number]
        source, told = passage.source, [self._told(number, span) for span in spans]
        facts = [fact for each in told for fact, _ in each]
        joints = ["", *(" " if after == before + 1 else GAP for before, after in pairwise(spans))]
        text = with_dates("".join(j + passage.spans[s].text for j, s in zip(joints, spans, strict=True)), source)
        text = f"{' '.join(source.author.split())}: {text}" if source.author else text
        unseen = self._asked.difference(terms(f"{source.title} {text}"))
        for fact in [fact for fact in facts if unseen and fact.confidence >= SURE_ENOUGH]:
            if found := unseen.intersection(terms(f"{fact.subject} {fact.relation} {fact.object}")):
                text, unseen = f"{text} [{clause(fact)}]", unseen - found
        claims = frozenset(claim for each in told for _, claim in each)
        text += " (disputed)" if any(map(self._beliefs.disputed, claims)) else ""
        line = self._line(number, (number, spans[0]), text, heading(source))
        whole = passage.whole and len(spans) == len(passage.spans)
        return replace(line, facts=tuple(facts), claims=claims if all(told) else frozenset(), whole=whole)

    def _triples_of(self, number: int, by_entity: bool) -> list[tuple[Line, float]]:
        """Best first, each with its share of the passage's score. A statement that gave no triple stands for itself."""
        if (number, by_entity) not in self._triples:
            passage, relevance = self._index.passages[number], self._relevance(number)
            offers: list[tuple[Line, float]] = []
            for span in self._beliefs.held_spans(number):
                told = self._told(number, span)
                if not told and not (passage.spans[span].asks and len(passage.spans) > 1):
                    offers.append((self._sentences(number, [span]), relevance[span]))
                for place, (fact, claim) in enumerate(told):
                    line = self._triple((number, span, place), fact, claim, told[0][0].subject if by_entity else None)
                    offers.append((line, (relevance[span] + self._overlap(clause(fact))) * fact.confidence))
            best = max((worth for _, worth in offers), default=0.0) or 1.0
            shares = [(line, TRIPLE_FLOOR + (1 - TRIPLE_FLOOR) * worth / best) for line, worth in offers]
            self._triples[number, by_entity] = sorted(shares, key=lambda offer: -offer[1])
        return self._triples[number, by_entity]

    def _triple(self, order: tuple[int, int, int], fact: Fact, claim: Claim, entity: str | None) -> Line:
        above = heading(self._index.passages[order[0]].source)
        text = clause(fact) + (" (disputed)" if self._beliefs.disputed(claim) else "")
        if entity is not None:
            text = f"- {predicate(fact) + text.removeprefix(clause(fact)) if fact.subject == entity else text}"
            name = " ".join(entity.split())
            above = f"{name} ({above.removesuffix(':')}):" if above and above != f"{name}:" else f"{name}:"
        implied = entity is not None and fact.kind != "stated"
        return replace(
            self._line(order[0], order, text, above), facts=(fact,), claims=frozenset([claim]), implied=implied
        )

    def _line(self, number: int, order: tuple[int, ...], text: str, above: str) -> Line:
        passage, cost = self._index.passages[number], self._cost
        return Line(passage=passage, order=order, text=text, cost=cost(text), heading=above, heading_cost=cost(above))

    def _told(self, number: int, span: int) -> list[tuple[Fact, Claim]]:
        """The facts of a span that still hold, statements first."""
        told = zip(self._index.passages[number].spans[span].facts, self._beliefs.claims[number][span], strict=True)
        held = [(fact, claim) for fact, claim in told if not self._beliefs.outdated(claim)]
        return sorted(held, key=lambda pair: pair[0].kind != "stated")

    def _relevance(self, number: int) -> list[float]:
        spans, first = self._index.passages[number].spans, int(self._index.first_span.values[number])
        nearness = self._search.nearness[first : first + len(spans)].tolist()
        return [max(near, 0.0) + self._overlap(span.text) for near, span in zip(nearness, spans, strict=True)]

    def _overlap(self, text: str) -> float:
        return len(self._asked.intersection(terms(text))) / (len(self._asked) or 1)

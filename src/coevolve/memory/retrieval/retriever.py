"""From ranked passages to a packed context, with the newest version of the best match first."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Revision
from coevolve.memory.indexing.beliefs import Beliefs, StatementId
from coevolve.memory.indexing.claims import Duplicates
from coevolve.memory.retrieval.lines import ContextLines
from coevolve.memory.retrieval.packing import ContextLine, Packed, pack
from coevolve.memory.retrieval.question import Question
from coevolve.memory.retrieval.rendering import excerpt
from coevolve.memory.retrieval.search import Ranking, Search
from coevolve.memory.retrieval.versions import StatementVersions
from coevolve.memory.stages import Settings

# The best line answers the question if it is this near in meaning, or holds this share of its words.
NEAR_ENOUGH, WORDS_ENOUGH = 0.35, 0.5


class Retriever:
    """Retrieval for one question, under any settings. Only the passages that are `allowed` can be found."""

    def __init__(
        self, question: Question, beliefs: Beliefs, embedder: Embedder, allowed: NDArray[np.bool_] | None = None
    ) -> None:
        self.search = Search(question, beliefs, allowed)
        self.versions = StatementVersions(self.search)
        self._question, self._index, self._lines = question, beliefs.index, ContextLines(self.search, embedder)

    def retrieve(self, settings: Settings) -> Packed:
        if not (ranking := self.search.ranking(self.search.direct(settings), settings)):
            return Packed()
        versions = self.versions.of(ranking)
        ranking = self._led_by(versions, ranking)
        if settings["context_packing_strategy"] == "sentence_context":
            offered = self._excerpts(ranking, dict(versions), settings)
        else:
            offered = self._triples(ranking, settings)
        earlier = dict(versions[:-1] if self.search.beliefs.settings["on_conflict"] == "latest_wins" else ())
        marked = (
            (self._lines.as_earlier(line, earlier[line.order[0]]) if line.order[0] in earlier else line, score)
            for line, score in offered
        )
        return pack(marked, settings["token_budget"], settings["max_triples"], self._lines.cost)

    def history(self, settings: Settings) -> list[Revision]:
        """Every version of the best match, oldest first."""
        ranking = self.search.ranking(self.search.direct(settings), settings)
        versions = self.versions.of(ranking) if ranking else []
        lines = [self._lines.sentences(passage, [span]) for passage, span in versions]
        return [
            Revision(
                text=excerpt(line.passage, [span]),
                source=line.sources[0],
                time=line.passage.source.time,
                replaced_by=line.replaced_by,
            )
            for line, (_, span) in zip(lines, versions, strict=True)
        ]

    def answers(self, packed: Packed) -> bool:
        """Whether the best line bears on the question closely enough to stand for an answer."""
        if not packed.lines or self._question.strange_names:
            return False
        search, matched = self.search, [line.order[0] for line in packed.lines[:2]]
        nearness = max(search.nearness[row] for number in matched for row in self._index.spans(number))
        covered = (search.idf @ search.matches[:, matched]).max() / (search.idf.sum() or 1)
        is_near = self._question.above_unrelated(nearness) >= NEAR_ENOUGH
        return bool(is_near or covered >= WORDS_ENOUGH or len(search.quoted))

    def _led_by(self, versions: list[StatementId], ranking: Ranking) -> Ranking:
        """A question about now is led by the newest version, and one about a former time by the one before that."""
        (best, score), order = ranking[0], [each.passage for each in versions]
        if self._question.about == "former":
            leaders = [*reversed(order[:-1]), order[-1]]
        elif self._question.about == "now" and not len(self.search.quoted):
            leaders = [order[-1], best]
        else:
            leaders = [best]
        first = dict.fromkeys([*leaders, *self.search.quoted.tolist()], score)
        return [*first.items(), *((number, own) for number, own in ranking if number not in first)]

    def _excerpts(
        self, ranking: Ranking, needed: Mapping[int, int], settings: Settings
    ) -> Iterator[tuple[ContextLine, float]]:
        """A greedy knapsack over spans, each worth its passage's score less what `sentence_focus` takes off.

        The costs here are close but not exact, so the passages that got nothing follow, to fill any room that is left.
        """
        room, left = min(settings["excerpt_tokens"], settings["token_budget"]), settings["token_budget"]
        chosen: defaultdict[int, list[int]] = defaultdict(list)
        spent: Counter[int] = Counter()
        headings: set[str] = set()
        for _, number, spans in sorted(self._units(ranking, needed, room, settings), key=lambda unit: -unit[0]):
            passage = self._index.passage(number)
            cost = size = sum(passage.spans[span].tokens for span in spans)
            if number not in chosen and (size <= left or not chosen):
                line = self._lines.sentences(number, spans)
                cost = line.cost + (0 if line.heading in headings else line.heading_cost)
            fits = spent[number] + size <= room if number in chosen else len(chosen) < settings["max_triples"]
            if fits and (cost <= left or not chosen):
                chosen[number] += spans
                spent[number] += size
                headings.add(self._lines.sentences(number, spans).heading if len(chosen[number]) == len(spans) else "")
                left -= cost + (len(chosen[number]) > len(spans))
        yield from ((self._lines.sentences(n, sorted(chosen[n])), score) for n, score in ranking if n in chosen)
        for number, score in ranking:
            if number not in chosen and self._index.tokens.values[number] <= max(left, 0):
                yield self._lines.sentences(number, range(len(self._index.spans(number)))), score

    def _units(
        self, ranking: Ranking, needed: Mapping[int, int], room: int, settings: Settings
    ) -> Iterator[tuple[float, int, list[int]]]:
        """What is packed or left out as one, with its worth. What a person said is not cut where it fits."""
        for number, score in ranking[: 2 * settings["max_triples"]]:
            passage = self._index.passage(number)
            is_kept_whole = passage.is_note or len(passage.spans) == 1 or number in self.search.quoted
            if is_kept_whole and self._index.tokens.values[number] <= room:
                yield score, number, list(range(len(passage.spans)))
                continue
            shares = sorted(enumerate(self._lines.shares(number)), key=lambda pair: -pair[1])
            for span, share in shares:
                focus = 0.0 if needed.get(number) == span else settings["sentence_focus"]
                yield score * (1 - focus * (1 - share)), number, [span]

    def _triples(self, ranking: Ranking, settings: Settings) -> Iterator[tuple[ContextLine, float]]:
        by_entity, offers = settings["context_packing_strategy"] == "hierarchical", []
        for number, score in ranking[: 2 * settings["max_triples"]]:
            spent = 0
            for line, share in self._lines.triples(number, by_entity=by_entity):
                is_weak = score * share < settings["min_relevance"]
                if spent and (is_weak or spent + line.cost > settings["excerpt_tokens"]):
                    break
                spent += line.cost
                offers.append((line, score * share))
        duplicates = Duplicates(self.search.beliefs.settings["merge_threshold"])
        for line, score in sorted(offers, key=lambda offer: -offer[1]):
            is_triple = len(line.order) == 3 and line.order[0] not in self.search.quoted
            if not (is_triple and duplicates.repeats(line.facts[0], line.passage.source)):
                yield line, score

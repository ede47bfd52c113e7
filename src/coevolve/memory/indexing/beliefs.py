"""Which statements are outdated, and by what. Nothing is hidden for that: it only ranks lower, and is marked."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coevolve.memory.facts import Fact
from coevolve.memory.indexing.claims import Claim, Duplicates, rivals
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.stages import Settings
from coevolve.memory.words import STOP_WORDS


class StatementId(NamedTuple):
    """A span of a passage."""

    passage: int
    span: int


class Told(NamedTuple):
    passage: int
    claim: Claim


class Replacement(NamedTuple):
    """`terms` are the stems of what no longer holds. Unless it is `whole`, the statement says more that still does."""

    by: StatementId
    whole: bool = True
    terms: frozenset[str] = frozenset()


class Beliefs:
    """An index under the storage settings, as it stands. Once the index grows, make another.

    `told_again` gives, by a source's position, the later position at which it was last told again.
    """

    def __init__(self, index: PassageIndex, settings: Settings, told_again: Mapping[int, int] | None = None) -> None:
        self.index, self.settings = index, settings
        self.age = _ages(index, told_again or {})
        """Each passage's rank in time: the newest has the highest."""
        self._beaten: dict[Told, StatementId] = {}
        self.replaced: dict[StatementId, Replacement] = {}
        """Each statement that no longer holds, or not all of it."""
        if settings["on_conflict"] != "keep_both":
            self._settle()
            self._follow_rulings()

    @cached_property
    def outdated(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The passages of which every span is replaced, and for each, the one at the end of its line of successors."""
        counts = Counter(each.passage for each, how in self.replaced.items() if how.whole)
        outdated = [passage for passage, count in counts.items() if count == len(self.index.spans(passage))]
        current: dict[int, int] = {}
        for passage in sorted(outdated, key=lambda passage: -self.age[passage]):
            successor = self.replaced[StatementId(passage, 0)].by.passage
            current[passage] = current.get(successor, successor)
        return np.array(list(current), np.intp), np.array(list(current.values()), np.intp)

    @cached_property
    def predecessors(self) -> dict[int, list[StatementId]]:
        """By passage, the statements that it replaced."""
        found = defaultdict(list)
        for statement, how in self.replaced.items():
            found[how.by.passage].append(statement)
        return found

    @cached_property
    def kept(self) -> NDArray[np.bool_]:
        """The passages within the capacity."""
        kept = np.ones(len(self.index), np.bool_)
        if self.index.size > self.settings["capacity"]:
            sizes = np.array([len(claims) or 1 for claims in self.index.claims])
            order = np.lexsort((self.age, np.array(self._worth()), ~np.isin(np.arange(len(kept)), self.outdated[0])))[
                ::-1
            ]
            kept[order[np.cumsum(sizes[order]) > self.settings["capacity"]]] = False
        return kept

    def facts(self, source: str | None = None) -> list[Fact]:
        """The facts that hold, each once, from every source or from the one with this id."""
        duplicates, found = Duplicates(self.settings["merge_threshold"]), []
        for number in np.flatnonzero(self.kept).tolist():
            passage = self.index.passage(number)
            if source in (None, passage.source.id):
                held = (fact for span in range(len(passage.spans)) for fact in self.held(StatementId(number, span)))
                found += [fact for fact in held if not duplicates.repeats(fact, passage.source)]
        return found

    def held(self, statement: StatementId) -> list[Fact]:
        """Its facts that hold. Under `weigh`, what is outweighed is only disputed."""
        facts = self.index.passage(statement.passage).spans[statement.span].facts
        if self.settings["on_conflict"] != "latest_wins":
            return list(facts)
        claims = [claim for claim in self.index.claims[statement.passage] if claim.span == statement.span]
        return [
            fact
            for fact, claim in zip(facts, claims, strict=True)
            if Told(statement.passage, claim) not in self._beaten and not (claim.stated and self.is_past(statement))
        ]

    def is_past(self, statement: StatementId) -> bool:
        return statement in self.replaced and self.replaced[statement].whole

    def names(self, number: int) -> set[str]:
        """The names that a hop may follow from a passage: none of what is outdated."""
        passage = self.index.passage(number)
        spans = (span for place, span in enumerate(passage.spans) if not self.is_past(StatementId(number, place)))
        return {name for span in spans for name in span.names}.union(passage.titles)

    def coexist(self, earlier: StatementId, later: int) -> bool:
        """Whether a model ruled that this passage leaves the statement true."""
        _, keeps = self.index.rulings.get(later, ((), ()))
        return self.index.span_keys.values[self.index.spans(earlier.passage)[earlier.span]] in keeps

    def _settle(self) -> None:
        for slot in self._slots():
            slot.sort(key=lambda told: self.age[told.passage])
            self._beaten.update(self._losers(slot))
        for (passage, claim), successor in self._beaten.items():
            if claim.stated or claim.slot:
                stated = [each for each in self.index.claims[passage] if each.span == claim.span and each.stated]
                standing = sum((passage, each) not in self._beaten for each in stated)
                # "I moved to Porto" is past once what it implies is: that the writer lives there.
                whole = not standing or (len(stated) == 1 and not claim.stated)
                terms = frozenset([*claim.topic.split("|")[3:], *claim.value.split()]) - STOP_WORDS
                self.replaced.setdefault(StatementId(passage, claim.span), Replacement(successor, whole, terms))

    def _slots(self) -> Iterator[list[Told]]:
        """Matters on which only one claim can be right: whether a thing is so, or which value a subject has."""
        claims = self.index.claims
        contested = {claim.topic for own in claims for claim in own if claim.slot or claim.negated}
        slots: defaultdict[tuple[str, str, str], list[Told]] = defaultdict(list)
        for passage, own in enumerate(claims):
            for claim in own:
                if claim.confidence and claim.topic in contested:
                    slots[claim.topic, "", claim.value].append(told := Told(passage, claim))
                    if claim.slot:
                        slots[claim.topic, claim.slot, ""].append(told)
        return (slot for slot in slots.values() if len(slot) > 1)

    def _losers(self, slot: list[Told]) -> Iterator[tuple[Told, StatementId]]:
        """Each claim that loses to the slot's leader, with the first rival that came after it, or else the leader."""
        leader = slot[-1]
        if self.settings["on_conflict"] == "weigh":
            support: defaultdict[tuple[str, bool], float] = defaultdict(float)
            for _, claim in slot:
                support[claim.value, claim.negated] += claim.confidence
            leader = max(reversed(slot), key=lambda told: support[told.claim.value, told.claim.negated])
        following = successor = leader
        for told in reversed(slot):
            if self._contradicts(following, told):
                successor = following
            following = told
            if self._contradicts(leader, told):
                by = successor if self._contradicts(successor, told) else leader
                yield told, StatementId(by.passage, by.claim.span)

    def _contradicts(self, winner: Told, loser: Told) -> bool:
        """A source that says both means both."""
        position = self.index.position.values
        return (
            position[winner.passage] != position[loser.passage]
            and rivals(winner.claim, loser.claim)
            and not self.coexist(StatementId(loser.passage, loser.claim.span), winner.passage)
        )

    def _follow_rulings(self) -> None:
        index = self.index
        rows = {key: row for row, key in enumerate(index.span_keys.values.tolist())} if index.rulings else {}
        for later, (replaces, _) in index.rulings.items():
            for row in (rows[key] for key in replaces if key in rows):
                earlier = index.owner(row)
                if self.age[earlier] < self.age[later]:
                    statement = StatementId(earlier, row - index.spans(earlier).start)
                    self.replaced.setdefault(statement, Replacement(StatementId(later, 0)))

    def _worth(self) -> list[float]:
        """What keeps a passage when the capacity is passed. What is outdated goes first, and the older on a tie."""
        index = self.index
        if self.settings["forget_first"] == "weakest":
            support: defaultdict[tuple[str, str], float] = defaultdict(float)
            for claim in (claim for own in index.claims for claim in own):
                support[claim.topic, claim.value] += claim.confidence
            return [max((support[claim.topic, claim.value] for claim in own), default=0.0) for own in index.claims]
        if self.settings["forget_first"] == "least_connected":
            return [sum(index.names.count(name) > 1 for name in self.names(number)) for number in range(len(index))]
        return [0.0] * len(index)


def _ages(index: PassageIndex, told_again: Mapping[int, int]) -> NDArray[np.intp]:
    """By the time of writing, then by arrival. A source with no time is as new as the newest that came before it."""
    arrival = index.position.values.copy()
    again = np.flatnonzero(np.isin(index.position.values, list(told_again)))
    arrival[again] = [told_again[position] for position in index.position.values[again].tolist()]
    order = np.argsort(arrival, kind="stable")
    written = index.written.values[order]
    written = np.where(np.isfinite(written), written, np.maximum.accumulate(written))
    ages = np.empty(len(index), np.intp)
    ages[order[np.argsort(written, kind="stable")]] = np.arange(len(index))
    return ages

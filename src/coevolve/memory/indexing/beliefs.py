"""What a memory holds true under its storage settings. Nothing is deleted here, so other settings bring it back."""

from collections import defaultdict, deque
from datetime import UTC
from functools import partial
from typing import Any

import numpy as np

from coevolve.memory.facts import Fact
from coevolve.memory.indexing.claims import Claim, Moment, Slot, content, overlap, rivals, slot_keys, subject_key
from coevolve.memory.indexing.column import Column, Scores
from coevolve.memory.indexing.index import Index
from coevolve.memory.stages import Settings

# A near duplicate is looked for among this many of the latest claims on its subject, which keeps storing linear.
RECENT = 32
# What a passage's score is multiplied by once all that it says is outweighed.
DISPUTED = 0.5


class Beliefs:
    """`claims[passage][span]` has a claim for each fact of that span."""

    def __init__(self, index: Index, settings: Settings) -> None:
        self.index, self._settings = index, settings
        self.claims: list[list[list[Claim]]] = []
        self._exact: dict[tuple[Any, ...], Claim] = {}
        self._recent: defaultdict[tuple[Any, ...], deque[Claim]] = defaultdict(partial(deque, maxlen=RECENT))
        self._slots: dict[tuple[Any, ...], Slot] = {}
        self._contested: set[Slot] = set()
        self._credit, self._size = Column(np.float32), Column(np.int64)
        self._written = Column(np.float64)
        self._standing: Scores | None = None
        self._now = float("-inf")
        self.catch_up()

    def catch_up(self) -> None:
        """Take in the passages that the index has gained."""
        for number in range(len(self.claims), len(self.index)):
            passage = self.index.passages[number]
            # A source with no time is as new as the newest before it.
            time = passage.source.time
            written = time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else self._now
            self._now = max(self._now, written)
            self.claims.append([[self._told(fact, (written, number)) for fact in span.facts] for span in passage.spans])
            self._credit.extend(1)
            self._size.extend(max(1, len(passage.facts)))
            self._written.extend(written)
            self._standing = None

    def standing(self) -> Scores:
        """For each passage: 1, less where it is disputed, and 0 where it is outdated or beyond the capacity."""
        if self._standing is None:
            for number in {number for slot in self._contested for claim in slot.claims for number in claim.passages}:
                self._credit.values[number] = self._credited(number)
            self._contested.clear()
            self._standing = self._credit.values.copy()
            if self.overflow:
                order = self._order_of_keeping()
                self._standing[order[np.cumsum(self._size.values[order]) > self._settings["capacity"]]] = 0
        return self._standing

    @property
    def overflow(self) -> int:
        """By how many facts the capacity is passed. A passage with no fact counts as one."""
        return max(0, int(self._size.values.sum()) - int(self._settings["capacity"]))

    def outdated(self, claim: Claim) -> bool:
        return self._settings["on_conflict"] == "latest_wins" and claim.beaten

    def disputed(self, claim: Claim) -> bool:
        return self._settings["on_conflict"] == "weigh" and claim.beaten

    def facts(self, source: str | None = None) -> list[Fact]:
        """One fact for each claim that can be recalled, from every source or from the one with this id."""
        found: dict[Claim, Fact] = {}
        for number in np.flatnonzero(self.standing()).tolist():
            passage = self.index.passages[number]
            claims = [claim for span in self.claims[number] for claim in span]
            for fact, claim in zip(passage.facts, claims, strict=True) if source in (None, passage.source.id) else ():
                found.setdefault(claim, fact)
        return [fact for claim, fact in found.items() if not self.outdated(claim)]

    def held_spans(self, passage: int) -> list[int]:
        """The spans that may be shown: all but those of which every statement is outdated."""
        hiding = self._settings["on_conflict"] == "latest_wins"
        return [span for span in range(len(self.claims[passage])) if not (hiding and self._beaten(passage, span))]

    def names(self, passage: int) -> set[str]:
        """The names that a hop may follow from a passage."""
        found = self.index.passages[passage]
        return {name for span in self.held_spans(passage) for name in found.spans[span].names}.union(found.titles)

    def _beaten(self, passage: int, span: int) -> bool:
        told = zip(self.index.passages[passage].spans[span].facts, self.claims[passage][span], strict=True)
        stated = [claim for fact, claim in told if fact.kind == "stated"]
        return bool(stated) and all(claim.beaten for claim in stated)

    def _credited(self, passage: int) -> float:
        if not all(self._beaten(passage, span) for span in range(len(self.claims[passage]))):
            return 1.0
        return DISPUTED if self._settings["on_conflict"] == "weigh" else 0.0

    def _told(self, fact: Fact, moment: Moment) -> Claim:
        source = self.index.passages[moment[1]].source
        subject = subject_key(fact, source)
        claim = self._merged(fact, (subject, fact.negated, fact.modality, fact.time), moment)
        claim.support += fact.confidence
        claim.latest = max(claim.latest, moment)
        claim.passages.append(moment[1])
        claim.sources.add(source.id)
        for key in slot_keys(fact) if self._settings["on_conflict"] != "keep_both" else ():
            slot = self._slots.setdefault((subject, *key), Slot(claim))
            if slot not in claim.slots:
                claim.slots.append(slot)
                slot.claims.append(claim)
        for slot in claim.slots:
            slot.leader = max(slot.leader, claim, key=self._strength)
            if len(slot.claims) > 1:
                self._contested.add(slot)
        return claim

    def _merged(self, fact: Fact, topic: tuple[Any, ...], moment: Moment) -> Claim:
        """The claim that this fact repeats, or a new one."""
        said = content(fact)
        if (topic, said) not in self._exact:
            near = (c for c in self._recent[topic] if overlap(said, c.content) >= self._settings["merge_threshold"])
            claim = next((c for c in near if not (fact.exclusive and rivals(fact, c.fact))), None)
            if claim is None:
                self._recent[topic].append(claim := Claim(fact, said, moment))
            self._exact[topic, said] = claim
        return self._exact[topic, said]

    def _strength(self, claim: Claim) -> tuple[float, Moment]:
        return claim.support if self._settings["on_conflict"] == "weigh" else 0.0, claim.latest

    def _order_of_keeping(self) -> np.ndarray:
        """The passages, those to keep first. What is outdated goes before all else, and the older on a tie."""
        worth = [0.0] * len(self.claims)
        if self._settings["forget_first"] == "weakest":
            worth = [max((claim.support for span in spans for claim in span), default=0.0) for spans in self.claims]
        elif self._settings["forget_first"] == "least_connected":
            worth = [sum(self.index.names.count(name) > 1 for name in self.names(n)) for n in range(len(worth))]
        return np.lexsort((self._written.values, np.array(worth), self._credit.values > 0))[::-1]

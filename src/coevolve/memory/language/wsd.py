"""The wsd stage: Lesk first, then gloss embeddings where it is unsure, then a chat model where doubt remains."""

import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from coevolve.memory.facts import Source
from coevolve.memory.language.glosses import gloss, second_opinions
from coevolve.memory.language.lesk import Lesk, SenseClues
from coevolve.memory.language.parsing import parse
from coevolve.memory.language.prompts import request, usable
from coevolve.memory.language.signatures import rarity
from coevolve.memory.language.targets import Target, targets_in
from coevolve.memory.language.wordnet import wordnet
from coevolve.memory.stages import Ask, Settings, Tools

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

Odds: TypeAlias = NDArray[np.floating]

PASSAGE_TOKENS = 2500  # The length for which the topic clue was fitted. A book has many topics.
MOST_BRANCHES, LEAST_BRANCH = 4, 0.02
SENSES_SHOWN, WORDS_SHOWN = 12, 40
MODEL_CONFIDENCE = 0.9
NO_OPINION: Odds = np.zeros(1)


@dataclass(frozen=True, slots=True)
class SenseBranch:
    """`key` is the word's own sense key, and `synset` the id that synonyms share. `fit` is in log-odds: how well the
    meaning goes with the words around it, however rare it is."""

    key: str
    synset: str
    confidence: float
    fit: float


@dataclass(frozen=True, slots=True)
class Word:
    """The branches are in order of confidence. `asked` says that a chat model was called."""

    text: str
    start: int
    branches: tuple[SenseBranch, ...]
    asked: bool = False


@dataclass(frozen=True, slots=True)
class Senses:
    """`seconds` is what finding them took, which a cache does not change."""

    words: tuple[Word, ...] = ()
    seconds: float = field(default=0.0, compare=False)


class WordSenses:
    name, revision, embeds, result = "wsd", 1, True, Senses

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        unused = () if chat else ("wsd_prompt", "llm_fallback_threshold")
        return {name: value for name, value in settings.items() if name not in unused}

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[Senses]:
        docs = parse([source.text for source in sources])
        rarity("")  # Loading WordNet is no part of a configuration's latency.
        started = time.perf_counter()
        targets = [targets_in(doc) for doc in docs]
        clues = [
            list(clues_of(doc, own, settings["lesk_context_window"])) for doc, own in zip(docs, targets, strict=True)
        ]
        unsure = [
            t for own in zip(targets, clues, strict=True) for t, c in zip(*own, strict=True) if doubts(c, settings)
        ]
        heard: Sequence[Odds] = (
            second_opinions(unsure, tools.embedder) if settings["gloss_weight"] else [NO_OPINION] * len(unsure)
        )
        opinions = dict(zip(map(id, unsure), heard, strict=True))
        seconds = (time.perf_counter() - started) / max(1, len(sources))
        return [
            await _settled(own, own_clues, [opinions.get(id(target)) for target in own], settings, tools, seconds)
            for own, own_clues in zip(targets, clues, strict=True)
        ]


def clues_of(doc: "Doc", targets: Sequence[Target], window: int) -> Iterator[list[SenseClues]]:
    for passage, own in _passages(doc, targets):
        lesk = Lesk(passage, own)
        yield from (
            lesk.clues(target, window) if len(target.senses) > 1 else [SenseClues(0, 0, 0, 0)] for target in own
        )


def _passages(doc: "Doc", targets: Sequence[Target]) -> Iterator[tuple["Span", list[Target]]]:
    """Parts of about equal length, each with its targets."""
    count = len(doc) // PASSAGE_TOKENS + 1
    edges = [len(doc) * part // count for part in range(count + 1)]
    for part, own in groupby(targets, key=lambda target: bisect_right(edges, target.span.start)):
        yield doc[edges[part - 1] : edges[part]], list(own)


def first_opinion(clues: Sequence[SenseClues] | Odds, settings: Settings) -> Odds:
    odds: Odds = np.asarray(clues) @ np.array([settings[f"{clue}_weight"] for clue in SenseClues._fields], dtype=float)
    return odds


def doubts(clues: Sequence[SenseClues] | Odds, settings: Settings) -> bool:
    return bool(_softmax(first_opinion(clues, settings)).max() < settings["lesk_high_confidence"])


def chances(
    targets: Sequence[Target],
    clues: Sequence[Sequence[SenseClues] | Odds],
    opinions: Sequence[Odds | None],
    settings: Settings,
) -> list[Odds]:
    """A probability for each sense of each target of one text. Without a second opinion, Lesk's answer stands."""
    odds = [
        first_opinion(own, settings) + (0 if opinion is None else settings["gloss_weight"] * opinion)
        for own, opinion in zip(clues, opinions, strict=True)
    ]
    # A word tends to keep one sense throughout a text.
    uses = defaultdict(list)
    for target, own_odds in zip(targets, odds, strict=True):
        uses[target.word].append(own_odds)
    usual = {word: sum(all_odds) / len(all_odds) for word, all_odds in uses.items()}
    pull = settings["discourse_weight"]
    return [
        _softmax(own if opinion is None else (1 - pull) * own + pull * usual[target.word])
        for target, own, opinion in zip(targets, odds, opinions, strict=True)
    ]


def word_of(target: Target, chance: Odds, clues: Sequence[SenseClues] | Odds, *, asked: bool = False) -> Word:
    order = np.argsort(-chance, kind="stable")[:MOST_BRANCHES].tolist()
    branches = tuple(
        SenseBranch(
            target.senses[place].key,
            wordnet().name(target.senses[place].address),
            round(float(chance[place]), 4),
            round(float(SenseClues(*clues[place]).overlap + SenseClues(*clues[place]).grammar), 3),
        )
        for place in order
        if place == order[0] or chance[place] >= LEAST_BRANCH
    )
    return Word(target.span.text, target.span.start_char, branches, asked)


async def _settled(
    targets: Sequence[Target],
    clues: Sequence[Sequence[SenseClues]],
    opinions: Sequence[Odds | None],
    settings: Settings,
    tools: Tools,
    seconds: float,
) -> Senses:
    words = []
    for target, own, chance in zip(targets, clues, chances(targets, clues, opinions, settings), strict=True):
        if tools.ask is None or chance.max() >= settings["llm_fallback_threshold"]:
            words.append(word_of(target, chance, own))
            continue
        chosen, waited = await _ask(target, chance, settings["wsd_prompt"], tools.ask)
        seconds += waited
        if chosen is None:
            tools.warn("The chat model's choice of a word sense could not be read, so the likeliest sense was kept.")
        else:
            chance = (1 - MODEL_CONFIDENCE) * chance + MODEL_CONFIDENCE * (np.arange(len(chance)) == chosen)
        words.append(word_of(target, chance, own, asked=True))
    return Senses(tuple(words), seconds)


async def _ask(target: Target, chance: Odds, prompt: str, ask: Ask) -> tuple[int | None, float]:
    """The place of the sense that the model chose, and how long it took."""
    shown = sorted(np.argsort(-chance, kind="stable")[:SENSES_SHOWN].tolist())
    glosses = (gloss(wordnet().synset(target.senses[place].address)) for place in shown)
    span, doc = target.span, target.span.doc
    before, after = doc[max(0, span.start - WORDS_SHOWN) : span.start], doc[span.end : span.end + WORDS_SHOWN]
    reply = await ask(
        request(
            prompt,
            "sense_reply",
            word=span.text,
            context=f"{before.text_with_ws}*{span.text}*{span[-1].whitespace_}{after.text}",
            senses="\n".join(f"{number}. {text}" for number, text in enumerate(glosses, 1)),
        )
    )
    numbers = {int(number) for number in re.findall(r"(?<![\w.-])\d{1,3}(?!\w|\.\d)", usable(reply))}
    chosen = numbers.pop() if len(numbers) == 1 else 0
    return shown[chosen - 1] if 1 <= chosen <= len(shown) else None, reply.seconds


def _softmax(odds: Odds) -> Odds:
    weights: Odds = np.exp(odds - odds.max())
    weights /= weights.sum()
    return weights

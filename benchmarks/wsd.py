"""Word senses with no chat model: tuned on `semcor`, and scored on `wsd` beside WordNet's first sense.

As is usual for these sets, each target's lemma and part of speech are given. Every target gets an answer, so F1 equals
accuracy. WordNet's sense counts were taken from SemCor, so tuning on it would trust them too far: each training
document is therefore read with its own counts taken out.

For `f1`, a document is one source. For branch accuracy, each sentence is a source, as in a conversation, and only the
weighting stage sees what came before. It is counted over the words that are left with rival branches.
"""

import asyncio
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import arguments, mean_and_spread, publish, records
from coevolve import EvolutionEngine, EvolvableComponent, TuneTask
from coevolve.embeddings.factory import open_embedder
from coevolve.memory.facts import Source
from coevolve.memory.language.components import COMPONENTS
from coevolve.memory.language.decomposition import Decomposer
from coevolve.memory.language.glosses import second_opinions
from coevolve.memory.language.parsing import parse
from coevolve.memory.language.targets import Target
from coevolve.memory.language.weighting import Discourse
from coevolve.memory.language.wordnet import WordSense, wordnet
from coevolve.memory.language.wsd import Senses, chances, clues_of, doubts, word_of
from coevolve.memory.stages import Settings, Tools

Record = dict[str, Any]
DEFAULTS = {name: {key: p.default for key, p in each.parameters.items()} for name, each in COMPONENTS.items()}
CASES_A_DOCUMENT = 5
RESAMPLES = 2000


@cache
def tools() -> Tools:
    return Tools(open_embedder(), None, lambda message: None)


class Text:
    """Sentences read as one source. What does not depend on the settings is worked out once."""

    def __init__(self, sentences: Sequence[Record], senses_of: Callable[[Record], tuple[WordSense, ...]]) -> None:
        self.text = " ".join(token for sentence in sentences for token in sentence["tokens"])
        (self._doc,) = parse([self.text])
        self.targets, self.gold, start = [], [], 0
        for sentence in sentences:
            starts = np.cumsum([start, *(len(token) + 1 for token in sentence["tokens"])]).tolist()
            for target in sentence["targets"]:
                first, after = starts[target["index"] : target["index"] + 2]
                span = self._doc.char_span(first, after - 1, alignment_mode="expand")
                self.targets.append(Target(span, senses_of(target)))
                self.gold.append(target["gold"])
            start = starts[-1]
        self._clues = cache(lambda window: [np.array(own) for own in clues_of(self._doc, self.targets, window)])
        self._opinions: dict[int, Any] = {}

    def chances(self, settings: Settings) -> list[Any]:
        clues = self._clues(settings["lesk_context_window"])
        unsure = {place for place, own in enumerate(clues) if doubts(own, settings)}
        new = sorted(unsure - self._opinions.keys())
        self._opinions.update(zip(new, second_opinions([self.targets[n] for n in new], tools().embedder), strict=True))
        opinions = [self._opinions[place] if place in unsure else None for place in range(len(clues))]
        return chances(self.targets, clues, opinions, settings)

    def senses(self, settings: Settings) -> Senses:
        clues = self._clues(settings["lesk_context_window"])
        return Senses(tuple(map(word_of, self.targets, self.chances(settings), clues)))


class Document:
    def __init__(self, sentences: Sequence[Record], *, without_own_counts: bool) -> None:
        self._sentences, self.corpus = sentences, sentences[0]["corpus"]
        keys = (key for sentence in sentences for target in sentence["targets"] for key in target["gold"])
        self._own = Counter(keys if without_own_counts else ())
        self._whole = Text(sentences, self._senses_of)

    def _senses_of(self, target: Record) -> tuple[WordSense, ...]:
        senses = wordnet().senses(target["lemma"], target["pos"].lower())
        if not any(sense.count and self._own[sense.key] for sense in senses):
            return senses
        lowered = [replace(sense, count=max(0, sense.count - self._own[sense.key])) for sense in senses]
        random.Random(target["lemma"]).shuffle(lowered)  # WordNet's order among ties would give the counts away.
        ordered = sorted(lowered, key=lambda sense: -sense.count)
        return tuple(replace(sense, rank=rank) for rank, sense in enumerate(ordered, 1))

    def first_sense(self) -> list[bool]:
        return self._marked([0] * len(self._whole.targets))

    def sense_marks(self, settings: Settings) -> list[bool]:
        return self._marked([chance.argmax() for chance in self._whole.chances(settings)])

    def _marked(self, places: Sequence[int]) -> list[bool]:
        answers = zip(self._whole.targets, places, self._whole.gold, strict=True)
        return [target.senses[place].key in gold for target, place, gold in answers]

    @cached_property
    def _turns(self) -> list[Any]:
        texts = [Text([sentence], self._senses_of) for sentence in self._sentences]
        sources = [Source(text.text, section="document") for text in texts]
        parts = asyncio.run(Decomposer().run(sources, DEFAULTS["decomposition"], tools()))
        right = [[{wordnet().name(wordnet().sense(key).address) for key in gold} for gold in t.gold] for t in texts]
        return list(zip(sources, [text.senses(DEFAULTS["wsd"]) for text in texts], parts, right, strict=True))

    def branch_marks(self, settings: Settings) -> list[bool]:
        discourse, marks = Discourse(), []
        for source, senses, parts, right in self._turns:
            reading = discourse.weigh(source, senses, parts, settings, tools())
            discourse.note(source, reading)
            chosen = (sense.synset for sentence in reading.sentences for sense in sentence.senses)
            answers = zip(senses.words, chosen, right, strict=True)
            marks += [synset in gold for word, synset, gold in answers if len(word.branches) > 1]
        return marks


Marks = Callable[[Document, Settings], list[bool]]


def documents(data: Path, dataset: str) -> list[Document]:
    grouped = defaultdict(list)
    for sentence in records(data, dataset, "sentences"):
        grouped[sentence["doc"]].append(sentence)
    return [Document(sentences, without_own_counts=dataset == "semcor") for sentences in grouped.values()]


def tuned(name: str, marks: Marks, training: Sequence[Document], seed: int, generations: int) -> Settings:
    """The component's settings after evolution by the engine. A case is a fifth of a document."""

    @lru_cache(maxsize=4096)
    def marked(document: int, settings: tuple[tuple[str, Any], ...]) -> list[np.ndarray]:
        return np.array_split(marks(training[document], dict(settings)), CASES_A_DOCUMENT)

    def accuracy(config: Mapping[str, Any], case: Mapping[str, Any]) -> dict[str, float]:
        return {"accuracy": float(marked(case["document"], tuple(config[name].items()))[case["part"]].mean())}

    print(f"Tuning {name} with seed {seed}", file=sys.stderr)
    component: EvolvableComponent = COMPONENTS[name]
    task = TuneTask(
        pipeline=accuracy,
        cases=[{"document": n, "part": part} for n in range(len(training)) for part in range(CASES_A_DOCUMENT)],
        components={name: component},
        evolve=[f"{name}.{key}" for key in component.parameters if key not in ("wsd_prompt", "llm_fallback_threshold")],
        objectives={"accuracy": "max"},
        processes=False,
    )
    engine = EvolutionEngine(seed=seed, population_size=8, max_generations=generations, concurrency=1)
    with tempfile.TemporaryDirectory() as out:
        return engine.run(task, out=out).best_config[name]


def share(by_document: Sequence[Sequence[bool]]) -> float:
    return sum(map(sum, by_document)) / sum(map(len, by_document))


def gain_interval(ours: Sequence[Sequence[bool]], theirs: Sequence[Sequence[bool]]) -> list[float]:
    """95%, by resampling whole documents."""
    gains = np.array([sum(a) - sum(b) for a, b in zip(ours, theirs, strict=True)])
    sizes = np.array([len(own) for own in ours])
    picks = np.random.default_rng(0).integers(len(ours), size=(RESAMPLES, len(ours)))
    return np.quantile(gains[picks].sum(axis=1) / sizes[picks].sum(axis=1), [0.025, 0.975]).tolist()


def main() -> None:
    parser = arguments(__doc__, seeds=3)
    parser.add_argument("--generations", type=int, default=10)
    options = parser.parse_args()
    training, test = documents(options.data, "semcor"), documents(options.data, "wsd")
    for document in training:  # Trials run inside an event loop, where this could not start its own.
        document.branch_marks(DEFAULTS["weighting"])

    def scored(marks: Marks, settings: Settings) -> list[list[bool]]:
        return [marks(document, settings) for document in test]

    seeds = range(options.seeds)
    senses = [tuned("wsd", Document.sense_marks, training, seed, options.generations) for seed in seeds]
    weights = [tuned("weighting", Document.branch_marks, training, seed, options.generations // 2) for seed in seeds]
    first, runs = [document.first_sense() for document in test], [scored(Document.sense_marks, own) for own in senses]
    f1, spread = mean_and_spread(map(share, runs))
    branch, branch_spread = mean_and_spread(share(scored(Document.branch_marks, own)) for own in weights)
    figures = {
        "f1": f1,
        "f1_spread": spread,
        "first_sense": share(first),
        "gain": f1 - share(first),
        "gain_interval": gain_interval([np.mean(own, axis=0) for own in zip(*runs, strict=True)], first),
        "lesk_alone": share(scored(Document.sense_marks, DEFAULTS["wsd"] | {"lesk_high_confidence": 0.0})),
        "default": share(scored(Document.sense_marks, DEFAULTS["wsd"])),
        "targets": sum(map(len, first)),
        "branch_accuracy": {
            "unweighted": share(scored(Document.branch_marks, dict.fromkeys(DEFAULTS["weighting"], 0.0))),
            "default": share(scored(Document.branch_marks, DEFAULTS["weighting"])),
            "tuned": branch,
            "tuned_spread": branch_spread,
        },
        "tuned_weights": weights,
    }
    rows = [[f"senses: {name}", figures[name]] for name in ("first_sense", "lesk_alone", "default")]
    rows += [["senses: tuned", f1], *([f"branches: {name}", x] for name, x in figures["branch_accuracy"].items())]
    publish(["system", "share right"], rows, figures)


if __name__ == "__main__":
    main()

"""The memory at 100,000 facts: the time to store a fact, to open the file and answer a first query, and later queries.

Invented diaries go through `Memory.add` into a file. The first and the last 1,000 facts pass through every stage, and
are timed. Those between are there to fill it: their readings are given and their vectors are random, which changes
neither what is stored of them nor the work of a query. Queries are timed in a new process, with the embedder's loading
and its work counted. Times are of the processor, on one core. `--facts-a-source 1` is the hardest shape.
"""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # A second thread would spin while it waits, and that counts as CPU time.

import numpy as np

from benchmarks.harness import arguments, publish
from coevolve.embeddings.embedder import Embedder
from coevolve.memory import Fact, Memory, Source
from coevolve.memory.facts import Reading, Sentence
from coevolve.memory.indexing.parts import Part
from coevolve.memory.interpreter import Interpreter

SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
_GOODS = "apples lamps ropes bricks violins kettles maps candles boots saddles mirrors carpets hammers baskets barrels"
GOODS = _GOODS.split()
DEEDS = ["sells", "repairs", "collects", "imports", "paints"]
QUERIES, TIMED_FACTS, FILLING_STEP = 100, 1000, 2000
# No vector comes from an earlier invocation's cache.
MODELS = {"embedding": {"cache": False, "threads": 1}}
FORMS = (
    "Where does {} live?",
    "Who else works at the firm that employs {}?",
    "Which lanterns and boots did {} mend or sell in March 2021?",
    "What does the neighbour of {} collect?",
)


def name(rng: Random, syllables: int = 3) -> str:
    return "".join(rng.choices(SYLLABLES, k=syllables)).title()


def diaries(rng: Random, facts_a_source: int) -> Iterator[tuple[Source, Reading]]:
    """Each entry tells of one person, at a firm and in a town that others share. Each sentence is one fact."""
    authors, firms, towns = ([name(rng) for _ in range(count)] for count in (50, 3000, 1000))
    for number in count():
        person, text, sentences, facts = f"{name(rng, 2)} {name(rng)}", "", [], []
        said = [("lives in", rng.choice(towns)), ("works at", rng.choice(firms))]
        said += [(deed, "{}, {}, {} and {}".format(*rng.sample(GOODS, 4))) for deed in rng.sample(DEEDS, 2)]
        for place, (relation, value) in enumerate(said[:facts_a_source]):
            start, text = len(text), f"{text}{person} {relation} {value}. "
            sentences.append(Sentence(start, len(text) - 1, (person, value) if value.istitle() else (person,)))
            facts.append(Fact(subject=person, relation=relation, object=value, sentence=place, exclusive=place < 2))
        about = {"author": rng.choice(authors), "section": str(number // 10)}
        day = datetime(2020, 1, 1) + timedelta(number // 10)
        yield Source(text.strip(), id=f"{number}: {person}", time=day, **about), Reading(tuple(sentences), tuple(facts))


@contextmanager
def filling(readings: dict[str, Reading]) -> Iterator[None]:
    noise = np.random.default_rng(len(readings))

    async def read(self: Interpreter, parts: Sequence[Part], background: Any) -> list[Reading]:
        return [readings[part.source.id] for part in parts]

    def embed(self: Embedder, texts: Sequence[str]) -> np.ndarray:
        return noise.standard_normal((len(texts), self.dimension), np.float32) / np.sqrt(self.dimension)

    with patch.object(Interpreter, "read", read), patch.object(Embedder, "embed", embed):
        yield


def stored(path: Path, facts: int, facts_a_source: int) -> dict[str, Any]:
    entries = diaries(Random(0), facts_a_source)

    def timed(memory: Memory) -> float:
        sources, started = [source for source, _ in islice(entries, TIMED_FACTS // facts_a_source)], time.process_time()
        memory.add(sources)
        return round(1000 * (time.process_time() - started) / TIMED_FACTS, 2)

    with Memory(path, models=MODELS) as memory:
        memory.add("This loads the models, which is no part of storing.", scope="other")
        early, between = timed(memory), islice(entries, max(0, facts - 2 * TIMED_FACTS) // facts_a_source)
        while batch := list(islice(between, FILLING_STEP)):
            with filling({source.id: reading for source, reading in batch}):
                memory.add(source for source, _ in batch)
        late = timed(memory)
    return {"store_ms_a_fact_at_first": early, "store_ms_a_fact": late, "file_mb": round(path.stat().st_size / 1e6)}


def queried(path: Path) -> dict[str, Any]:
    started, rng = time.process_time(), Random(1)
    with Memory(path, models=MODELS) as memory:
        memory.retrieve("Where does the painter of the lamps live?")
        opening, times, found = time.process_time() - started, [], []
        people = [source.id.partition(": ")[2] for source in memory.sources()]
        for number, person in enumerate(rng.choices(people, k=QUERIES)):
            started, form = time.process_time(), FORMS[number % len(FORMS)]
            context = memory.retrieve(form.format(person))
            times.append(1000 * (time.process_time() - started))
            found += [f"{person} lives in" in context.text] if form == FORMS[0] else []
        facts = sum(map(len, memory._open[""].index.claims))
    return {
        "facts": facts,
        "sources": len(people),
        "open_seconds": round(opening, 2),
        "query_ms": round(float(np.median(times)), 1),
        "query_ms_p95": round(float(np.quantile(times, 0.95)), 1),
        "found": float(np.mean(found)),
    }


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--facts-a-source", type=int, choices=range(1, 5), default=4)
    parser.add_argument("--data", help="not used: the texts are generated")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        figures = stored(path := Path(folder) / "memory.db", options.facts, options.facts_a_source)
        figures = fresh.submit(queried, path).result() | figures
    publish(["figure", "value"], figures.items(), figures)


if __name__ == "__main__":
    main()

"""The memory at 100,000 facts: the time to store them, to open the file, and to answer a query after embedding.

Invented diaries go through `Memory.add` and every stage, into a file. Word senses use Lesk alone. Times are of the
processor, on one core. A second memory is the hardest shape for a query: each fact is a source of its own. Only its
queries are timed, so its facts are given, and its vectors are random.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # A second thread would spin while it waits, and that counts as CPU time.

import numpy as np

from benchmarks.harness import arguments, publish
from benchmarks.remembering import embedder, progress
from coevolve.embeddings.embedder import Embedder
from coevolve.memory import Fact, Memory, Source
from coevolve.memory.config import complete
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.passages import Passage, Span, keys_of
from coevolve.memory.retrieval.question import read_question
from coevolve.memory.retrieval.retriever import Retriever

SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
_GOODS = "apples lamps ropes bricks violins kettles maps candles boots saddles mirrors carpets hammers baskets barrels"
GOODS = _GOODS.split()
DEEDS = {"sells": "sell", "repairs": "repair", "collects": "collect", "imports": "import", "paints": "paint"}
QUERIES, STEP = 200, 100


def name(rng: Random, syllables: int = 3) -> str:
    return "".join(rng.choices(SYLLABLES, k=syllables)).title()


def diaries(rng: Random) -> Iterator[Source]:
    """Each entry tells of one person, at a firm and in a town that others share."""
    authors, firms, towns = ([name(rng) for _ in range(count)] for count in (50, 3000, 1000))
    for number in range(10**9):
        person, deeds = f"{name(rng, 2)} {name(rng)}", rng.sample(list(DEEDS), 2)
        text = f"{person} lives in {rng.choice(towns)} and works at {rng.choice(firms)}. "
        text += " ".join(f"{person} {deed} {{}}, {{}}, {{}} and {{}}.".format(*rng.sample(GOODS, 4)) for deed in deeds)
        day = datetime(2020, 1, 1) + timedelta(number // 10)
        yield Source(text, id=f"{number}: {person}", author=rng.choice(authors), section=str(number // 10), time=day)


def questions(people: Sequence[str], rng: Random) -> list[str]:
    forms = (
        "Where does {} live?",
        "Who else works at the firm that employs {}?",
        "Which lanterns and boots did {} mend or sell in March 2021?",
        "What does the neighbour of {} collect?",
    )
    return [forms[number % len(forms)].format(rng.choice(people)) for number in range(QUERIES)]


def after_embedding(retrieve: Callable[[str], Any], asked: Sequence[str]) -> dict[str, float]:
    """Milliseconds for a question that is new to the memory, less those spent in the embedder."""
    embed, spent, times = Embedder.embed, [], []

    def timed(self: Embedder, texts: Any) -> Any:
        started = time.process_time()
        try:
            return embed(self, texts)
        finally:
            spent.append(time.process_time() - started)

    Embedder.embed = timed
    try:
        for question in asked:
            spent.clear()
            started = time.process_time()
            retrieve(question)
            times.append(1000 * (time.process_time() - started - sum(spent)))
    finally:
        Embedder.embed = embed
    return {"query_ms": round(float(np.median(times)), 1), "query_ms_p95": round(float(np.quantile(times, 0.95)), 1)}


def stored(path: Path, facts: int) -> dict[str, Any]:
    rng, marks, seconds, count = Random(0), {}, 0.0, 0
    entries = diaries(rng)
    # No vector comes from an earlier invocation's cache.
    models = {"embedding": {"cache": False, "threads": 1}}
    with Memory(path, config={"wsd": {"gloss_weight": 0.0}}, models=models) as memory:
        memory.add("This loads the models, which is no part of storing.")
        for goal in (facts // 10, facts):
            while count < goal:
                batch, started = [next(entries) for _ in range(STEP)], time.process_time()
                memory.add(batch)
                seconds += time.process_time() - started
                count = len(memory.facts())
            marks[goal] = 1000 * seconds / count
            progress(f"{count:,} facts after {seconds:.0f} s.")
    with Memory(path, models=models) as memory:
        started = time.process_time()
        memory.retrieve("What is there?")
        opening = time.process_time() - started
        people = [source.id.partition(": ")[2] for source in memory.sources()[1:]]
        found = [person in memory.retrieve(f"Where does {person} live?").text for person in rng.sample(people, 50)]
        latency = after_embedding(memory.retrieve, questions(people, rng))
    return {
        "facts": count,
        "sources": len(people),
        **latency,
        "store_ms_a_fact_at_a_tenth": round(marks[facts // 10], 2),
        "store_ms_a_fact": round(marks[facts], 2),
        "store_ratio": round(marks[facts] / marks[facts // 10], 2),
        "open_seconds": round(opening, 1),
        "file_mb": round(path.stat().st_size / 1e6),
        "found": float(np.mean(found)),
    }


def one_fact_a_source(facts: int) -> dict[str, float]:
    rng, noise, model = Random(1), np.random.default_rng(1), embedder()
    people, passages = [f"{name(rng, 2)} {name(rng)}" for _ in range(facts // 4)], []
    for number in range(facts):
        fact = Fact(subject=rng.choice(people), relation=rng.choice(list(DEEDS)), object=rng.choice(GOODS))
        text = f"{fact.subject} {fact.relation} {fact.object}."
        source = Source(
            text, id=str(number), section=str(number // 10), time=datetime(2020, 1, 1) + timedelta(number // 99)
        )
        passages.append(
            Passage(source, (Span(text, 9, keys_of(fact.subject, fact.object), (), (fact,)),), (source.id,))
        )
    index, config = PassageIndex(model.dimension), complete({}, ())
    index.add(passages, lambda texts: noise.standard_normal((len(texts), model.dimension), np.float32) / 20)
    beliefs = Beliefs(index, config["storage"])

    def retrieve(question: str) -> Any:
        read = read_question(question, (), index, model)
        return Retriever(read, beliefs, model).retrieve(config["retrieval"]).context()

    return after_embedding(retrieve, questions(people, rng))


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--data", help="not used: the texts are generated")
    facts = parser.parse_args().facts
    with tempfile.TemporaryDirectory() as folder:
        figures = stored(Path(folder) / "memory.db", facts)
    figures |= {f"one_fact_a_source_{key}": value for key, value in one_fact_a_source(facts).items()}
    publish(["figure", "value"], figures.items(), figures)


if __name__ == "__main__":
    main()

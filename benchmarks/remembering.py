"""What the memory's benchmarks share: public sets as cases, tuning through the front door, and scoring."""

import asyncio
import pickle
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import CACHE, records
from coevolve import EvolutionEngine, MemoryTask
from coevolve.authoring.templating import Templates
from coevolve.core.space import flat
from coevolve.embeddings.embedder import Embedder
from coevolve.embeddings.factory import open_embedder
from coevolve.memory import language
from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.config import complete
from coevolve.memory.evolving.metrics import retrieval_metrics
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase, question_case
from coevolve.memory.evolving.trial_cache import TrialMemory, shared_trial_cache
from coevolve.memory.interpreter import Interpreter
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.plain import PlainRag

Config = Mapping[str, Mapping[str, Any]]

RANKING = [
    f"retrieval.{name}" for name in (*SIGNAL_WEIGHTS, "synset_filter_strictness", "max_hops", "hop_weight", "hop_carry")
]


@dataclass(frozen=True)
class Dataset:
    """Cases and knowledge bases, in the form that a memory task takes."""

    cases: list[dict[str, Any]]
    bases: dict[str, list[dict[str, Any]]]

    @cached_property
    def questions(self) -> list[QuestionCase]:
        shared = {name: KnowledgeBase.of(sources, name) for name, sources in self.bases.items()}
        return [question_case(case, shared) for case in self.cases]

    def where(self, keep: Sequence[bool] | np.ndarray) -> "Dataset":
        cases = [case for case, kept in zip(self.cases, keep, strict=True) if kept]
        used = {case["knowledge_base"] for case in cases}
        return Dataset(cases, {name: sources for name, sources in self.bases.items() if name in used})

    def without_answers(self) -> "Dataset":
        """Evidence then counts only where it is packed whole."""
        return replace(self, cases=[{k: v for k, v in case.items() if k != "gold_answer"} for case in self.cases])

    def column(self, field: str) -> np.ndarray:
        return np.array([case[field] for case in self.cases])


def locomo(data: Path) -> Dataset:
    """Each turn is a source. The questions are those that have evidence and are not adversarial."""
    bases: dict[str, list[dict[str, Any]]] = {}
    for session in records(data, "locomo", "sessions"):
        for turn in session["turns"]:
            picture = f" [Shares {turn['image_caption']}]" if turn.get("image_caption") else ""
            about = {"author": turn["speaker"], "section": str(session["session"]), "time": session["date"]}
            if text := (turn["text"] + picture).strip():
                bases.setdefault(session["conversation"], []).append({"id": turn["id"], "text": text, **about})
    known = {(name, source["id"]) for name, sources in bases.items() for source in sources}
    cases = [
        _case(each, each["conversation"], evidence, [each["answer"]]) | {"category": each["category"]}
        for each in records(data, "locomo", "questions")
        if each["category"] != "adversarial"
        if (evidence := [turn for turn in each["evidence"] if (each["conversation"], turn) in known])
    ]
    return Dataset(cases, bases)


def musique(data: Path) -> Dataset:
    """All passages are pooled. The supplied triples are not read."""
    passages = [{key: each[key] for key in ("id", "title", "text")} for each in records(data, "musique", "passages")]
    questions = records(data, "musique", "questions")
    cases = [_case(each, "musique", each["evidence"], [each["answer"], *each["aliases"]]) for each in questions]
    return Dataset(cases, {"musique": passages})


def hotpotqa(data: Path) -> Dataset:
    questions = records(data, "hotpotqa", "questions")
    texts = {each["title"]: " ".join(each["sentences"]) for question in questions for each in question["passages"]}
    passages = [{"id": title, "title": title, "text": text} for title, text in sorted(texts.items()) if text.strip()]
    cases = [_case(q, "hotpotqa", sorted({each["title"] for each in q["evidence"]}), [q["answer"]]) for q in questions]
    return Dataset(cases, {"hotpotqa": passages})


def mquake(data: Path) -> tuple[Dataset, Dataset]:
    """The four-hop questions, and a question for each update, which names the source that is `outdated`.

    A knowledge base holds every original fact, and then the updates of as many cases as agree with one another.
    """
    cases = records(data, "mquake", "cases")
    originals = {step["text"] for case in cases for step in case["old_chain"]}
    originals |= {update["old_text"] for case in cases for update in case["updates"]}
    worlds: list[dict[str, str]] = []
    chains, updates = [], {}
    for case in cases:
        own = {update["old_text"]: update["new_text"] for update in case["updates"]}
        agreeing = (n for n, world in enumerate(worlds) if all(world.get(old, new) == new for old, new in own.items()))
        if (number := next(agreeing, len(worlds))) == len(worlds):
            worlds.append({})
        worlds[number] |= own
        asked, base = {"id": case["id"], "question": case["questions"][0]}, f"mquake-{number}"
        chains.append(_case(asked, base, [f"new: {text}" for text in own.values()], [case["new_answer"]]))
        for each in case["updates"]:
            asked = {"id": f"{base}: {each['new_text']}", "question": each["question"]}
            updates[asked["id"]] = _case(asked, base, [f"new: {each['new_text']}"], []) | {"outdated": each["old_text"]}
    stored = [{"id": text, "text": text} for text in sorted(originals)]
    bases = {
        f"mquake-{number}": stored + [{"id": f"new: {text}", "text": text} for text in sorted(set(world.values()))]
        for number, world in enumerate(worlds)
    }
    return Dataset(chains, bases), Dataset(list(updates.values()), bases)


def _case(record: Mapping[str, Any], base: str, evidence: list[str], answers: list[Any]) -> dict[str, Any]:
    golds = [str(answer) for answer in answers if answer is not None]
    return {
        "id": record["id"],
        "query": record["question"],
        "knowledge_base": base,
        "evidence": evidence,
        "gold_answer": golds,
    }


@cache
def embedder() -> Embedder:
    return open_embedder()


@contextmanager
def readings_on_disk() -> Iterator[None]:
    """Keep what the language stages made between invocations, for as long as their code stays the same."""
    code = b"".join(path.read_bytes() for path in sorted(Path(language.__file__).parent.glob("*.py")))
    path, stage_cache = (
        CACHE / "readings" / f"{blake2b(code, digest_size=8).hexdigest()}.pickle",
        shared_trial_cache().stage_cache,
    )
    if path.exists():
        stage_cache.results.update(pickle.loads(path.read_bytes()))
    before = sum(map(len, stage_cache.results.values()))
    try:
        yield
    finally:
        if sum(map(len, stage_cache.results.values())) > before:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                pickle.dump(stage_cache.results, draft)
            Path(draft.name).replace(path)


def changed(config: Config, **retrieval: Any) -> Config:
    return {**config, "retrieval": {**config.get("retrieval", {}), **retrieval}}


def top(lines: int) -> Config:
    """The defaults, but with room for this many whole passages and no more."""
    whole = {"context_packing_strategy": "sentence_context", "token_budget": 8192, "excerpt_tokens": 1024}
    return {"retrieval": {**whole, "max_triples": lines, "min_relevance": 0.0}}


def tuned(train: Dataset, start: Config, *, trials: int, seed: int) -> Config:
    """The champion of a memory task that sees only these cases, and evolves the ranking for recall."""
    task = MemoryTask(
        cases=train.cases,
        knowledge_bases=train.bases,
        config=start,
        evolve=RANKING,
        objectives=["retrieval_recall"],
        holdout=0,
        budget={"trials": trials},
    )
    engine = EvolutionEngine(seed=seed, method="distribution", max_generations=1000, patience=None)
    with tempfile.TemporaryDirectory() as out:
        return engine.run(task, out=out).best_config.config


def interpreter(config: Config) -> Interpreter:
    return Interpreter(
        config=complete(flat(config), ()),
        embedder=embedder(),
        chat={},
        stage_cache=shared_trial_cache().stage_cache,
        templates=Templates(),
        warn=progress,
    )


def remembered(dataset: Dataset, config: Config) -> list[Packed]:
    memory = TrialMemory(interpreter(config), shared_trial_cache())

    async def retrieve() -> list[Packed]:
        return [await memory.retrieve(question) for question in dataset.questions]

    return asyncio.run(retrieve())


@cache
def _plain_rag(base: KnowledgeBase) -> PlainRag:
    return PlainRag(base.sources, embedder())


def plainly(dataset: Dataset, method: str, *, token_budget: int, top_k: int = 1000) -> list[Packed]:
    return [
        _plain_rag(each.base).retrieve(each.query, method=method, top_k=top_k, token_budget=token_budget)
        for each in dataset.questions
    ]


def recall(dataset: Dataset, contexts: Sequence[Packed], token_budget: int) -> np.ndarray:
    """For each question. The text of each context is counted again, and must keep to the budget."""
    if (longest := max(embedder().count_tokens(packed.text) for packed in contexts)) > token_budget:
        raise AssertionError(f"A context has {longest} tokens, above the budget of {token_budget}.")
    pairs = zip(dataset.questions, contexts, strict=True)
    return np.array([retrieval_metrics(question, packed)[0]["retrieval_recall"] for question, packed in pairs])


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

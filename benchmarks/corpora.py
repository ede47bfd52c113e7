"""The texts and questions of the memory's benchmarks, in the form that a memory task takes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import records
from coevolve.memory.evolving.questions import KnowledgeBase, QuestionCase, question_case
from coevolve.memory.words import terms

QUESTIONS = Path(__file__).parent / "questions"
# How many users a set of chats has. Each has one conversation on every topic.
USERS = 5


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

    def sample(self, most: int | None) -> "Dataset":
        """Evenly spaced cases."""
        places = np.linspace(0, len(self.cases) - 1, most or len(self.cases)).round()
        return self.where(np.isin(np.arange(len(self.cases)), places))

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


def musique_steps(data: Path) -> Dataset:
    """A passage counts if the context keeps the answer that it gives to its step, and otherwise only if it is whole."""
    dataset = musique(data)
    texts = {source["id"]: source["text"] for source in dataset.bases["musique"]}
    cases = []
    for case, record in zip(dataset.cases, records(data, "musique", "questions"), strict=True):
        answers = {s["passage"]: s["answer"] for s in record["steps"] if s["answer"] in texts.get(s["passage"], "")}
        cases.append(case | {"evidence": {source: answers.get(source, "") for source in case["evidence"]}})
    return replace(dataset, cases=cases)


def xquad(data: Path) -> Dataset:
    """All passages are pooled. The context must keep the answer, with the word on either side of it in its sentence."""
    passages = {each["id"]: each for each in records(data, "xquad", "passages")}
    cases = []
    for each in records(data, "xquad", "questions"):
        text, start = passages[each["passage"]]["text"], each["answer_start"]
        before = re.search(r"(\w+ )?\S*$", text[:start])[0]
        after = re.match(r"( \w+)?", text[start + len(each["answer"]) :])[0]
        cases.append(_case(each, "xquad", {each["passage"]: before + each["answer"] + after}, [each["answer"]]))
    sources = [{"id": p["id"], "title": p["article"].replace("_", " "), "text": p["text"]} for p in passages.values()]
    return Dataset(cases, {"xquad": sources})


def markdown_docs(checkout: Path) -> Dataset:
    """From a checkout of encode/httpx. Each file of its `docs` is a source."""
    files = {path.relative_to(checkout / "docs").as_posix(): path for path in sorted(checkout.glob("docs/**/*.md"))}
    sources = [{"id": name, "title": name, "text": path.read_text(encoding="utf-8")} for name, path in files.items()]
    asked = enumerate(written("httpx_docs"))
    return Dataset([_case({"id": n, **q}, "docs", {q["file"]: q["phrase"]}, []) for n, q in asked], {"docs": sources})


def assistant_chats(checkout: Path) -> Dataset:
    """From a checkout of amazon-science/PrefEval: a preference, let fall in a chat, bears on a later request.

    The evidence is the user's turn that shares most terms with the stated preference, and it must be packed whole.
    """
    bases: dict[str, list[dict[str, Any]]] = {}
    cases = []
    for path in sorted(checkout.glob("benchmark_dataset/implicit_preference/persona-driven/*.json")):
        for user, record in enumerate(json.loads(path.read_bytes())[:USERS]):
            turns = [
                {"id": f"{path.stem} {number} {role}", "role": role, "content": text, "section": path.stem}
                for number, exchange in record["conversation"].items()
                for role, text in exchange.items()
                if text
            ]
            bases.setdefault(f"user {user}", []).extend(turns)
            preferred, own = set(terms(record["preference"])), [turn for turn in turns if turn["role"] == "user"]
            evidence = max(own, key=lambda turn: len(preferred.intersection(terms(turn["content"]))))
            cases.append(_case({"id": f"{path.stem} {user}", **record}, f"user {user}", [evidence["id"]], []))
    return Dataset(cases, bases)


def written(name: str) -> list[dict[str, Any]]:
    """The model-written records in `questions`."""
    return [json.loads(line) for line in (QUESTIONS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def _case(
    record: Mapping[str, Any], base: str, evidence: list[str] | dict[str, str], answers: list[Any]
) -> dict[str, Any]:
    golds = [str(answer) for answer in answers if answer is not None]
    return {
        "id": record["id"],
        "query": record["question"],
        "knowledge_base": base,
        "evidence": evidence,
        "gold_answer": golds,
    }

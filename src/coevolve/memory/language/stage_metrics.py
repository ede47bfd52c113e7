"""Scoring one language stage alone, on cases of its own kind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from coevolve.memory.facts import Source
from coevolve.memory.language.background import subject_key
from coevolve.memory.language.decomposition import Decomposer
from coevolve.memory.language.matching import matched, worded
from coevolve.memory.language.weighting import Discourse
from coevolve.memory.language.wordnet import wordnet
from coevolve.memory.language.wsd import Senses, WordSenses
from coevolve.memory.stages import Config, Results, StageMetric, Tools

Case = Mapping[str, Any]
KEY_EXAMPLE = '{"bank": "bank%1:17:01::"}'


class SenseMetric:
    """`senses` maps words of `text` to a WordNet 3.0 sense key, or to a list of keys of which any is right."""

    field = "senses"

    def check(self, case: Case) -> None:
        for word, keys in _answers(case, self.field, KEY_EXAMPLE).items():
            _check_keys(self.field, word, keys)

    async def score(self, case: Case, config: Config, tools: Tools, results: Results) -> dict[str, Any]:
        (senses,) = await results(WordSenses(), [_source(case)])
        found = [(word.text, word.start, word.branches[0].synset) for word in senses.words]
        accuracy, feedback = _marked(case, self.field, found)
        return {
            "wsd_accuracy": accuracy,
            "llm_call_rate": sum(word.asked for word in senses.words) / max(1, len(senses.words)),
            "latency": senses.seconds,
            "feedback": feedback,
        }


class DecompositionMetric:
    """`facts` lists, as plain statements, all that `text` states, takes for granted and implies."""

    field = "facts"

    def check(self, case: Case) -> None:
        _source(case)
        if not (_is_texts(case.get("facts")) and case["facts"]):
            raise ValueError('facts must list one statement or more. Write it like ["Ana used to cycle"].')

    async def score(self, case: Case, config: Config, tools: Tools, results: Results) -> dict[str, Any]:
        source, expected = _source(case), case["facts"]
        (decomposition,) = await results(Decomposer(), [source])
        facts = Discourse().weigh(source, Senses(), decomposition, config["weighting"], tools).facts
        pairs = matched([(worded(fact), worded(fact, time=True)) for fact in facts], expected, tools.embedder)
        missed = [f"Missed: {text}." for place, text in enumerate(expected) if place not in pairs]
        extra = [f"Not expected: {worded(fact)}." for place, fact in enumerate(facts) if place not in pairs.values()]
        return {
            "decomposition_f1": 2 * len(pairs) / (len(expected) + len(facts)),
            "decomposition_completeness": len(pairs) / len(expected),
            "decomposition_precision": len(pairs) / len(facts) if facts else 0.0,
            "feedback": " ".join(missed + extra),
        }


class WeightingMetric:
    """`readings` maps words of `text` to the right referent or sense key, once `knowledge_base` has been read."""

    field = "readings"

    def check(self, case: Case) -> None:
        for word, readings in _answers(case, self.field, '{"she": "Ana"}').items():
            _check_keys(self.field, word, [reading for reading in readings if "%" in reading])
        if not _is_texts(case.get("knowledge_base", [])):
            raise ValueError("knowledge_base must be a list of the texts that are read first.")

    async def score(self, case: Case, config: Config, tools: Tools, results: Results) -> dict[str, Any]:
        texts = [*map(Source, case.get("knowledge_base", ())), _source(case)]
        sources = [replace(source, section="case") for source in texts]
        senses, parts = await results(WordSenses(), sources), await results(Decomposer(), sources)
        discourse, settings = Discourse(), config["weighting"]
        for earlier in zip(sources[:-1], senses, parts, strict=False):
            reading = discourse.weigh(*earlier, settings, tools)
            discourse.note(earlier[0], reading)
        choices = [
            *discourse.senses(sources[-1], senses[-1], settings),
            *discourse.referents(sources[-1], parts[-1], settings, tools),
        ]
        accuracy, feedback = _marked(case, self.field, [(c.word, c.start, c.reading) for c in choices])
        return {"branch_prediction_accuracy": accuracy, "feedback": feedback}


STAGE_METRICS: dict[str, StageMetric] = {
    "wsd": SenseMetric(),
    "decomposition": DecompositionMetric(),
    "weighting": WeightingMetric(),
}


def _marked(case: Case, field: str, found: Sequence[tuple[str, int, str]]) -> tuple[float, str]:
    """The share of the case's words that were read rightly, each where it first stands, and what was wrong."""
    answers, wrong = _answers(case, field, ""), []
    for word, right in answers.items():
        place = _place(word, case["text"])
        given = next((reading for text, start, reading in found if start <= place < start + len(text)), None)
        if given is None or _meaning(given) not in map(_meaning, right):
            wrong.append(f'"{word}" is {_shown(right[0])}, but was read as {_shown(given) if given else "nothing"}.')
    return 1 - len(wrong) / len(answers), " ".join(wrong)


def _meaning(reading: str) -> object:
    sense = wordnet().sense(reading)
    return sense.address if sense else subject_key(reading)


def _shown(reading: str) -> str:
    sense = wordnet().sense(reading)
    return f"({wordnet().synset(sense.address).definition})" if sense else reading


def _place(word: str, text: str) -> int:
    match = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE)
    return match.start() if match else -1


def _answers(case: Case, field: str, example: str) -> dict[str, list[str]]:
    text, given = _source(case).text, case.get(field)
    listed = given.items() if isinstance(given, Mapping) else ()
    answers = {word: [right] if isinstance(right, str) else right for word, right in listed}
    if not answers or not all(isinstance(word, str) and right and _is_texts(right) for word, right in answers.items()):
        raise ValueError(f"{field} must map one word or more to the right answer. Write it like {example}.")
    for word in answers:
        if _place(word, text) < 0:
            raise ValueError(f"{field} names {word!r}, which is not in text. Spell it as it stands there.")
    return answers


def _check_keys(field: str, word: str, keys: Sequence[str]) -> None:
    for key in keys:
        if wordnet().sense(key) is None:
            known = [sense.key for sense in wordnet().senses(key.partition("%")[0]) or wordnet().senses(word)]
            fix = f"Choose from: {', '.join(known[:12])}." if known else f"Write it like {KEY_EXAMPLE}."
            raise ValueError(f"{field} gives {word!r} the sense {key!r}, which is no key of WordNet 3.0. {fix}")


def _is_texts(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, str) and each.strip() for each in value)


def _source(case: Case) -> Source:
    text, author, time = case.get("text"), case.get("author") or "", case.get("time")
    if not isinstance(text, str) or not text.strip():
        raise ValueError("text is missing. Give the sentence or passage to read.")
    if not isinstance(author, str):
        raise ValueError(f"author is {author!r}, but it must be a name.")
    try:
        when = time and datetime.fromisoformat(time.isoformat() if isinstance(time, date) else time)
    except (TypeError, ValueError):
        raise ValueError(f"time is {time!r}, which is no date. Write it like 2024-05-07.") from None
    return Source(text, author=author, time=when or None)

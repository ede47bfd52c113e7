"""The stages for English, put together."""

from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.memory.facts import Reading, Sense, Sentence, Source
from coevolve.memory.language.parsing import parse
from coevolve.memory.language.triples import names, stated
from coevolve.memory.stages import Settings, Tools


@dataclass(frozen=True, slots=True)
class Senses:
    chosen: tuple[Sense, ...] = ()


class WordSenses:
    name, revision, embeds, result = "wsd", 0, False, Senses

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        return {}

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[Senses]:
        return [Senses() for _ in sources]


class Decomposer:
    name, revision, embeds, result = "decomposition", 0, False, Reading

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        return {}

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[Reading]:
        readings = []
        for source, doc in zip(sources, parse([source.text for source in sources]), strict=True):
            spans = [span for span in doc.sents if span.text.strip()]
            sentences = tuple(Sentence(span.start_char, span.end_char, names(span)) for span in spans)
            facts = tuple(fact for index, span in enumerate(spans) for fact in stated(span, index, source))
            readings.append(Reading(sentences, facts))
        return readings


class Discourse:
    def weigh(
        self, source: Source, senses: Senses, decomposition: Reading, settings: Settings, tools: Tools
    ) -> Reading:
        return decomposition

    def note(self, source: Source, reading: Reading) -> None:
        pass


class English:
    wsd = WordSenses()
    decomposition = Decomposer()

    def background(self) -> Discourse:
        return Discourse()

    def senses(self, result: Senses) -> tuple[Sense, ...]:
        return result.chosen

"""The way of a source through the stages, each cached by what it depends on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, TypeVar

from coevolve.authoring.templating import Templates
from coevolve.core.identity import content_id
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.components import FIRST_MODEL
from coevolve.memory.encode.abstraction import Abstraction, Clusters, Member, abstract
from coevolve.memory.encode.encoder import Encoder
from coevolve.memory.encode.units import Unit
from coevolve.memory.facts import Reading, Source
from coevolve.memory.indexing.index import Embed, Index
from coevolve.memory.indexing.passages import Passage, passages_of, spans_of
from coevolve.memory.language.english import English
from coevolve.memory.retrieval.question import Question, read_question
from coevolve.memory.stages import Ask, Background, Config, Language, Stage, Tools
from coevolve.memory.storage.cache import StageCache, Version

T = TypeVar("T")

LANGUAGE: Language = English()
# Raise it when the same results of wsd and decomposition would now be weighed into another reading.
READING_REVISION = 1
# Sources go through the stages this many at a time. With a chat model they are few, so that little paid work is
# unsaved when an add is interrupted.
BATCH, PAID_BATCH = 128, 4


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    """The stages under one configuration. `chat` holds the chat models by name; the first reads the language."""

    config: Config
    embedder: Embedder
    chat: Mapping[str, Ask]
    stage_cache: StageCache
    templates: Templates
    warn: Callable[[str], None]

    @property
    def embed(self) -> Embed:
        return partial(self.stage_cache.embed, self.embedder)

    def tools(self, stage: str) -> Tools:
        return Tools(self.embedder, self.chat.get(self._model(stage)), self.warn)

    def _model(self, stage: str) -> str:
        wanted = self.config[stage].get("llm_model", FIRST_MODEL)
        return str(wanted) if wanted in self.chat else next(iter(self.chat), "")

    def version(self, stage: Stage[Any]) -> Version:
        settings, model = self.config[stage.name], self._model(stage.name)
        key = content_id(stage.revision, dict(stage.relevant(settings, chat=False)), stage.embeds and self.embedder.key)
        return Version(stage.name, key, model and content_id(model, dict(stage.relevant(settings, chat=True))))

    @property
    def reading_version(self) -> Version:
        wsd, decomposition = self.version(LANGUAGE.wsd), self.version(LANGUAGE.decomposition)
        key = content_id(READING_REVISION, wsd.key, decomposition.key, dict(self.config["weighting"]))
        return Version("reading", key, wsd.chat + decomposition.chat)

    async def results(self, stage: Stage[T], sources: Sequence[Source]) -> list[T]:
        version, settings = self.version(stage), self.config[stage.name]
        known = self.stage_cache.fetch(version, stage.result, sources)
        missing = [source for source in dict.fromkeys(sources) if source not in known]
        size = settings.get("batch_size", PAID_BATCH) if self.chat else BATCH
        for batch in (missing[start : start + size] for start in range(0, len(missing), size)):
            made = dict(zip(batch, await stage.run(batch, settings, self.tools(stage.name)), strict=True))
            self.stage_cache.keep(version, stage.result, made)
            known |= made
        return [known[source] for source in sources]

    async def read(
        self, sources: Sequence[Source], background: Background, known: Mapping[Source, Reading]
    ) -> list[Reading]:
        """Each source is read against those before it, and noted in the background. `known` readings are only noted."""
        readings = []
        for batch in (sources[start : start + BATCH] for start in range(0, len(sources), BATCH)):
            unread = [source for source in batch if source not in known]
            stages = await self.results(LANGUAGE.wsd, unread), await self.results(LANGUAGE.decomposition, unread)
            open_branches = dict(zip(unread, zip(*stages, strict=True), strict=True))
            for source in batch:
                reading = known.get(source) or background.weigh(
                    source, *open_branches[source], self.config["weighting"], self.tools("weighting")
                )
                background.note(source, reading)
                readings.append(reading)
        return readings

    def clusters(self) -> Clusters:
        return Clusters(self.embedder.dimension, self.config["encode"]["min_abstraction_units"])

    async def passages(
        self, sources: Sequence[Source], readings: Sequence[Reading], clusters: Clusters
    ) -> list[Passage]:
        """The passages of each source, and after those of an experience, what was distilled from it."""
        experiences = [source for source in sources if source.experience]
        units = dict(zip(experiences, await self.results(Encoder(self.templates), experiences), strict=True))
        passages = []
        for source, reading in zip(sources, readings, strict=True):
            passages += passages_of(source, reading, self.embedder)
            if source.experience:
                passages += [self._passage(unit, source, (source.id,)) for unit in units[source].found]
                made = await self._abstractions(source, units[source].found, clusters)
                passages += [self._passage(each.unit, source, each.origins) for each in made]
        return passages

    def _passage(self, unit: Unit, source: Source, origins: tuple[str, ...]) -> Passage:
        own = replace(source, text=str(unit), id=content_id(source.id, str(unit)), author="", section="")
        return Passage(own, tuple(spans_of(own.text, self.embedder)), origins, whole=False)

    async def _abstractions(self, source: Source, units: Sequence[Unit], clusters: Clusters) -> list[Abstraction]:
        settings, model = self.config["encode"], self._model("encode")
        if not (settings["enable_abstractions"] and "abstraction" in settings["encoding_strategies"]):
            return []
        asking = (
            model,
            settings["temperature"],
            settings["max_output_tokens"],
            self.templates.fingerprint("abstraction"),
        )
        made: list[Abstraction] = []
        for unit, vector in zip(units, self.embed([(source.id, unit.text) for unit in units]), strict=True):
            if members := clusters.join(Member(source.id, unit.text), vector):
                key = content_id([(member.source, member.text) for member in members])
                version = Version(f"abstraction {len(made)}", key, model and content_id(asking))
                found = self.stage_cache.fetch(version, Abstraction, [source])
                if not found:
                    found[source] = await abstract(members, settings, self.tools("encode"), self.templates)
                    self.stage_cache.keep(version, Abstraction, found)
                made.append(found[source])
        return made

    async def question(self, text: str, index: Index, today: date | None = None) -> Question:
        """A question's senses are chosen with no chat model, so that retrieval is fast and free."""
        (senses,) = await LANGUAGE.wsd.run([Source(text)], self.config["wsd"], Tools(self.embedder, None, self.warn))
        return read_question(text, LANGUAGE.senses(senses), index, self.embedder, today)

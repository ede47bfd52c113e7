"""The stages under one configuration, each cached by what it depends on."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from coevolve.authoring.templating import Templates
from coevolve.core.identity import content_id
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.components import FIRST_MODEL
from coevolve.memory.encode.encoder import ExperienceEncoder
from coevolve.memory.facts import Reading, Sense, Source
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.parts import Part
from coevolve.memory.language.english import English
from coevolve.memory.retrieval.question import Question, read_question
from coevolve.memory.stages import Ask, Background, Config, Language, Stage, Tools
from coevolve.memory.storage.cache import StageCache, Version
from coevolve.memory.storage.derived import EntryVersions

T = TypeVar("T")

LANGUAGE: Language = English()
# Raise the first when the same results of wsd and decomposition would now be weighed into another reading, and the
# second when the same reading would now give other passages or entries.
READING_REVISION, ENTRY_REVISION = 2, 1
# Parts go through a stage this many at a time. With a chat model they are few, so that little paid work is unsaved
# when an add is interrupted.
BATCH, PAID_BATCH = 128, 4


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    """`chat` holds the chat models by name; the first reads the language."""

    config: Config
    embedder: Embedder
    chat: Mapping[str, Ask]
    stage_cache: StageCache
    templates: Templates
    warn: Callable[[str], None]

    @property
    def uses_senses(self) -> bool:
        """Choosing senses takes most of the time of storing, so it is left out where retrieval would ignore them."""
        retrieval = self.config["retrieval"]
        return bool(retrieval["synset_filter_strictness"]) and retrieval["search_method"] != "semantic"

    @property
    def rules_on_conflicts(self) -> bool:
        return bool(self.chat) and self.config["storage"]["on_conflict"] == "latest_wins"

    def tools(self, stage: str) -> Tools:
        return Tools(self.embedder, self.chat.get(self.model(stage)), self.warn)

    def model(self, stage: str) -> str:
        """The name of the chat model that a stage asks, and "" with none."""
        wanted = self.config[stage].get("llm_model", FIRST_MODEL)
        return str(wanted) if wanted in self.chat else next(iter(self.chat), "")

    def version(self, stage: Stage[Any]) -> Version:
        settings, model = self.config[stage.name], self.model(stage.name)
        key = content_id(stage.revision, dict(stage.relevant(settings, chat=False)), stage.embeds and self.embedder.key)
        return Version(stage.name, key, model and content_id(model, dict(stage.relevant(settings, chat=True))))

    @property
    def reading_version(self) -> Version:
        stages = [self.version(stage) for stage in (LANGUAGE.decomposition, *[LANGUAGE.wsd] * self.uses_senses)]
        key = content_id(READING_REVISION, [stage.key for stage in stages], dict(self.config["weighting"]))
        return Version("reading", key, "".join(stage.chat for stage in stages))

    @property
    def entry_versions(self) -> EntryVersions:
        reading, encoding = self.reading_version, self.version(ExperienceEncoder(self.templates))
        key = content_id(ENTRY_REVISION, reading.key, self.embedder.key)
        chat = reading.chat + "rulings" * self.rules_on_conflicts
        distilling = content_id(key, encoding.key, self.abstraction_size)
        return EntryVersions(Version("entries", key, chat), Version("entries", distilling, chat + encoding.chat))

    @property
    def abstraction_size(self) -> int:
        """How many related units make an abstraction, and 0 where none are made."""
        settings = self.config["encode"]
        wanted = settings["enable_abstractions"] and "abstraction" in settings["encoding_strategies"]
        return int(settings["min_abstraction_units"]) if wanted else 0

    async def results(self, stage: Stage[T], parts: Sequence[Part]) -> list[T]:
        version, settings = self.version(stage), self.config[stage.name]
        known = self.stage_cache.fetch(version, stage.result, parts)
        missing = [part for part in dict.fromkeys(parts) if part not in known]
        size = settings.get("batch_size", PAID_BATCH) if self.chat else BATCH
        for batch in (missing[start : start + size] for start in range(0, len(missing), size)):
            found = await stage.run([part.prose for part in batch], settings, self.tools(stage.name))
            self.stage_cache.keep(version, stage.result, made := dict(zip(batch, found, strict=True)))
            known |= made
        return [known[part] for part in parts]

    async def result(self, version: Version, kind: type[T], part: Part, make: Callable[[], Awaitable[T]]) -> T:
        """For work that depends on more than the part, all of which is in `version`."""
        found = self.stage_cache.fetch(version, kind, [part])
        if not found:
            self.stage_cache.keep(version, kind, found := {part: await make()})
        return found[part]

    async def read(self, parts: Sequence[Part], background: Background) -> list[Reading]:
        """Each part is read against those before it, and noted in the background."""
        senses = await self.results(LANGUAGE.wsd, parts) if self.uses_senses else [LANGUAGE.wsd.result()] * len(parts)
        decompositions, readings = await self.results(LANGUAGE.decomposition, parts), []
        settings, tools = self.config["weighting"], self.tools("weighting")
        for part, own_senses, decomposition in zip(parts, senses, decompositions, strict=True):
            readings.append(background.weigh(part.prose, own_senses, decomposition, settings, tools))
            background.note(part.source, readings[-1])
        return readings

    async def question(self, text: str, index: PassageIndex, *, today: date | None = None, asker: str = "") -> Question:
        """A question's senses are chosen with no chat model, so that retrieval is fast and free."""
        senses: tuple[Sense, ...] = ()
        if self.uses_senses:
            tools = Tools(self.embedder, None, self.warn)
            senses = LANGUAGE.senses((await LANGUAGE.wsd.run([Source(text)], self.config["wsd"], tools))[0])
        return read_question(text, senses, index, self.embedder, today=today, asker=asker)

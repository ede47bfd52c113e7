"""The way of a scope's parts through the stages, and into its index."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from coevolve.core.identity import content_id
from coevolve.memory.conflicts import ConflictRuling, nearest_statements, ruling_on
from coevolve.memory.encode.abstraction import Abstraction, ClusterMember, Clusters, abstract
from coevolve.memory.encode.encoder import ExperienceEncoder
from coevolve.memory.encode.units import Unit
from coevolve.memory.facts import Reading, Source
from coevolve.memory.indexing.entries import Indexed, entry_of, texts_to_embed
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.parts import Part
from coevolve.memory.indexing.passages import Passage, passages_of, spans_of
from coevolve.memory.interpreter import LANGUAGE, Interpreter
from coevolve.memory.storage.cache import Version


class Indexer:
    """`background` and `clusters` are what later parts are read against."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.index, self.background = PassageIndex(interpreter.embedder.dimension), LANGUAGE.background()
        self._interpreter, self._cache = interpreter, interpreter.stage_cache
        self._clusters = Clusters(interpreter.embedder.dimension, interpreter.abstraction_size)

    def add(self, indexed: Sequence[Indexed]) -> None:
        self.index.add(indexed, partial(self._cache.embed_words, self._interpreter.embedder))

    async def read(self, parts: Sequence[Part]) -> list[tuple[Reading, Indexed]]:
        """Interpret the parts and add them, in order."""
        readings, embedder = await self._interpreter.read(parts, self.background), self._interpreter.embedder
        firsts = {part: Part.whole(part.source, part.position) for part in parts if not part.number}
        distilled = await self.distil([whole for whole in firsts.values() if whole.source.experience])
        passages = {
            part: passages_of(part, reading, embedder) + (distilled.get(firsts[part], []) if part in firsts else [])
            for part, reading in zip(parts, readings, strict=True)
        }
        vectors = self._cache.embed(embedder, {part: texts_to_embed(own) for part, own in passages.items()})
        indexed = [
            Indexed(part.position, [entry_of(passage, part) for passage in own], own, rows)
            for (part, own), rows in zip(passages.items(), vectors, strict=True)
        ]
        if self._interpreter.rules_on_conflicts:
            for part, each in zip(parts, indexed, strict=True):
                await self._rule(part, passages[part], each)
                self.add([each])
        else:
            self.add(indexed)
        return list(zip(readings, indexed, strict=True))

    async def distil(self, experiences: Sequence[Part]) -> dict[Part, list[Passage]]:
        """The units of each whole experience, and the abstractions that they complete."""
        found = await self._interpreter.results(ExperienceEncoder(self._interpreter.templates), experiences)
        return {
            part: [self._passage(unit, part.source, (part.source.id,)) for unit in units.found]
            + [self._passage(each.unit, part.source, each.origins) for each in await self._abstract(part, units.found)]
            for part, units in zip(experiences, found, strict=True)
        }

    def _passage(self, unit: Unit, source: Source, origins: tuple[str, ...]) -> Passage:
        own = replace(source, text="", id=content_id(source.id, str(unit)), author="", section="")
        return Passage(own, tuple(spans_of(str(unit), self._interpreter.embedder)), origins, whole=False)

    async def _abstract(self, part: Part, units: Sequence[Unit]) -> list[Abstraction]:
        interpreter = self._interpreter
        if not interpreter.abstraction_size:
            return []
        settings, model, templates = interpreter.config["encode"], interpreter.model("encode"), interpreter.templates
        asking = model, settings["temperature"], settings["max_output_tokens"], templates.fingerprint("abstraction")
        texts = dict.fromkeys((unit.text for unit in units), part.position)
        made: list[Abstraction] = []
        for text, vector in zip(texts, self._cache.embed_words(interpreter.embedder, texts), strict=True):
            if members := self._clusters.join(ClusterMember(part.source.id, text), vector):
                key = content_id([(member.source, member.text) for member in members])
                version = Version(f"abstraction {len(made)}", key, model and content_id(asking))
                make = partial(abstract, members, settings, interpreter.tools("encode"), templates)
                made.append(await interpreter.result(version, Abstraction, part, make))
        return made

    async def _rule(self, part: Part, passages: Sequence[Passage], indexed: Indexed) -> None:
        """Have the model say which earlier statements each passage outdates, and put that in its entry."""
        interpreter, row = self._interpreter, 0
        tools, asking = interpreter.tools("storage"), interpreter.templates.fingerprint("conflicts")
        for number, (passage, entry) in enumerate(zip(passages, indexed.entries, strict=True)):
            vectors, row = indexed.vectors[row + 1 : row + 1 + len(passage.spans)], row + 1 + len(passage.spans)
            if earlier := nearest_statements(passage, vectors, entry.written, self.index):
                key = content_id([other.key(span) for other, span in earlier], passage.key(0))
                version = Version(f"conflicts {number}", key, content_id(interpreter.model("storage"), asking))
                make = partial(ruling_on, passage, earlier, tools, interpreter.templates)
                ruling = await interpreter.result(version, ConflictRuling, part, make)
                entry.replaces.extend(ruling.replaces)
                entry.keeps.extend(ruling.keeps)

"""The file's sources, interpreted and indexed in this process."""

import asyncio

from coevolve.memory.facts import Reading
from coevolve.memory.indexing.beliefs import Beliefs
from coevolve.memory.indexing.index import Index
from coevolve.memory.interpreter import BATCH, LANGUAGE, Interpreter
from coevolve.memory.storage.file import MemoryFile


class Knowledge:
    """It follows the file as sources are added, by any process. A removal outdates it: make another."""

    def __init__(self, file: MemoryFile, interpreter: Interpreter) -> None:
        self.removals = file.removals
        self.index = Index(interpreter.embedder.dimension)
        self.beliefs = Beliefs(self.index, interpreter.config["storage"])
        self._file, self._interpreter = file, interpreter
        self._background, self._clusters = LANGUAGE.background(), interpreter.clusters()
        self._position = 0

    async def catch_up(self) -> None:
        """Take in the later sources, and work out whatever the file lacks for them or holds in an outdated version."""
        interpreter, overflowed = self._interpreter, self.beliefs.overflow
        while batch := self._file.sources(self._position, BATCH):
            sources, version = [source for _, source in batch], interpreter.reading_version
            known = self._file.fetch(version, Reading, sources)
            readings = await interpreter.read(sources, self._background, known)
            if made := {source: each for source, each in zip(sources, readings, strict=True) if source not in known}:
                self._file.keep(version, Reading, made)
            self.index.add(await interpreter.passages(sources, readings, self._clusters), interpreter.embed)
            self.beliefs.catch_up()
            self._position = batch[-1][0]
            await asyncio.sleep(0)  # With no chat model nothing else waits, and only a wait can be cancelled.
        if self.beliefs.overflow and not overflowed:
            storage = interpreter.config["storage"]
            interpreter.warn(
                f"The memory holds more than its storage.capacity of {storage['capacity']:,} facts, so the "
                f"{storage['forget_first'].replace('_', ' ')} are not recalled. Their sources stay in the file."
            )

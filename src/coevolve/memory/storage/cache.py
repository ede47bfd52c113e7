"""Where the results of stages are kept, so that each is worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Source

T = TypeVar("T")

# Of each stage, the versions used last are kept: enough for a population and its children.
VERSIONS = 32


class Version(NamedTuple):
    """All that a result depends on besides its source. `chat` is the part that needs a chat model, and is empty with
    none."""

    stage: str
    key: str
    chat: str = ""


class StageCache(Protocol):
    def fetch(self, version: Version, kind: type[T], sources: Sequence[Source]) -> dict[Source, T]:
        """The results that are cached."""

    def keep(self, version: Version, kind: type[T], results: dict[Source, T]) -> None: ...

    def embed(self, embedder: Embedder, texts: Sequence[tuple[str, str]]) -> Vectors:
        """A vector for each pair of a source's id and a text from that source."""


@dataclass
class InMemoryCache:
    """A cache that lasts as long as the process. It holds many versions, as a tuning run moves among them."""

    results: dict[Version, dict[Source, Any]] = field(default_factory=dict)
    vectors: dict[str, dict[str, Vectors]] = field(default_factory=dict)

    def fetch(self, version: Version, kind: type[T], sources: Sequence[Source]) -> dict[Source, T]:
        if known := self.results.pop(version, {}):
            self.results[version] = known
        return {source: known[source] for source in sources if source in known}

    def keep(self, version: Version, kind: type[T], results: dict[Source, T]) -> None:
        self.results[version] = self.results.pop(version, {})
        self.results[version].update(results)
        for old in [each for each in self.results if each.stage == version.stage][:-VERSIONS]:
            del self.results[old]

    def embed(self, embedder: Embedder, texts: Sequence[tuple[str, str]]) -> Vectors:
        known = self.vectors.setdefault(embedder.key, {})
        if missing := [text for _, text in texts if text not in known]:
            known.update(zip(missing, embedder.embed(missing), strict=True))
        return np.array([known[text] for _, text in texts], np.float32).reshape(-1, embedder.dimension)

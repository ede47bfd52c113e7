"""Where the results of stages are kept, so that each is worked out once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.indexing.parts import Part

T = TypeVar("T")

# Of each stage, the versions used last are kept: enough for a population and its children.
VERSIONS = 32


class Version(NamedTuple):
    """All that a result depends on besides its text. `chat` is the part that needs a chat model, and is empty with
    none."""

    stage: str
    key: str
    chat: str = ""


class StageCache(Protocol):
    def fetch(self, version: Version, kind: type[T], parts: Sequence[Part]) -> dict[Part, T]:
        """The results that are cached."""

    def keep(self, version: Version, kind: type[T], results: dict[Part, T]) -> None: ...

    def embed(self, embedder: Embedder, texts: Mapping[Part, Sequence[str]]) -> list[Vectors]:
        """For each part, a row for each of its texts, which are documents."""

    def embed_words(self, embedder: Embedder, words: Mapping[str, int]) -> Vectors:
        """A row for each word or phrase, to compare with others. With each comes the position of a source of it."""


@dataclass
class InMemoryCache:
    """It lasts as long as the process, and holds many versions, as a tuning run moves among them."""

    results: dict[Version, dict[Part, Any]] = field(default_factory=dict)
    vectors: dict[tuple[str, str], dict[str, Vectors]] = field(default_factory=dict)

    def fetch(self, version: Version, kind: type[T], parts: Sequence[Part]) -> dict[Part, T]:
        if known := self.results.pop(version, {}):
            self.results[version] = known
        return {part: known[part] for part in parts if part in known}

    def keep(self, version: Version, kind: type[T], results: dict[Part, T]) -> None:
        self.results[version] = self.results.pop(version, {})
        self.results[version].update(results)
        for old in [each for each in self.results if each.stage == version.stage][:-VERSIONS]:
            del self.results[old]

    def embed(self, embedder: Embedder, texts: Mapping[Part, Sequence[str]]) -> list[Vectors]:
        known = self.vectors.setdefault((embedder.key, "documents"), {})
        if missing := [text for own in texts.values() for text in own if text not in known]:
            known.update(zip(missing, embedder.embed(missing), strict=True))
        return [_rows(known, own, embedder) for own in texts.values()]

    def embed_words(self, embedder: Embedder, words: Mapping[str, int]) -> Vectors:
        known = self.vectors.setdefault((embedder.key, "words"), {})
        if missing := [word for word in words if word not in known]:
            known.update(zip(missing, embedder.embed_queries(missing), strict=True))
        return _rows(known, words, embedder)


def _rows(known: Mapping[str, Vectors], texts: Iterable[str], embedder: Embedder) -> Vectors:
    return np.array([known[text] for text in texts], np.float32).reshape(-1, embedder.dimension)

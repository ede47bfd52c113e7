"""Vectors of glosses and single words, which come up again and again, kept at hand in this process."""

import threading
from collections.abc import Iterable

from coevolve.embeddings.backend import Vectors
from coevolve.embeddings.embedder import Embedder

KEPT = 100_000  # 150 MB with the default model.

_kept: dict[tuple[str, str], Vectors] = {}
_changing = threading.Lock()


def vectors_of(texts: Iterable[str], embedder: Embedder) -> dict[str, Vectors]:
    key, wanted = embedder.key, list(dict.fromkeys(texts))
    with _changing:
        found = {text: _kept[key, text] for text in wanted if (key, text) in _kept}
    if missing := [text for text in wanted if text not in found]:
        found.update(zip(missing, embedder.embed(missing), strict=True))
        with _changing:
            if len(_kept) > KEPT:
                _kept.clear()
            _kept.update(((key, text), found[text]) for text in missing)
    return found

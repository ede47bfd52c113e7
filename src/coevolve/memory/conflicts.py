"""A chat model's ruling on whether a new note outdates the earlier statements that are most like it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Request
from coevolve.embeddings.backend import Vectors
from coevolve.memory.indexing.index import PassageIndex
from coevolve.memory.indexing.passages import Passage
from coevolve.memory.language.prompts import usable
from coevolve.memory.stages import Tools

# Below this cosine, two statements are seldom on one matter, and a call would be wasted.
RELATED = 0.3
SHOWN = 6


@dataclass(frozen=True, slots=True)
class ConflictRuling:
    """The keys of spans. Both are empty if the reply could not be read, which leaves the matter to the rules."""

    replaces: tuple[int, ...] = ()
    keeps: tuple[int, ...] = ()


def nearest_statements(
    passage: Passage, vectors: Vectors, written: float, index: PassageIndex
) -> list[tuple[Passage, int]]:
    """Passages with the index of a span. `vectors` are those of the new passage's spans, and `written` is its time."""
    stated = [not span.asks for span in passage.spans]
    if not (passage.is_note and any(stated) and len(index)):
        return []
    nearness = (index.span_vectors.values @ vectors[stated].T).max(axis=1) * ~index.span_asks.values
    found = []
    for row in np.argsort(-nearness, kind="stable")[: 4 * SHOWN].tolist():
        number = index.owner(row)
        is_earlier = not np.isfinite(written) or index.written.values[number] <= written
        if nearness[row] >= RELATED and is_earlier and index.passage(number).is_note:
            found.append((index.passage(number), row - index.spans(number).start))
    return found[:SHOWN]


async def ruling_on(
    passage: Passage, earlier: Sequence[tuple[Passage, int]], tools: Tools, templates: Templates
) -> ConflictRuling:
    assert tools.ask is not None
    shown = [": ".join(filter(None, [other.place, other.source.author, other.spans[n].text])) for other, n in earlier]
    reply = usable(await tools.ask(Request((templates.render("conflicts", earlier=shown, note=passage.labelled),))))
    verdict = re.fullmatch(r"\W*(?:none|(\d{1,2}(?:(?:\W|and)+\d{1,2})*))\W*", reply.rpartition("\n")[2], re.IGNORECASE)
    numbers = {int(number) for number in re.findall(r"\d+", verdict[1] or "")} if verdict else {0}
    if not numbers <= set(range(1, len(earlier) + 1)):
        tools.warn("A reply on whether a note replaces earlier ones could not be read, so the rules decided.")
        return ConflictRuling()
    keys = {number: other.key(span) for number, (other, span) in enumerate(earlier, 1)}
    return ConflictRuling(
        tuple(keys[n] for n in keys if n in numbers), tuple(keys[n] for n in keys if n not in numbers)
    )

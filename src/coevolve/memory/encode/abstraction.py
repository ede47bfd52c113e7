"""Abstractions: one rule for several related units."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coevolve.authoring.templating import Templates
from coevolve.memory.encode.encoder import request
from coevolve.memory.encode.units import Unit
from coevolve.memory.indexing.arrays import GrowingArray, Scores
from coevolve.memory.stages import Settings, Tools
from coevolve.memory.words import content_words, stem

# The cosine from which two units are on one subject, with the models tried.
RELATED = 0.45
THEME_WORDS = 4


@dataclass(frozen=True, slots=True)
class ClusterMember:
    source: str
    text: str


@dataclass(frozen=True, slots=True)
class Abstraction:
    unit: Unit
    origins: tuple[str, ...]


class Clusters:
    """Each unit joins the nearest cluster, or starts one. A cluster gives one abstraction, when it reaches `size`."""

    def __init__(self, dimension: int, size: int) -> None:
        self._size = size
        self._centres = GrowingArray(np.float32, dimension)
        self._members: list[list[ClusterMember]] = []

    def join(self, member: ClusterMember, vector: Scores) -> Sequence[ClusterMember]:
        """The cluster that this member completes, if it does."""
        cosines = self._centres.values @ vector
        if cosines.max(initial=0) < RELATED:
            self._centres.extend(vector)
            self._members.append([member])
            return ()
        centre, members = self._centres.values[cosines.argmax()], self._members[cosines.argmax()]
        if len(members) == self._size:
            return ()
        centre[:] = len(members) * centre + vector
        centre /= np.linalg.norm(centre)
        members.append(member)
        return members if len(members) == self._size else ()


async def abstract(
    members: Sequence[ClusterMember], settings: Settings, tools: Tools, templates: Templates
) -> Abstraction:
    texts, origins = [member.text for member in members], tuple(dict.fromkeys(member.source for member in members))
    if tools.ask:
        reply = await tools.ask(request(templates.render("abstraction", units=texts), settings))
        if reply.finish == "complete" and reply.text.strip():
            return Abstraction(Unit("abstraction", reply.text.strip()), origins)
        tools.warn(
            "A request for an abstraction got no whole reply, so the most typical of its units stands in. "
            "Raise encode.max_output_tokens, or use a stronger model."
        )
    vectors = tools.embedder.embed(texts)
    typical = texts[int((vectors @ vectors.mean(axis=0)).argmax())]
    return Abstraction(Unit("abstraction", f"A pattern seen {len(texts)} times{_theme(texts)}. {typical}"), origins)


def _theme(texts: Sequence[str]) -> str:
    spelt = [{stem(word): word for word in content_words(text)} for text in texts]
    counts = Counter(term for each in spelt for term in each)
    spelling = {term: word for each in spelt for term, word in each.items()}
    shared = [spelling[term] for term, count in counts.most_common(THEME_WORDS) if count > 1]
    return f" ({', '.join(shared)})" if shared else ""

"""Merging lineages: the incumbent takes one part from a specialist that improved it."""

from collections.abc import Iterator, Sequence

import numpy as np

from coevolve.core.candidate import Candidate
from coevolve.core.context import History
from coevolve.core.fitness import Scored
from coevolve.core.space import Space, Values


def cases_won(member: Scored, rival: Scored) -> int:
    return int(np.greater(member.fitness.case_scores, rival.fitness.case_scores).sum())


def merges(space: Space, incumbent: Candidate, donor: Candidate, history: History) -> Iterator[Values]:
    """Three-way merges, each of one part that only the donor's lineage has changed since their common ancestor. A part
    is one prompt, or all the other parameters together. Where they have no ancestor in common, any part will do."""
    parts = [[name] for name in space.prompts] + [[name for name in space.free if name not in space.prompts]]
    different = [part for part in parts if not _share(part, incumbent, donor)]
    if len(different) < 2:
        return
    own = set(_lineage(incumbent, history))
    base = next((ancestor for ancestor in _lineage(donor, history) if ancestor in own), incumbent)
    for part in different:
        if _share(part, base, incumbent):
            yield space.repaired({**incumbent.values, **{name: donor.values[name] for name in part}}, incumbent.values)


def _share(part: Sequence[str], one: Candidate, other: Candidate) -> bool:
    return all(one.values.get(name) == other.values.get(name) for name in part)


def _lineage(candidate: Candidate, history: History) -> Iterator[Candidate]:
    yield candidate
    while candidate.origin.parents:
        candidate = history.candidate(candidate.origin.parents[0])
        yield candidate

"""Small memories, asked under chosen settings."""

from coevolve.memory import Memory
from coevolve.memory.components import SIGNAL_WEIGHTS

SENTENCES = {"context_packing_strategy": "sentence_context"}
NO_SIGNALS = SENTENCES | dict.fromkeys([*SIGNAL_WEIGHTS, "synset_filter_strictness", "max_hops", "min_relevance"], 0)


def recalled(sources, question, *, time=None, storage=None, **retrieval):
    """The context from a new memory. A source's id is its place in the list."""
    records = [{"id": str(n), **({"text": s} if isinstance(s, str) else s)} for n, s in enumerate(sources)]
    with Memory(config={"retrieval": retrieval, "storage": storage or {}}) as memory:
        memory.add(records)
        return memory.retrieve(question, time=time)


def scores(sources, question, **settings):
    """Each source's best score, and 0 for one that is not recalled."""
    excerpts = recalled(sources, question, **settings).excerpts
    return [max((e.score for e in excerpts if str(n) in e.sources), default=0.0) for n in range(len(sources))]

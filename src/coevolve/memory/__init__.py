"""A knowledge-graph memory that interprets text as it is stored. Only the names listed here are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coevolve.memory.answering import Answer
    from coevolve.memory.facts import Fact, Revision, Source
    from coevolve.memory.memory import Memory
    from coevolve.memory.retrieval.context import Context, Excerpt

__all__ = ["Answer", "Context", "Excerpt", "Fact", "Memory", "Revision", "Source"]

_HOMES = {
    "Answer": "answering",
    "Context": "retrieval.context",
    "Excerpt": "retrieval.context",
    "Fact": "facts",
    "Memory": "memory",
    "Revision": "facts",
    "Source": "facts",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

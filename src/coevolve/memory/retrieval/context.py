"""What retrieval gives back."""

from dataclasses import dataclass

from coevolve.memory.facts import Fact


@dataclass(frozen=True, slots=True, kw_only=True)
class Excerpt:
    """One line of a context: a triple, some sentences, or a distilled unit.

    `sources` are the ids of the sources that it comes from. The best direct match has a `score` of about 1. `place` is
    the title and the headings that it stands under, to cite. `replaced_by` is the id of the source that outdates it.
    """

    text: str
    sources: tuple[str, ...]
    facts: tuple[Fact, ...]
    score: float
    place: str = ""
    replaced_by: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """`text` is ready for a prompt, and has `tokens` by the embedder's tokenizer. `excerpts` are best first."""

    text: str = ""
    tokens: int = 0
    excerpts: tuple[Excerpt, ...] = ()

    def __str__(self) -> str:
        return self.text

    @property
    def sources(self) -> tuple[str, ...]:
        """The ids of the sources drawn on, best first."""
        return tuple(dict.fromkeys(source for excerpt in self.excerpts for source in excerpt.sources))

    @property
    def facts(self) -> tuple[Fact, ...]:
        return tuple(fact for excerpt in self.excerpts for fact in excerpt.facts)

"""The seam between the memory and the stages that read English: wsd, decomposition and weighting."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from coevolve.core.chat import Reply, Request
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.facts import Reading, Sense, Source

Settings: TypeAlias = Mapping[str, Any]
"""The values of one component's parameters, complete and checked."""

Config: TypeAlias = Mapping[str, Settings]

Ask: TypeAlias = Callable[[Request], Awaitable[Reply]]
"""One call to a chat model: journalled in a tuning run, direct in the library. Await one call at a time."""

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Tools:
    """What a stage may use. `ask` is None where no chat model is set. `warn` tells the user what went less than
    right, such as a reply that could not be read."""

    embedder: Embedder
    ask: Ask | None
    warn: Callable[[str], None]


class Stage(Protocol[T]):
    """Work on each source alone. Its results are cached by the source, `revision`, the settings of the component
    called `name`, the chat model and, with `embeds`, the embedder: they may depend on nothing else."""

    @property
    def name(self) -> str: ...

    @property
    def revision(self) -> int:
        """Raise it when the same input would now give another result."""

    @property
    def embeds(self) -> bool: ...

    @property
    def result(self) -> type[T]:
        """A frozen dataclass that pydantic can write as JSON and read back."""

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        """The settings that can change the result. With no chat model, prompts cannot."""

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[T]: ...


class Background(Protocol):
    """What was read before: recent mentions, stored facts and held beliefs."""

    def weigh(self, source: Source, senses: Any, decomposition: Any, settings: Settings, tools: Tools) -> Reading:
        """Choose among the branches that the two stages left open. Changes no state, and asks no chat model."""

    def note(self, source: Source, reading: Reading) -> None:
        """Take in a reading. Like `weigh`, it takes a time that does not grow with what was noted before."""


class Language(Protocol):
    @property
    def wsd(self) -> Stage[Any]: ...

    @property
    def decomposition(self) -> Stage[Any]: ...

    def background(self) -> Background:
        """An empty one."""

    def senses(self, result: Any) -> tuple[Sense, ...]:
        """The likeliest senses in a result of the wsd stage. A question is read this way, with no background."""


class Results(Protocol):
    async def __call__(self, stage: Stage[T], sources: Sequence[Source]) -> list[T]:
        """The stage's results under the configuration on trial, from the cache where they are there."""


class StageMetric(Protocol):
    """Scores one component alone, on cases of its own kind."""

    @property
    def field(self) -> str:
        """The field that holds the right answer, and so marks a case as one of this kind."""

    def check(self, case: Mapping[str, Any]) -> None:
        """Raises ValueError, with the field at fault and the fix, for a case that cannot be scored."""

    async def score(self, case: Mapping[str, Any], config: Config, tools: Tools, results: Results) -> dict[str, Any]:
        """The component's metrics on this case, and `feedback` on what went wrong."""

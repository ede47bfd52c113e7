"""What an embedder needs from the place where its model runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from coevolve.core.usage import Usage

Vectors: TypeAlias = NDArray[np.float32]


class TooLong(Exception):
    """A request was refused for its size. `numbers` are those in the refusal: one of them may be the limit."""

    def __init__(self, message: str, numbers: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.numbers = tuple(numbers)


@dataclass(frozen=True, slots=True)
class Report:
    """What a model says of itself. `length` is only an upper bound, and `where` names the field that gave it."""

    length: int | None = None
    where: str = ""


class Prefixes(NamedTuple):
    """What a model such as e5 or nomic was trained to see before a query, and before a document."""

    query: str = ""
    document: str = ""


@dataclass(frozen=True, slots=True)
class Encoded:
    """A unit vector for each text, in order. `tokens` is how many the model says that it read."""

    vectors: Vectors
    tokens: int | None
    usage: Usage


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def report(self) -> Report: ...

    @property
    def prefixes(self) -> Prefixes:
        """Those that the model itself names. `encode` does not add them."""

    @property
    def exact(self) -> bool:
        """Whether `count` uses the model's own tokenizer. If not, it is an estimate."""

    @property
    def overhead(self) -> int:
        """The special tokens that are added to every text."""

    @property
    def batch_size(self) -> int: ...

    def count(self, text: str) -> int:
        """The tokens of the text itself, without the overhead."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        """One request, with no splitting. Raises TooLong, Outage, or InputError for a wrong key or model."""


def unit(vectors: NDArray[np.floating]) -> Vectors:
    """The rows scaled to length 1. A row of zeros stays so."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), dtype=np.float32)

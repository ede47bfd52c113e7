"""What the rest of coevolve knows of a chat model."""

from dataclasses import dataclass
from typing import Literal, Protocol

from coevolve.core.usage import Usage


@dataclass(frozen=True, slots=True)
class Request:
    """`turns` alternate between the user and the model, and begin and end with the user.

    None leaves a setting to the model's own. `place` says where in the run the call is made, such as
    "program/3/1/0"; the engine fills it in, and it is never sent to a server.
    """

    turns: tuple[str, ...]
    system: str = ""
    max_tokens: int | None = None
    temperature: float | None = None
    place: str = ""


@dataclass(frozen=True, slots=True)
class Reply:
    """Only a reply whose `finish` is "complete" may be adopted. "rejected" is a request that the server would not take
    for its own sake, such as one too long for the model; `text` then holds the reason."""

    text: str
    finish: Literal["complete", "cut_off", "refused", "rejected"]
    usage: Usage
    seconds: float = 0.0


class Model(Protocol):
    @property
    def name(self) -> str:
        """Identifies the model in the journal. It holds no key."""

    def ceiling(self, request: Request) -> Usage:
        """The most that this request can cost. Dollars are None for an unpriced model."""

    async def complete(self, request: Request) -> Reply:
        """Raises Outage once retries are spent, and InputError for a wrong key or model name."""

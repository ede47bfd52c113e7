"""What the rest of coevolve knows of a chat model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from coevolve.core.identity import Json
from coevolve.core.usage import Usage

Finish: TypeAlias = Literal["complete", "cut_off", "refused", "rejected"]


@dataclass(frozen=True, slots=True)
class Request:
    """`turns` alternate between the user and the model, and begin and end with the user.

    None leaves a setting to the model's own. `place` says where in the run the call is made, such as
    "program/3/1/0"; the engine fills it in, and it is never sent to a server.

    `extra` holds what plain turns cannot say, as fields of OpenAI's chat API: `tools`, `response_format`, `stop` and
    the like. Its `messages`, if any, are sent in place of `system` and `turns`, which are then their transcript.
    """

    turns: tuple[str, ...]
    system: str = ""
    max_tokens: int | None = None
    temperature: float | None = None
    place: str = ""
    extra: Mapping[str, Json] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Reply:
    """Only a reply whose `finish` is "complete" may be adopted. "rejected" is a request that the server would not take
    for its own sake, such as one too long for the model; `text` then holds the reason.

    `extra` may hold `tool_calls` and `logprobs`, as in OpenAI's chat API, and the `prompt_tokens` among `usage.tokens`.
    """

    text: str
    finish: Finish
    usage: Usage
    seconds: float = 0.0
    extra: Mapping[str, Json] = field(default_factory=dict, compare=False)


class Model(Protocol):
    @property
    def name(self) -> str:
        """Identifies the model in the journal. It holds no key."""

    def ceiling(self, request: Request) -> Usage:
        """The most that this request can cost. Dollars are None for an unpriced model."""

    async def complete(self, request: Request) -> Reply:
        """Raises Outage once retries are spent, and InputError for a wrong key or model name."""


class Meter(Protocol):
    """The budget's view of one call, which may send several requests, one after another."""

    async def reserve(self, ceiling: Usage) -> None:
        """Just before a request is sent. Raises BudgetReached where it might pass a cap."""

    def refund(self) -> None:
        """The request was turned away, and will not be billed."""

    def write_off(self, usage: Usage | None = None) -> None:
        """The request may be billed, but gave no reply. With no `usage`, it counts at its ceiling."""

    def warn(self, code: str, message: str) -> None:
        """Tell the user something about the model, once for each code."""


@runtime_checkable
class MeteredModel(Protocol):
    """A model that accounts for each of its requests. For any other, a call counts as one request."""

    @property
    def fingerprint(self) -> str:
        """Of the settings that shape a reply. Empty where there are none."""

    @property
    def revised(self) -> bool:
        """Whether those settings differ from the ones that the run began with."""

    async def complete_metered(self, request: Request, meter: Meter) -> Reply:
        """As `complete`. The request that gave the reply is left reserved, for the caller to settle."""


def identity_of(model: Model) -> str:
    """For the fingerprint of a scorer that asks this model, so that a change of its settings has all scored again."""
    return f"{model.name} {model.fingerprint}" if isinstance(model, MeteredModel) and model.revised else model.name

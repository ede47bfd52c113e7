"""The seam between a tuning job and whatever it tunes."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias

from coevolve.core.context import Context
from coevolve.core.identity import Json
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage
from coevolve.tuning.cases import DataCase

Config: TypeAlias = dict[str, dict[str, Json]]

UNSCORED = "unscored"
"""The status of a trial whose answer the judge could not rate. It is not the candidate's fault."""


class Scorer(Protocol):
    @property
    def fingerprint(self) -> Mapping[str, str]:
        """Content ids of all that a score depends on besides the configuration and the case, by the names that the user
        knows, such as {"pipeline": ...}. When one changes, a resumed run scores its survivors again."""

    @property
    def cost(self) -> Usage:
        """The likely calls, tokens and dollars of one trial."""

    @property
    def batch_size(self) -> int:
        """The most cases for one call of `score`. A batch is journalled whole, so use 1 where trials are paid for."""

    async def score(self, config: Config, cases: Sequence[DataCase], repeat: int, context: Context) -> Sequence[Trial]:
        """A trial for each case. What the configuration got wrong is a status; only outages and bugs raise.

        A trial's `detail` may hold the "answer", other "output", the "trace" of `tuning.trace` and a judge's
        "suggestions", which the prompt rewriter reads. A result also shows its "context", and its "score": the fields
        of an `OutputScore`.
        """

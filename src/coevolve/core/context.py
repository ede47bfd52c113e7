"""What the engine lends to a track while it works: the journal, the budget and randomness."""

from collections.abc import Awaitable, Callable, Sequence
from random import Random
from typing import Protocol, TypeAlias, TypeVar

from coevolve.core.candidate import Candidate
from coevolve.core.chat import Model, Reply, Request
from coevolve.core.identity import Json
from coevolve.core.text import clipped
from coevolve.core.trial import Meeting, Trial

T = TypeVar("T")

CASE_MEMO, CASE_CHARACTERS = "case", 1200

Play: TypeAlias = Callable[[Sequence[Meeting], "Context"], Awaitable[Sequence[Trial]]]
"""Runs one batch of meetings, and gives a trial for each, in order."""


class History(Protocol):
    """The committed past, as it stood when this object was made."""

    def tried(self, candidate_id: str) -> bool: ...

    def candidate(self, candidate_id: str) -> Candidate: ...

    def recorded(self, scorer: str, meetings: Sequence[Meeting]) -> dict[Meeting, Trial]:
        """The trials on record for these meetings. Ask only for meetings that a committed generation met."""


class Context(Protocol):
    """One place in a run: a slot, a track's assessment, or a part of either. Use it from one coroutine at a time, and
    `gather` for work that overlaps: that is what keeps a run the same at any concurrency."""

    @property
    def generation(self) -> int: ...

    @property
    def history(self) -> History: ...

    @property
    def trials_left(self) -> float:
        """How many new trials the tightest cap still covers, at their measured price. Infinite with no cap."""

    def price_trials(self) -> float:
        """Measure a trial's price on the first seed's trials, and give how many the whole budget covers.

        Call it once that seed is scored. From the first commit on, the engine measures the price itself.
        """

    def stream(self, *path: str | int) -> Random:
        """A random stream that depends only on the seed, this place and `path`."""

    async def gather(self, parts: Sequence[Callable[["Context"], Awaitable[T]]]) -> list[T]:
        """Run the parts at once, each with a context and a share of the budget of its own. Results are in order."""

    async def ask(self, model: Model, request: Request, *, shared_as: str | None = None) -> Reply:
        """One journalled, budgeted call. Raises BudgetReached when it might pass a cap.

        A reply belongs to its place, so the same request from two slots is two calls. With `shared_as`, equal requests
        with equal tags share one reply across the run, which keeps its original usage and latency. Such calls, unlike
        all else, may overlap in one context.
        """

    async def meet(
        self, scorer: str, batches: Sequence[Sequence[Meeting]], play: Play, *, may_hang: bool = False
    ) -> dict[Meeting, Trial]:
        """The trials of these meetings under the scorer with this fingerprint.

        Meetings on record are read. The rest of each batch go to `play` together, up to `search.concurrency` batches
        at once, and are journalled as each batch ends. Meetings that the budget cannot cover are left out of the
        result, the last ones first, and the run stops after this generation. With `may_hang`, `play` has no time limit
        of its own, and is cancelled soon after `budget.minutes`.
        """

    async def remember(self, key: Sequence[Json], compute: Callable[[], Awaitable[Json]]) -> Json:
        """The journalled result of work that is slow or depends on measured time, computed once a run for each key.

        The result has been through JSON, the first time too.
        """

    def warn(self, code: str, message: str) -> None:
        """Raise a health warning: what was seen, why it matters and what to try. Each code is shown once a run."""


async def record_case(context: Context, case_id: str, show: Callable[[], str]) -> None:
    """Keep the text of a case that a candidate failed, for the report. A trial holds only the case's id."""

    async def text() -> str:
        return clipped(show(), CASE_CHARACTERS)

    await context.remember([CASE_MEMO, case_id], text)

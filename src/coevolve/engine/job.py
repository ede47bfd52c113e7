"""A job is a task made ready for the engine: its tracks, and how it ends."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from coevolve.core.conclusion import Conclusion
from coevolve.core.context import Context
from coevolve.core.usage import Usage
from coevolve.search.track import Track


@dataclass(frozen=True, slots=True, kw_only=True)
class Fingerprint:
    """Content ids by the name that the user knows, such as {"anchor": ...}. On a resume, a change in `fixed` is refused
    by that name, and a change in `scoring` has every track score again."""

    fixed: Mapping[str, str] = field(default_factory=dict)
    scoring: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """The likely cost of the seeds, of one generation of `proposals`, and of the verdict.

    The engine holds `verdict` back from the budget until the search is over.

    A proposal costs `writing`, takes `trials_to_screen` before it can be dropped, and `trials_to_score` to get a score.
    Where a job states these, no proposal is bought that could not be scored. With `replies_reused`, later trials reuse
    the replies that the first ones paid for. At worst, a generation takes `most_trials`, and a proposal is written
    `most_tries` times.

    A job that sizes its work to the budget gives `resized`: the estimate, given how many trials the whole budget buys.
    """

    seeds: Usage
    generation: Usage
    proposals: int
    verdict: Usage
    writing: Usage = field(default_factory=Usage)
    trials_to_screen: int = 0
    trials_to_score: int = 0
    most_trials: int = 0
    most_tries: int = 1
    replies_reused: bool = False
    resized: "Callable[[float], Estimate] | None" = None


class Job(Protocol):
    @property
    def tracks(self) -> Sequence[Track]:
        """In the order in which a generation assesses them."""

    @property
    def lead(self) -> str:
        """The name of the track whose best is the run's result."""

    def fingerprint(self) -> Fingerprint: ...

    def estimate(self) -> Estimate: ...

    def reached(self, target: float) -> bool:
        """Whether the best so far meets `search.target`, which is in the objective's own units."""

    async def conclude(self, context: Context) -> Conclusion:
        """Judge the champion on cases that the search never used. Changes no track's state: the run may go on."""

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        """For `coevolve check`: try the seeds and a deliberately broken candidate, and say what was seen, a line each.

        Doubts go to `context.warn`; what would stop a run raises InputError. A user's pipeline and paid models are
        called only with `run_pipeline`.
        """

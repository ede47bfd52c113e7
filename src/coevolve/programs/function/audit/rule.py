"""What the audit observed, and the rule by which a goal turns that into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from coevolve.core.conclusion import Verdict
from coevolve.programs.cases import Case, distinct
from coevolve.programs.function.audit.measuring import Measurer, Pair


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """`fresh` are the cases that a gain is measured on. The task is `closed` where it admits too few inputs that the
    search had not used, and they are then the user's own. `checks` are further cases, which show only who fails: those
    that the search knew, and the `large` ones. `own` are the ids of the examples and the seed evaluator's cases."""

    fresh: Sequence[Pair]
    checks: Sequence[Pair]
    own: frozenset[str]
    closed: bool
    large: Sequence[Case] = ()

    @property
    def pairs(self) -> list[Pair]:
        return list({pair.case.id: pair for pair in (*self.checks, *self.fresh)}.values())

    @property
    def failures(self) -> list[Pair]:
        """Where the champion fails, smallest first."""
        return sorted((pair for pair in self.pairs if not pair.after.ok), key=lambda pair: len(pair.case.args))

    @property
    def broken(self) -> list[Pair]:
        """Where the champion fails and the start does not, smallest first."""
        return [pair for pair in self.failures if pair.start_passed]

    @property
    def passed(self) -> list[Case]:
        return distinct(pair.case for pair in self.pairs if pair.after.ok)


@dataclass(frozen=True)
class Ruling:
    """With `keep_start`, the champion was shown to be worse than the start, or cannot be trusted in its place."""

    verdict: Verdict
    keep_start: bool = False


class Rule(Protocol):
    @property
    def trials(self) -> int:
        """How many trials `decide` is expected to run."""

    async def decide(self, evidence: Evidence, measurer: Measurer) -> Ruling: ...


def without_gain(evidence: Evidence, measurer: Measurer) -> Ruling | None:
    """The ruling where a goal needs a program that works, and there is no new one to measure."""
    failures, count = evidence.failures, len(evidence.pairs)
    if evidence.broken or len(failures) == count:
        reason = f"The champion {measurer.champion.id[:8]} fails {len(failures)} of {count} cases."
        if evidence.broken:
            reason += (
                f" The seed passes {len(evidence.broken)} of those. If such inputs cannot occur, refuse them in the "
                "anchor's valid."
            )
        verdict = Verdict(kind="no_gain_shown", reason=reason, measure="share of cases passed", cases=count)
        return Ruling(verdict, keep_start=bool(evidence.broken))
    if measurer.champion == measurer.start or not any(pair.after.ok for pair in evidence.fresh):
        return Ruling(Verdict(kind="no_gain_shown", reason="No program beat the seed.", cases=len(evidence.fresh)))
    return None

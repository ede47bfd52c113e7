"""Which counter-examples enter the hall of fame, and how each is made small first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from coevolve.arena.cases import Case, smallest_first
from coevolve.arena.goals import Rows, best_known
from coevolve.arena.inputs.literals import Args
from coevolve.arena.inputs.shrinking import shrink
from coevolve.arena.panel import Exhibit, hung
from coevolve.arena.referee import Referee
from coevolve.arena.ring import Ring
from coevolve.arena.scouting import Scout
from coevolve.core.trial import Trial
from coevolve.sandbox import codec

# A failure of another kind is slow to reproduce, and each step of shrinking would take a whole time limit.
QUICK = frozenset({"wrong", "raised", "not_allowed", "no_score", "unsendable", "exit"})
# Counter-examples shrink to a few values. Hard instances do not shrink, and each is a cost to every later program.
HALL_SIZE = {"correct": 64, "fast": 64, "score": 16}
LOOKS = 2  # At each champion: its smallest failure and its largest, which is often another fault.


class Curator(NamedTuple):
    """`looks` counts the exhibits sought so far for the `champion`."""

    champion: str = ""
    looks: int = 0

    async def hang(
        self, ring: Ring, origins: Mapping[Case, str], rows: Rows, generation: int
    ) -> tuple["Curator", tuple[Exhibit, ...]]:
        """The next curator and hall. `origins` are the cases to choose from, each with its evaluator's id."""
        best, hall = ring.ladder.champion, ring.panel.hall
        if best is None or not ring.referee.anchor.decides:
            return self, hall
        champion = best.candidate
        looks = self.looks if self.champion == champion.id else 0
        known = {exhibit.case for exhibit in hall}
        cases = smallest_first(case for case in origins if case not in known)
        if looks >= LOOKS or not (found := await _failure(ring, cases, rows, largest=bool(looks))):
            return self, hall
        source, case, got = found
        exhibit = Exhibit(case, got, champion.id, origins[source], generation)

        def bites(case: Case) -> bool:
            return any(not member.row[case.id].ok for member in ring.ladder.members)

        return Curator(champion.id, looks + 1), tuple(hung(hall, [exhibit], bites, HALL_SIZE[ring.problem.goal]))


async def _failure(ring: Ring, cases: Sequence[Case], rows: Rows, *, largest: bool) -> tuple[Case, Case, str] | None:
    """The case that breaks the champion, that case shrunk, and what the champion gave."""
    champion = ring.ladder.members[0].candidate
    row = rows[champion.id]
    if failed := [case for case in cases if row[case.id].status not in ("ok", "skipped", "load")]:
        case = failed[-1 if largest else 0]
        small, trial = await smallest_failure(ring.referee, ring.registry.scout, champion.text, case, row[case.id])
        return case, small, trial.feedback
    if ring.problem.goal != "score" or largest:
        return None
    cases = [case for case in cases if row[case.id].ok and case not in ring.panel.home]
    shortfalls = ring.goal.shortfalls(rows, cases)[champion.id]
    if not any(shortfalls):
        return None
    case = cases[shortfalls.index(max(shortfalls))]
    return case, case, f"a score of {row[case.id].metrics['score']:.6g}, where {best_known(rows, case):.6g} is known"


async def smallest_failure(referee: Referee, scout: Scout, source: str, case: Case, trial: Trial) -> tuple[Case, Trial]:
    """The simplest case found that the source fails in the same way, and how it fails that."""
    if trial.status not in QUICK:
        return case, trial
    found = case, trial
    judge = referee.apart("shrinking", races=False)

    async def first_failing(inputs: Sequence[Args]) -> int | None:
        nonlocal found
        admissions = await referee.anchor.admit([codec.dumps(args) for args in inputs], limits=scout.limits, patience=1)
        cases = {at: each.case for at, each in enumerate(admissions) if each.case and scout.fair(each.case)}
        trials = await judge.trials(source, list(cases.values()), patience=1)
        for (at, smaller), result in zip(cases.items(), trials, strict=True):
            if result.status == trial.status:
                found = smaller, result
                return at
        return None

    await shrink(case.values, first_failing)
    return found

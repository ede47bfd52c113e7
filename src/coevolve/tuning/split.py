"""Which cases the search may learn from, and which are kept for the verdict."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.tuning.cases import Case

HOLDOUT = 0.2


@dataclass(frozen=True, slots=True)
class Split:
    """`holdout` follows each generation's best, and never reaches selection. `test` is met only at the end."""

    train: Sequence[Case]
    holdout: Sequence[Case] = ()
    test: Sequence[Case] = ()

    @property
    def fingerprint(self) -> str:
        return content_id(*(sorted(case.id for case in part) for part in (self.train, self.holdout)))


def split_cases(cases: Sequence[Case], *, seed: int, holdout: float = HOLDOUT, test: Sequence[Case] = ()) -> Split:
    """Hold out about this share of each category, in whole groups. The order of the cases makes no difference.

    Where some case is marked `is_holdout: true`, the marks alone decide. Otherwise a case marked false stays in
    training, unless all are so marked, which is how many tools write "not set".
    """
    if not 0 <= holdout < 1:
        raise InputError(f"holdout is {holdout:g}, but it is a share from 0 to below 1, such as 0.2.", key=("holdout",))
    _refuse_overlap(cases, test)
    cases = sorted(cases, key=lambda case: case.id)
    groups: dict[str, list[Case]] = defaultdict(list)
    alike = len({case.group for case in cases}) == 1 and "group" not in cases[0].fields
    for case in cases:
        groups[case.id if alike else case.group].append(case)
    if any(case.held for case in cases):
        chosen = _marked(list(groups.values()))
    else:
        free = [group for group in groups.values() if all(case.held is None for case in group)] or [*groups.values()]
        free.sort(key=lambda group: content_id(seed, "split", group[0].id))
        chosen = _drawn(free, cases, holdout)
    held = {case.id for group in chosen for case in group}
    train = [case for case in cases if case.id not in held]
    if not train:
        raise InputError("Every case is marked is_holdout, so none is left to tune on. Unmark most.", key=("cases",))
    return Split(train, [case for case in cases if case.id in held], sorted(test, key=lambda case: case.id))


def _marked(groups: Sequence[Sequence[Case]]) -> list[Sequence[Case]]:
    for group in groups:
        marks = {case.held: case.name for case in group}
        if True in marks and False in marks:
            raise InputError(
                f"Case {marks[True]} is marked is_holdout and case {marks[False]} is marked not, but they are of one "
                "group or are copies, so one would give the other away. Mark them alike.",
                key=("cases",),
            )
    return [group for group in groups if any(case.held for case in group)]


def _drawn(groups: Sequence[Sequence[Case]], cases: Sequence[Case], share: float) -> list[Sequence[Case]]:
    """Take each group that brings the categories nearer to their shares, then any that brings the total nearer."""
    owed = {category: count * share for category, count in Counter(case.category for case in cases).items()}
    chosen: list[Sequence[Case]] = []
    passed = []
    for group in groups:
        counts = Counter(case.category for case in group)
        if sum((owed[name] - count) ** 2 - owed[name] ** 2 for name, count in counts.items()) < 0:
            chosen.append(group)
            owed.update({name: owed[name] - count for name, count in counts.items()})
        else:
            passed.append(group)
    missing = sum(owed.values())
    for group in passed:
        if len(group) < 2 * missing and owed[group[0].category] > 0:
            chosen.append(group)
            missing -= len(group)
            owed[group[0].category] -= len(group)
    if not chosen and len(cases) * share >= 1:
        chosen = [min(groups, key=len)]
    return chosen[:-1] if sum(map(len, chosen)) == len(cases) else chosen


def _refuse_overlap(cases: Sequence[Case], test: Sequence[Case]) -> None:
    known = {case.id for case in cases}
    if seen := next((case for case in test if case.id in known), None):
        raise InputError(
            f"Test case {seen.name} is also among the cases, so it could not show a real gain. Remove it from one.",
            key=("test",),
        )

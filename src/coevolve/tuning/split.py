"""Which cases the search may learn from, and which are kept for the verdict."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.tuning.cases import DataCase

HOLDOUT = 0.2


@dataclass(frozen=True, slots=True)
class Split:
    """`holdout` follows each generation's best, and never reaches selection. `test` is met only at the end. With
    `reruns`, the task has no cases, and these are empty ones."""

    train: Sequence[DataCase]
    holdout: Sequence[DataCase] = ()
    test: Sequence[DataCase] = ()
    reruns: bool = False

    @property
    def unseen(self) -> list[DataCase]:
        """The verdict's cases: those of the test, or else those held out, without copies of a training case."""
        seen = {case.original for case in self.train}
        return [case for case in self.test or self.holdout if case.original not in seen]

    @property
    def fingerprint(self) -> str:
        return content_id(*(sorted(case.id for case in part) for part in (self.train, self.holdout)))


def split_cases(
    cases: Sequence[DataCase],
    *,
    seed: int,
    holdout: float = HOLDOUT,
    test: Sequence[DataCase] = (),
    held: Collection[str] = (),
) -> Split:
    """Hold out about this share of each category and each kind of difficulty, in whole groups. The order of the cases
    makes no difference.

    Where some case is marked `is_holdout: true`, the marks alone decide. Otherwise a case marked false stays in
    training, unless all are so marked, which is how many tools write "not set".

    `held` are the ids that a run on record holds out. It keeps them if they follow from the same cases, seed and share
    by category and `group` alone, which is how release 0.1 splits.
    """
    if not 0 <= holdout < 1:
        raise InputError(f"holdout is {holdout:g}, but it is a share from 0 to below 1, such as 0.2.", key=("holdout",))
    _refuse_overlap(cases, test)
    cases = sorted(cases, key=lambda case: case.id)
    plain = [replace(case, group=case.stated_group or case.content) for case in cases]
    if any(case.held for case in cases):
        chosen = _marked(_groups(plain))
        copied = {case.original for case in cases if case.id in chosen}
        if chosen != set(held):
            chosen |= {case.id for case in cases if case.original in copied and case.held is None}
    elif held and _chosen(plain, seed, holdout, by_difficulty=False) == set(held):
        chosen = set(held)
    else:
        chosen = _chosen(cases, seed, holdout, by_difficulty=True)
    train = [case for case in cases if case.id not in chosen]
    if not train:
        raise InputError("Every case is marked is_holdout, so none is left to tune on. Unmark most.", key=("cases",))
    return Split(train, [case for case in cases if case.id in chosen], sorted(test, key=lambda case: case.id))


def _groups(cases: Sequence[DataCase]) -> list[list[DataCase]]:
    groups: dict[str, list[DataCase]] = defaultdict(list)
    alike = len({case.group for case in cases}) == 1 and "group" not in cases[0].fields
    for case in cases:
        groups[case.id if alike else case.group].append(case)
    return list(groups.values())


def _chosen(cases: Sequence[DataCase], seed: int, share: float, *, by_difficulty: bool) -> set[str]:
    groups = _groups(cases)
    free = [group for group in groups if all(case.held is None for case in group)] or groups
    free.sort(key=lambda group: content_id(seed, "split", group[0].id))
    owed = {category: count * share for category, count in Counter(case.category for case in cases).items()}
    hard = _difficult(free, cases, share, owed) if by_difficulty else []
    taken = {group[0].id for group in hard}
    rest = [group for group in free if group[0].id not in taken]
    if hard:
        rest.sort(key=lambda group: any(case.difficulties for case in group))
    chosen = [*hard, *_drawn(rest, owed)]
    if not chosen and len(cases) * share >= 1:
        chosen = [min(free, key=len)]
    if sum(map(len, chosen)) == len(cases):
        chosen.pop()
    return {case.id for group in chosen for case in group}


def _marked(groups: Sequence[Sequence[DataCase]]) -> set[str]:
    for group in groups:
        marks = {case.held: case.name for case in group}
        if True in marks and False in marks:
            raise InputError(
                f"Case {marks[True]} is marked is_holdout and case {marks[False]} is marked not, but they are of one "
                "group or are copies, so one would give the other away. Mark them alike.",
                key=("cases",),
            )
    return {case.id for group in groups if any(case.held for case in group) for case in group}


def _difficult(
    groups: Sequence[Sequence[DataCase]], cases: Sequence[DataCase], share: float, categories: dict[str, float]
) -> list[Sequence[DataCase]]:
    """Iterative stratification: each kind of difficulty gets its share, the rarest first, from categories that are
    still owed cases where it can. What is taken is deducted from `categories`."""
    counts = Counter(kind for case in cases for kind in case.difficulties)
    owed = {kind: count * share for kind, count in counts.items()}
    kinds = [Counter(kind for case in group for kind in case.difficulties) for group in groups]
    chosen: dict[int, Sequence[DataCase]] = {}
    for kind in sorted((kind for kind in counts if owed[kind] > 0.5), key=lambda kind: (counts[kind], kind)):
        for least_owed in (0.5, 0.0, -1.0):
            for place, group in enumerate(groups):
                wanted = place not in chosen and 0 < kinds[place][kind] < 2 * owed[kind]
                if wanted and categories[group[0].category] > least_owed * len(group):
                    chosen[place] = group
                    _deduct(owed, kinds[place])
                    _deduct(categories, Counter(case.category for case in group))
    return list(chosen.values())


def _drawn(groups: Sequence[Sequence[DataCase]], owed: dict[str, float]) -> list[Sequence[DataCase]]:
    """Take each group that brings the categories nearer to their shares, then any that brings the total nearer."""
    chosen: list[Sequence[DataCase]] = []
    passed = []
    for group in groups:
        counts = Counter(case.category for case in group)
        if sum((owed[name] - count) ** 2 - owed[name] ** 2 for name, count in counts.items()) < 0:
            chosen.append(group)
            _deduct(owed, counts)
        else:
            passed.append(group)
    missing = sum(owed.values())
    for group in passed:
        if len(group) < 2 * missing and owed[group[0].category] > 0:
            chosen.append(group)
            missing -= len(group)
            owed[group[0].category] -= len(group)
    return chosen


def _deduct(owed: dict[str, float], counts: Counter[str]) -> None:
    for name, count in counts.items():
        owed[name] -= count


def _refuse_overlap(cases: Sequence[DataCase], test: Sequence[DataCase]) -> None:
    known = {case.id for case in cases}
    if seen := next((case for case in test if case.id in known), None):
        raise InputError(
            f"Test case {seen.name} is also among the cases, so it could not show a real gain. Remove it from one.",
            key=("test",),
        )

"""The two snapshots under comparison, each with its worker, and what a pair of runs covers."""

import re
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import compress

from coevolve.core.errors import InputError
from coevolve.programs.repository.changes import Change, Region
from coevolve.programs.repository.comparison import Difference, difference
from coevolve.programs.repository.focus import Aim, Focus
from coevolve.programs.repository.guests.describing import MOST_ITEMS
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.worker import Observation, Worker

FEW_ITEMS = 40
LIVE_REVERTS = 3  # Each is a process with the package imported.


@dataclass(frozen=True, slots=True)
class Meeting:
    """A script on both sides. `entered` and `ran` are the aims whose functions, and whose changed lines, it ran."""

    script: Script
    before: Observation
    after: Observation
    entered: frozenset[Aim]
    ran: frozenset[Aim]

    @property
    def difference(self) -> Difference | None:
        return difference(self.script, self.before, self.after)


class Sides:
    """Raises InputError if either does not import."""

    def __init__(self, base: Project, head: Project, focus: Focus) -> None:
        self.focus, self.ignored = focus, _one_sided_attributes(base, head, [aim.change for aim in focus.aims])
        with ExitStack() as stack:
            self.base = stack.enter_context(Worker(base, [*focus.before, *focus.guides], self.ignored))
            self.head = stack.enter_context(Worker(head, focus.after, self.ignored))
            self._stack = stack.pop_all()
        self._reverts: dict[Aim, Worker | None] = {}
        self._old = _ArcIndex(self.base, [(aim, region) for aim in focus.aims for region in aim.before])
        self._new = _ArcIndex(self.head, [(aim, region) for aim in focus.aims for region in aim.after])

    @property
    def seconds(self) -> float:
        return sum(worker.seconds for worker in (self.base, self.head, *self._reverts.values()) if worker)

    def meet(
        self, scripts: Sequence[Script], seconds: float, *, fresh: bool = False, thrifty: bool = False
    ) -> list[Meeting]:
        """What the base does not finish is not run again. If `thrifty`, iterators are run for a few items only,
        and the working tree is spared what enters no changed function."""
        items, skips = (FEW_ITEMS, self.focus.is_traced) if thrifty else (MOST_ITEMS, False)
        befores = self.base.run(scripts, seconds=seconds, fresh=fresh, items=items)
        again = [before.finished and (before.reached or not skips) for before in befores]
        afters = iter(self.head.run(list(compress(scripts, again)), seconds=seconds, fresh=fresh, items=items))
        meetings = []
        for script, before, is_run in zip(scripts, befores, again, strict=True):
            after = next(afters) if is_run else replace(before, arcs=frozenset())
            (entered, ran), (entered_after, ran_after) = self._old.aims(before.arcs), self._new.aims(after.arcs)
            meetings.append(Meeting(script, before, after, entered | entered_after, ran | ran_after))
        return meetings

    def lines_run(self, aim: Aim) -> tuple[set[tuple[str, int]], set[tuple[str, int]]]:
        """Its changed lines in the working tree, or the base's if it has none there; and those of them that ran."""
        index, regions = (self._new, aim.after) if aim.after else (self._old, aim.before)
        changed = {(region.path, line) for region in regions for line in region.changed}
        return changed, changed & index.lines_run

    def explains(self, aim: Aim, meetings: Sequence[Meeting], seconds: float) -> list[bool]:
        """For each, whether the difference goes once this one change is undone."""
        if not (reverted := self._reverted(aim)):
            return [False] * len(meetings)
        scripts = [each.script for each in meetings]
        befores, afters = (worker.run(scripts, seconds=seconds) for worker in (self.base, reverted))
        return [before.outcomes == after.outcomes for before, after in zip(befores, afters, strict=True)]

    def close(self) -> None:
        self._stack.close()

    def _reverted(self, aim: Aim) -> Worker | None:
        """None if the package does not import without the change. Only the latest few keep their processes."""
        if aim in self._reverts:
            worker = self._reverts.pop(aim)
        else:
            worker = None
            with suppress(InputError):
                project = _reverted(self.base.project, self.head.project, aim.change)
                worker = self._stack.enter_context(Worker(project, self.focus.after, self.ignored))
        self._reverts[aim] = worker
        for idle in filter(None, list(self._reverts.values())[:-LIVE_REVERTS]):
            idle.close()
        return worker


class _ArcIndex:
    """Which aims each arc of one side belongs to."""

    def __init__(self, worker: Worker, regions: Sequence[tuple[Aim, Region]]) -> None:
        self.worker, self.regions = worker, regions
        self.lines_run: set[tuple[str, int]] = set()
        self._known: set[int] = set()
        self._entering: dict[Aim, set[int]] = {}
        self._running: dict[Aim, set[int]] = {}

    def aims(self, arcs: frozenset[int]) -> tuple[frozenset[Aim], frozenset[Aim]]:
        for arc in arcs - self._known:
            self._learn(arc)
        entered = frozenset([aim for aim, own in self._entering.items() if not arcs.isdisjoint(own)])
        return entered, frozenset([aim for aim in entered if not arcs.isdisjoint(self._running.get(aim, ()))])

    def _learn(self, arc: int) -> None:
        self._known.add(arc)
        path, line = self.worker.place(arc)
        for aim, region in self.regions:
            if region.path == path and line in region.lines:
                self._entering.setdefault(aim, set()).add(arc)
                if line in region.changed:
                    self._running.setdefault(aim, set()).add(arc)
                    self.lines_run.add((path, line))


def _one_sided_attributes(base: Project, head: Project, changes: Sequence[Change]) -> Collection[str]:
    """An attribute that only one side sets is no difference until a script reads it."""
    assigned = [
        {name for change in changes for name in re.findall(r"\bself\.(\w+)", project.text(change.path))}
        for project in (base, head)
    ]
    fields = {change.name.rpartition(".")[2] for change in changes if (change.old is None) != (change.new is None)}
    return (assigned[0] ^ assigned[1]) | fields


def _reverted(base: Project, head: Project, change: Change) -> Project:
    """The working tree with one change undone. What was removed is put back at the end of its file."""
    if not change.name:
        return head.with_files({change.path: base.files.get(change.path, b"")})
    old, new = (project.text(change.path).split("\n") for project in (base, head))
    restored = [old[line - 1] for line in sorted(change.before.lines)]
    start = min(change.after.lines, default=len(new) + 1) - 1
    kept = [text for number, text in enumerate(new, 1) if number not in change.after.lines]
    return head.with_files({change.path: "\n".join([*kept[:start], *restored, *kept[start:], ""]).encode()})

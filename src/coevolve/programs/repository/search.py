"""Differential fuzzing of two snapshots, with scripts as the inputs, steered by coverage of the changed lines."""

import math
import statistics
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from random import Random
from typing import Literal, Self

from coevolve.programs.repository.changes import Change, changes
from coevolve.programs.repository.comparison import kind_of
from coevolve.programs.repository.corpus import ENTERED, INFECTED, RAN, Corpus, Entry
from coevolve.programs.repository.dictionary import constants_of
from coevolve.programs.repository.findings import Finding, Findings
from coevolve.programs.repository.focus import Aim, Focus
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.recording import Recording
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.sides import Meeting, Sides
from coevolve.programs.repository.variation import ScriptMutator, deletions, watching_arguments

Status = Literal["differs", "no_difference_found", "not_reached", "added"]

BATCH, CHILDREN = 640, 8  # A batch takes two forks, which cost as much as some sixty cheap inputs.
BATCH_SECONDS = 0.5
LONG_SEED = 300  # In characters. Longer ones tend to be slow, and wait.
SEED_SECONDS, LEAST_SECONDS = 0.1, 0.012
WATCHED_SHARE, FULL_SHARE = 0.1, 0.15
DRIFTING_SHARE, INFECTED_SHARE = 0.03, 0.2  # Of scripts with nothing new, those that join the corpus for a while.
LAST_BATCHES = 2  # Once every change has a finding, for findings of other kinds.
SEEDING_SHARE = 0.25  # Of the time. Recorded cases that are left then take turns with the search.
DELETING_SHARE, MOST_DELETIONS = 0.25, 2000  # Of a batch, and in all.
FREE_TURNS, UNREACHED_COST = 3, 5  # After its first turns, a change that nothing has entered gets one turn in so many.
MOST_OTHERS = 80  # Recorded cases that do not reach the change, where some do.
MOST_REMEMBERED, MOST_PATHS = 500_000, 2500


@dataclass(frozen=True, slots=True)
class Standing:
    """What the search has shown of one change. `inputs` entered it. Lines are by path and number."""

    change: Change
    status: Status
    inputs: int
    changed_lines: int
    lines_not_run: tuple[tuple[str, int], ...]


class DifferentialSearch:
    """`extra` are more scripts to start from. Raises InputError if either side does not import."""

    def __init__(
        self, base: Project, head: Project, recording: Recording, seed: int = 0, extra: Sequence[Script] = ()
    ) -> None:
        self.rng, self.focus = Random(seed), Focus.of(base, head, changes(base, head))
        self.mutator = ScriptMutator(recording, self.focus, self.rng)
        self.corpus = Corpus(self.rng)
        self.sides = Sides(base, head, self.focus)
        self.findings = Findings(self.sides, self.mutator.arguments)
        self.inputs = 0
        recorded = (case.script for case in recording.cases if case.reaches)
        reaching = [*extra, *sorted(recorded, key=lambda script: len(script.text) // LONG_SEED)]
        others = [case.script for case in recording.cases if not case.reaches]
        self._seeds = [*reaching, *others[: MOST_OTHERS if reaching and self.focus.is_traced else None]]
        self._deletions: Iterator[Script] = iter(())
        self._entered: Counter[Aim] = Counter()
        self._turns: Counter[Aim | None] = Counter()
        self._tried: set[int] = set()
        self._watched: set[Script] = set()  # They stay out of the corpus: their data has lost its parameter.
        self._enlarged: dict[Script, tuple[str, str]] = {}
        self._limit, self._batch, self._timed = SEED_SECONDS, BATCH // 8, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sides.close()

    def run(self, seconds: float = math.inf, inputs: int | None = None) -> Iterator[Finding]:
        """Until so many CPU `seconds` or `inputs` are spent, or soon after each change has a finding. With `inputs`,
        no measured time steers the search."""
        self._timed = inputs is None
        end, last = self._clock() + seconds, self.inputs + (math.inf if inputs is None else inputs)
        spare, idle = LAST_BATCHES, 0
        seeded = self._clock() + SEEDING_SHARE * seconds if self._timed else end
        while self._seeds and self._clock() < seeded:
            yield from self._seed(BATCH // 8)
        self._prepare()
        while spare and idle < 20 and self._clock() < end and self.inputs < last and self.focus.aims:
            if self._seeds:
                yield from self._seed(self._batch // 16)
            began, scripts = self._clock(), self.propose(self._batch)
            yield from self._try(scripts)
            spare -= not self._open_aims()
            idle = 0 if scripts else idle + 1
            slow = self._timed and self._clock() - began > BATCH_SECONDS
            self._batch = max(4 * CHILDREN, self._batch * 2 // 3) if slow else min(BATCH, self._batch * 3 // 2)

    def functions(self) -> list[Standing]:
        standings = []
        for aim in self.focus.aims:
            if aim.is_listed or aim in self.findings.causes:
                changed, run = self.sides.lines_run(aim)
                inputs = self._entered[aim] if aim.before or aim.after else self.inputs
                status: Status = "no_difference_found" if inputs else "not_reached"
                status = "differs" if aim in self.findings.causes else "added" if aim.is_added else status
                standings.append(Standing(aim.change, status, inputs, len(changed), tuple(sorted(changed - run))))
        return standings

    def propose(self, count: int) -> list[Script]:
        """Up to `count` scripts that have not been tried, aimed at each change with no finding yet in turn."""
        aims = self._open_aims()
        aim = min(aims, key=lambda each: self._turns[each], default=None)
        is_in_vain = aim and not self._entered[aim] and self._turns[aim] >= FREE_TURNS
        self._turns[aim] += UNREACHED_COST if is_in_vain else 1
        self.mutator.values.aimed = constants_of(aim.change) if aim else {}
        is_reached = any(entry.public and aim in entry.nearness for entry in self.corpus.entries)
        fresh = count // (16 if is_reached or not aim else 3)
        scripts = [script for _ in range(fresh) if (script := self.mutator.fresh())]
        scripts += islice(self._deletions, int(DELETING_SHARE * count))
        private = 0.02 if any(each.apart for each in self.findings.found) else 0.12
        self._enlarged.clear()
        self._watched.clear()
        for entry in self.corpus.choose(aim, (count - len(scripts)) // CHILDREN, private=private):
            for _ in range(CHILDREN):
                self.mutator.values.enlarged = None
                child = self.mutator.vary(entry.script, entry.before.types)
                scripts.append(watching_arguments(child) if self.rng.random() < WATCHED_SHARE else child)
                if scripts[-1] is not child:
                    self._watched.add(scripts[-1])
                if self.mutator.values.enlarged:
                    self._enlarged[scripts[-1]] = self.mutator.values.enlarged
        return [script for script in scripts if self._is_new(script)]

    def _seed(self, count: int) -> Iterator[Finding]:
        batch, self._seeds = self._seeds[:count], self._seeds[count:]
        return self._try(batch, seeding=True)

    def _is_new(self, script: Script) -> bool:
        if len(self._tried) > MOST_REMEMBERED:
            self._tried.clear()
        known = len(self._tried)
        self._tried.add(hash(script.text))
        return len(self._tried) > known

    def _try(self, scripts: Sequence[Script], *, seeding: bool = False) -> Iterator[Finding]:
        # A function can also act from afar, as when it builds a table at import, so some batches are run in full.
        thrifty = not seeding and self.rng.random() > FULL_SHARE
        meetings = self.sides.meet(scripts, self._limit, thrifty=thrifty)
        self.inputs += len(meetings)
        for meeting in meetings:
            if meeting.before.finished:
                self._entered.update(meeting.entered)
                if meeting.script not in self._watched:
                    self._learn(meeting, seeding)
            elif meeting.script in self._enlarged:
                self.mutator.values.slow.add(self._enlarged[meeting.script])
        differing = [each for each in meetings if each.before.outcomes != each.after.outcomes]
        yield from self.findings.examine(differing, self._limit)

    def _learn(self, meeting: Meeting, seeding: bool) -> None:
        script, before, after = meeting.script, meeting.before, meeting.after
        last = before.outcomes[len(script.steps)]
        returns, differs = bool(last) and kind_of(last) == "returns", before.outcomes != after.outcomes
        is_infected = bool(meeting.ran) and (differs or before.returned != after.returned)
        features = self._features(meeting, last[:1] if returns else kind_of(last), is_infected)
        cost = 1 + len(script.text) / 150 + (before.seconds / 0.0004 if self._timed else 0)
        is_new = self.corpus.count(features) | self.corpus.is_cheapest(after.arcs, cost)
        if seeding:
            self.mutator.learn_uses(script, before.types, near=bool(meeting.entered))
        if differs and not meeting.ran <= self.findings.causes and self.rng.random() < 0.3:
            self.mutator.learn_witness(script)
        drifting = INFECTED_SHARE if is_infected else DRIFTING_SHARE if returns and meeting.ran else 0.0
        if is_new or seeding or self.rng.random() < drifting:
            nearness = dict.fromkeys(meeting.entered, ENTERED)
            nearness |= dict.fromkeys(meeting.ran, INFECTED if is_infected else RAN)
            entry = Entry(script, before, nearness, features, cost, returns)
            self.corpus.add(entry, drifting=not (is_new or seeding))

    def _features(self, meeting: Meeting, answer: str, is_infected: bool) -> list[Hashable]:
        """Arcs on either side; and for a script that enters a change, its path, options, size and ending."""
        # A private call must not use up the novelty of a line that no public one has run yet.
        side = 1 if meeting.script.public else 3
        features: list[Hashable] = [arc * 4 + side for arc in meeting.before.arcs]
        features += [arc * 4 + side - 1 for arc in meeting.after.arcs]
        if meeting.entered:
            options = getattr(meeting.script.steps[-1].value, "keywords", ())
            features += [(meeting.ran, is_infected, side, each) for each in (answer, *options)]
            features.append((meeting.ran, side, len(answer) == 1, len(meeting.script.text).bit_length()))
            if len(self.corpus.entries) < MOST_PATHS:
                features.append((hash(meeting.after.arcs), side, len(answer) == 1))
        return features

    def _prepare(self) -> None:
        """An input may take some twenty times as long as a typical seed. Deletions start with the shortest seeds that
        run a changed line."""
        near = [each.script for each in self.corpus.entries if each.public and each.returns and each.level(None) >= RAN]
        near.sort(key=lambda script: len(script.text))
        self._deletions = islice(chain.from_iterable(map(deletions, near)), MOST_DELETIONS)
        times = [entry.before.seconds for entry in self.corpus.entries if entry.nearness]
        typical = statistics.median(times) if times and self._timed else 0.002
        self._limit = min(SEED_SECONDS * 4, max(LEAST_SECONDS, 20 * typical))

    def _open_aims(self) -> list[Aim]:
        wanted = [aim for aim in self.focus.aims if aim.is_listed and not aim.is_added] or self.focus.aims
        return [aim for aim in wanted if aim not in self.findings.causes]

    def _clock(self) -> float:
        return time.thread_time() + self.sides.seconds

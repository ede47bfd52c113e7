"""Measuring the start and the champion now, alike and in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, Play
from coevolve.core.errors import BudgetReached
from coevolve.core.trial import Meeting, Trial
from coevolve.programs.cases import Case
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.timing import Timer, Timing
from coevolve.programs.matrix import TrialMatrix, merged

# The calls of one batch share a random seed, so a batch is one draw of luck. Six are the fewest that can show a gain,
# and then only if every one does.
BATCHES = 12
SEEDS_APART = 1000  # Between batches, so that no number of repeats makes two of them, or the search, share a seed.


@dataclass(frozen=True)
class Pair:
    """One case's trials: the start's, if there is a start, and the champion's. Those of a `batch` share their luck."""

    case: Case
    before: Trial | None
    after: Trial
    batch: str = ""

    @property
    def start_passed(self) -> bool:
        return self.before is not None and self.before.ok


@dataclass(frozen=True)
class Measurer:
    """Nothing is read from the journal: a file or the machine may have changed since a trial was recorded."""

    harness: FunctionHarness
    matrix: TrialMatrix
    champion: Candidate
    context: Context

    @property
    def start(self) -> Candidate | None:
        return self.harness.problem.start

    async def pairs(self, cases: Sequence[Case], *, batches: int = 1, lap: int = 0) -> list[Pair]:
        """Run both on the cases, in `batches` that each have a random seed of their own, as has each `lap`.

        Raises BudgetReached.
        """
        pairs = []
        for batch in range(min(batches, len(cases))):
            number, part = lap * BATCHES + batch, cases[batch::batches]
            programs = list(dict.fromkeys([self.champion, *filter(None, [self.start])]))
            rows = {each: await self._trials(each, part, number) for each in programs[:: -1 if batch % 2 else 1]}
            pairs += [
                Pair(case, rows[self.start][at] if self.start else None, rows[self.champion][at], str(number))
                for at, case in enumerate(part)
            ]
        return pairs

    async def checks(self, cases: Sequence[Case]) -> list[Pair]:
        """Run both on the cases, outside the budget, as the search mutators for inputs."""
        harness = self.harness.untimed()
        after = await harness.trials(self.champion.text, cases)
        if self.start is None:
            return [Pair(case, None, trial) for case, trial in zip(cases, after, strict=True)]
        before = after if self.start == self.champion else await harness.trials(self.start.text, cases)
        return [Pair(*each) for each in zip(cases, before, after, strict=True)]

    async def timings(self, cases: Sequence[Case], lap: int) -> list[tuple[Timing, Timing]] | None:
        """The start's and the champion's for each case, or None if either passed a limit. Raises BudgetReached."""
        by_id = {case.id: case for case in cases}

        async def play(meetings: Sequence[Meeting], context: Context) -> list[Trial]:
            return [await self._race(by_id[each.opponent], lap, at) for at, each in enumerate(meetings)]

        meetings = [Meeting(self.champion, case.id) for case in cases]
        trials = await self._afresh(f"audit race {lap}:{self.matrix.scorer}", meetings, play)
        if not all(trial.ok for trial in trials):
            return None
        times = [trial.metrics for trial in trials]
        return [(Timing(t["seed_seconds"], t["seed_again"]), Timing(t["seconds"], t["again"])) for t in times]

    async def start_seconds(self, case: Case) -> float:
        """A rough time, for choosing what to race. It is journalled, so that a resumed run chooses the same."""
        problem = self.harness.problem

        async def measure() -> float:
            timing = await Timer(problem, self.harness.anchor.sandbox).cold(problem.programs[0].text, case)
            return timing.again if timing else 0.0

        return float(await self.context.remember(["audit seconds", self.matrix.scorer, case.id], measure))

    async def _race(self, case: Case, lap: int, place: int) -> Trial:
        """Who runs first alternates, since the second finds the machine's caches warm."""
        problem = self.harness.problem
        timer, sources = Timer(problem, self.harness.anchor.sandbox), [problem.programs[0].text, self.champion.text]
        order, seed = -1 if (lap + place) % 2 else 1, SEEDS_APART * (lap + 1)
        old, new = [await timer.cold(source, case, seed=seed) for source in sources[::order]][::order]
        if old is None or new is None:
            return Trial("timeout", feedback="a limit was passed while it was timed")
        return Trial(
            metrics={"seed_seconds": old.first, "seed_again": old.again, "seconds": new.first, "again": new.again}
        )

    async def _trials(self, program: Candidate, cases: Sequence[Case], number: int) -> list[Trial]:
        harness = self.harness.untimed(first_repeat=SEEDS_APART * (number + 1))
        scorer = self.matrix.apart(f"audit {number}").scorer
        play = partial(_play, harness, {case.id: case for case in cases})
        repeats = [
            await self._afresh(scorer, [Meeting(program, case.id, repeat) for case in cases], play)
            for repeat in range(self.matrix.repeats)
        ]
        return [merged(trials) for trials in zip(*repeats, strict=True)]

    async def _afresh(self, scorer: str, meetings: Sequence[Meeting], play: Play) -> list[Trial]:
        """New trials. The budget pays for a meeting once, so a resumed run spends what an unbroken one does."""
        new: dict[Meeting, Trial] = {}

        async def play_and_keep(batch: Sequence[Meeting], context: Context) -> Sequence[Trial]:
            trials = await play(batch, context)
            new.update(zip(batch, trials, strict=True))
            return trials

        if len(await self.context.meet(scorer, [meetings], play_and_keep)) < len(meetings):
            raise BudgetReached
        if recorded := [meeting for meeting in meetings if meeting not in new]:
            await play_and_keep(recorded, self.context)
        return [new[meeting] for meeting in meetings]


async def _play(
    harness: FunctionHarness, cases: dict[str, Case], meetings: Sequence[Meeting], context: Context
) -> list[Trial]:
    program, _, repeat = meetings[0]
    return await harness.trials(program.text, [cases[meeting.opponent] for meeting in meetings], repeat=repeat)

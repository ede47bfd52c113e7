"""Has candidates meet cases, through the journal and the budget."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from coevolve.core.candidate import Candidate
from coevolve.core.context import Context, History, record_case
from coevolve.core.identity import content_id
from coevolve.core.space import Space, nested
from coevolve.core.trial import Meeting, Trial
from coevolve.tuning.cases import DataCase
from coevolve.tuning.examples import without_own
from coevolve.tuning.goal import Objectives
from coevolve.tuning.scorer import Scorer
from coevolve.tuning.scores import Scores
from coevolve.tuning.split import Split
from coevolve.tuning.unshared import unshared

# Quick trials travel in batches, but a turn must stay short beside the whole comparison.
LONGEST_TURN = 5


class CaseRunner:
    """`retake` counts the starts that failed on every case. Their cause, such as a missing file, may have been mended
    without a change to the scorer, so each new start keeps its trials apart from theirs."""

    def __init__(self, scorer: Scorer, space: Space, split: Split, goal: Objectives, repeats: int) -> None:
        self.scorer, self.goal, self.repeats = scorer, goal, repeats
        self.retake = 0
        self._verdict_uses_training = not split.unseen
        self._examples = {name: each for name, each in space.parameters.items() if each.type == "examples"}
        self._cases = {case.id: case for case in (*split.train, *split.holdout, *split.test)}

    @property
    def id(self) -> str:
        return content_id(dict(self.scorer.fingerprint), self.retake)

    def blank(self, candidate: Candidate, cases: Sequence[DataCase]) -> Scores:
        return Scores(candidate, cases, self.goal)

    def recorded(self, candidate: Candidate, cases: Sequence[DataCase], history: History) -> Scores:
        """What the journal already holds."""
        row, places = self.blank(candidate, cases), range(len(cases))
        meetings = [Meeting(candidate, case.id, repeat) for case in cases for repeat in range(self.repeats)]
        self._enter(row, places, history.recorded(self.id, meetings))
        return row

    async def whole(self, candidates: Sequence[Candidate], cases: Sequence[DataCase], context: Context) -> list[Scores]:
        """Each candidate on all the cases, as far as the budget goes."""
        rows = [self.blank(candidate, cases) for candidate in candidates]
        await self.fill([(row, range(len(cases))) for row in rows], context)
        return rows

    async def afresh(
        self, candidates: Sequence[Candidate], cases: Sequence[DataCase], occasion: str, context: Context
    ) -> list[Scores]:
        """Each candidate on all the cases, in trials that belong to this occasion alone.

        The candidates take turns, and who goes first alternates over cases in random order (counterbalancing), so that
        a cache or a drift favours none. Where the budget ends early, they have met the same cases but for one turn.
        A model's reply to the same request is reused, unless latency is an objective.
        """
        rows = [self.blank(candidate, cases) for candidate in candidates]
        order = context.stream("turns").sample(range(len(cases)), len(cases))
        timed = "latency" in self.goal.names
        size = 1 if self._examples or timed else min(self.scorer.batch_size, LONGEST_TURN)
        batches = [
            [Meeting(candidate, cases[place].id, repeat) for place in order[start : start + size]]
            for turn, start in enumerate(range(0, len(order), size))
            for repeat in range(self.repeats)
            for candidate in (candidates[::-1] if (turn + repeat) % 2 else candidates)
        ]

        async def play(meetings: Sequence[Meeting], place: Context) -> Sequence[Trial]:
            return await self._play(meetings, unshared(place, occasion) if timed else place, final=True)

        trials = await context.meet(content_id(self.id, occasion), batches, play, may_hang=True)
        for row in rows:
            self._enter(row, range(len(cases)), trials)
        return rows

    async def fill(self, wanted: Sequence[tuple[Scores, Iterable[int]]], context: Context) -> bool:
        """Have each row's candidate meet the cases at these places. False if the budget left some out."""
        due = [(row, [place for place in places if not row.met[place]]) for row, places in wanted]
        size = 1 if self._examples else self.scorer.batch_size
        batches = [
            [Meeting(row.candidate, row.cases[place].id, repeat) for place in places[start : start + size]]
            for row, places in due
            for repeat in range(self.repeats)
            for start in range(0, len(places), size)
        ]
        trials = await context.meet(self.id, batches, self._play, may_hang=True) if batches else {}
        for row, places in due:
            self._enter(row, places, trials)
        return len(trials) == sum(map(len, batches))

    def _enter(self, row: Scores, places: Iterable[int], trials: Mapping[Meeting, Trial]) -> None:
        for place in places:
            meetings = (Meeting(row.candidate, row.cases[place].id, repeat) for repeat in range(self.repeats))
            found = [trial for meeting in meetings if (trial := trials.get(meeting))]
            if len(found) == self.repeats:
                row.enter(place, found)

    async def _play(self, meetings: Sequence[Meeting], context: Context, *, final: bool = False) -> Sequence[Trial]:
        cases = [self._cases[meeting.opponent] for meeting in meetings]
        values = without_own(meetings[0].candidate.values, self._examples, cases[0])
        trials = await self.scorer.score(nested(values), cases, meetings[0].repeat, context)
        for case, trial in zip(cases, trials, strict=True):
            if not trial.ok:
                await record_case(context, case.id, case.shown)
        return trials if final or self._verdict_uses_training else [_without_context(trial) for trial in trials]


def _without_context(trial: Trial) -> Trial:
    """Contexts are long, so only the trials that a result shows keep theirs."""
    if not isinstance(trial.detail, dict) or "context" not in trial.detail:
        return trial
    return replace(trial, detail={name: value for name, value in trial.detail.items() if name != "context"} or None)

"""The one loop that runs every job: plan, propose, assess, commit."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import inf

from coevolve.core.candidate import Attempt
from coevolve.core.errors import InputError
from coevolve.core.generation import Assessment, Planning, Proposal, Step
from coevolve.core.identity import Json, stream
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.engine.budget import Quota, cancel
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.events import Committed, Listener, Notice, Started, Stopped
from coevolve.engine.forecast import CostProjection, forecast
from coevolve.engine.health import ENOUGH, Health
from coevolve.engine.job import Job
from coevolve.engine.pricing import Pricing
from coevolve.engine.replay import Replay
from coevolve.engine.resuming import changed, refuse_changes
from coevolve.engine.steps import attempt, mark_duplicates, summarise, within_budget
from coevolve.engine.stopping import EarlyStopping, StopReason, stop_reason
from coevolve.engine.width import Widths
from coevolve.search.track import Round, Track, Turn
from coevolve.store.journal import Journal

# How long calls in flight may take to land when the run stops early. Someone who pressed Ctrl-C is waiting.
GRACE_SECONDS, INTERRUPT_GRACE_SECONDS = 10, 2


@dataclass(frozen=True)
class Planned:
    """A generation that is being proposed from the commit `base`, with `share` of the budget. `slow` counts its
    proposals that must be bought. These are its first round, and `waiting` are each track's turns for later ones."""

    generation: int
    base: int
    share: Mapping[str, int]
    slow: int
    quota: Quota
    attempts: "asyncio.Task[dict[str, list[Attempt]]]"
    waiting: Mapping[str, Sequence[Turn]]


class Loop:
    def __init__(self, job: Job, journal: Journal, settings: Settings, budget: Budget, listen: Listener) -> None:
        self.job, self.journal, self.settings, self.budget, self.listen = job, journal, settings, budget, listen
        self.states = journal.states()
        self.generation = max(self.states, default=-1)
        self.discovered = journal.discoveries()
        self.replay = Replay(journal, settings, budget, listen, self.generation)
        self.quota = Quota.of(budget, journal.charged(up_to=self.generation))
        self.pricing = self.replay.pricing = Pricing(journal, budget, self.quota, job.estimate())
        self.deadline = self.replay.deadline
        self.widths = Widths(settings, self.replay, self.quota, job.estimate().generation)
        self.projection = CostProjection(settings, budget)
        self.planned: deque[Planned] = deque()
        self.stopping = EarlyStopping()
        self.health = {track.info.name: Health() for track in job.tracks}
        self.fingerprint = job.fingerprint()
        self.asked_to_stop = False

    async def run(self, **about: Json) -> None:
        """Search, conclude, and leave it all in the journal. If this raises, the journal can be resumed.

        `about` is stored with the run, once the job is known to fit the journal.
        """
        grace = GRACE_SECONDS
        try:
            await self._begin(about)
            while True:
                self.pricing.hold_back()
                while not (reason := self._stop_reason()) and len(self.planned) <= self.settings.lag:
                    self._plan(self.generation, self._share())
                if reason and not self.planned:
                    break
                await self._search()
            await self._conclude(reason)
        except asyncio.CancelledError:
            grace = INTERRUPT_GRACE_SECONDS
            raise
        finally:
            await cancel(each.attempts for each in self.planned)
            await self.replay.land(grace)

    async def _begin(self, about: Mapping[str, Json]) -> None:
        job, resuming = self.job, bool(self.states)
        fixed = {**self.fingerprint.fixed, "search.seed": self.settings.seed, "set of tracks": sorted(self.health)}
        if resuming:
            refuse_changes(str(self.journal.path.parent), self.journal.meta("fixed"), fixed)
        outlook = None if resuming else forecast(job.estimate(), self.settings, self.budget)
        infos = [track.info for track in job.tracks]
        self.journal.set_meta(
            fixed=fixed,
            lead=job.lead,
            tracks=[asdict(info) for info in infos],
            settings=self.settings.by_key(),
            budget=asdict(self.budget),
            stop_reason=None,
            conclusion=None,
            **about,
        )
        self.listen(
            Started(infos, job.lead, self.settings.max_generations, self.budget, max(self.states, default=None))
        )
        if outlook and outlook.cap:
            self.listen(Notice(outlook.describe(), warning=outlook.generations < 2))
        self.replay.warn_of_lost_requests(max(self.generation, 0))
        if resuming:
            await self._resume()
        else:
            await self._found()
        self.deadline.start_search()

    async def _resume(self) -> None:
        last, same_budget = self.states[self.generation], self.states[self.generation]["budget"] == asdict(self.budget)
        self.deadline.began -= last["seconds"]
        self.pricing.restore(last.get("prices"), self.generation)
        self.health = {name: Health(**each) for name, each in last["health"].items()}
        if rescored := changed(last["scoring"], self.fingerprint.scoring):
            self.listen(Notice(f"The {' and '.join(rescored)} changed, so the survivors are scored again."))
            await self._rescore()
            return
        self.stopping = EarlyStopping(**last["momentum"])
        self.replay.short = last["short"] and same_budget
        for base, share in last["planned"][: max(0, self.settings.max_generations - self.generation)]:
            self._restore(base)
            self._plan(base, share if same_budget else self._share())
        self._restore(self.generation)

    def _restore(self, generation: int) -> None:
        for track in self.job.tracks:
            track.restore(self.states[generation]["tracks"][track.info.name], self._past(generation))

    def _past(self, generation: int) -> RunHistory:
        return RunHistory(self.journal, self.discovered, generation)

    def _stop_reason(self) -> StopReason | None:
        if self.asked_to_stop:
            return "callback"
        # Generations planned ahead hold a share of the quota, which comes back.
        spent = self._spent() or not (self.planned or self._proposals_left())
        return stop_reason(self.job, self.settings, self.stopping, self.generation + len(self.planned), spent=spent)

    def _spent(self) -> bool:
        return self.replay.short or self.quota.left.get("trials", 1) <= 0 or self.deadline.passed

    def _reached(self) -> bool:
        return self.settings.target is not None and self.job.reached(self.settings.target)

    def _proposals_left(self) -> float:
        """The seeds may have paid for replies that their offspring will share, so their price stops nothing."""
        return self.pricing.proposals_left(priced=self.generation > 0)

    def _share(self) -> dict[str, int]:
        """Generations planned ahead leave as much again for assessments, and take trials only in their turn."""
        share = self.quota.share(2 * self.settings.lag + 1) | {"trials": 0}
        proposals = self.pricing.proposals_left(priced=True) - sum(each.slow for each in self.planned)
        return share if proposals == inf else share | {"proposals": max(int(proposals), 0)}

    def _plan(self, base: int, share: Mapping[str, int]) -> None:
        generation, past = self.generation + len(self.planned) + 1, self._past(base)
        plans, waiting = {}, {}
        for track in self.job.tracks:
            name = track.info.name
            turns, waiting[name] = self.widths.split(track, track.turns(), generation, 0)
            plan = track.plan(self._planning(name, generation, past, 0), turns)
            plans[name] = within_budget(plan, share.get("proposals", inf))
        quota = self.quota.lend(share)
        attempts = asyncio.create_task(self._propose(plans, generation, past, quota))
        slow = sum(callable(proposal) for plan in plans.values() for proposal in plan)
        self.planned.append(Planned(generation, base, share, slow, quota, attempts, waiting))

    def _planning(self, name: str, generation: int, past: RunHistory, number: int) -> Planning:
        return Planning(generation, partial(stream, self.settings.seed, name, generation), past, number)

    async def _propose(
        self, plans: Mapping[str, Sequence[Proposal]], generation: int, past: RunHistory, quota: Quota, first: int = 0
    ) -> dict[str, list[Attempt]]:
        """`first` is how many attempts the generation's earlier rounds made."""

        async def fill(name: str, slot: int, share: Quota) -> Attempt:
            place = RunContext(self.replay, share, past, generation, f"{name}/{generation}/{first + slot}")
            return await attempt(plans[name][slot], place)

        slow = [(name, slot) for name, plan in plans.items() for slot, each in enumerate(plan) if callable(each)]
        made = iter(await quota.gather([partial(fill, *key) for key in slow]))
        return {name: [next(made) if callable(each) else each for each in plan] for name, plan in plans.items()}

    async def _found(self) -> None:
        steps, past = [], self._past(-1)
        for track in self.job.tracks:
            seeds = mark_duplicates([Attempt.made(seed) for seed in track.seeds], past)
            steps.append(self._step(track, 0, seeds, await track.assess(seeds, self._place(track, 0, past))))
        self._commit(0, steps, searched=False)

    async def _rescore(self) -> None:
        """Score the last generation again, and commit that in its place."""
        steps, generation = [], self.generation
        for track in self.job.tracks:
            state = self.states[generation]["tracks"][track.info.name]
            assessment = await track.rescore(state, self._place(track, generation, self._past(generation)))
            steps.append(self._step(track, generation, [], assessment))
        self._commit(generation, steps, searched=False)

    async def _search(self) -> None:
        """Finish the oldest planned generation, track by track, and commit it."""
        head = self.planned[0]
        head.quota.release()
        proposed = await head.attempts
        self.planned.popleft()
        steps = [
            await self._run_rounds(track, proposed[track.info.name], head.waiting[track.info.name])
            for track in self.job.tracks
        ]
        self.widths.end_generation()
        self._commit(head.generation, steps, searched=True)

    async def _run_rounds(self, track: Track, attempts: Sequence[Attempt], waiting: Sequence[Turn]) -> Step:
        """Assess the first round's attempts. Then propose for the waiting turns, each from the latest results."""
        name, generation, past = track.info.name, self.generation + 1, self._past(self.generation)
        rounds: list[Round] = []
        made: list[Attempt] = []
        track.age()
        while True:
            attempts, place = mark_duplicates(attempts, past), self._place(track, generation, past, len(rounds))
            rounds.append(await track.assess_round(attempts, place))
            made += attempts
            if waiting:
                self.widths.end_round()
            if not waiting or self._spent() or self._reached() or not self._proposals_left():
                return self._step(track, generation, made, await track.close(rounds, place))
            past = past.including(each.candidate for each in attempts if each.candidate)
            past = past.including(each.candidate for each in rounds[-1].children)
            turns, waiting = self.widths.split(track, waiting, generation, len(rounds))
            plan = track.plan(self._planning(name, generation, past, len(rounds)), turns)
            plan = within_budget(plan, self.pricing.proposals_left(priced=True))
            attempts = (await self._propose({name: plan}, generation, past, self.quota, len(made)))[name]

    def _place(self, track: Track, generation: int, past: RunHistory, number: int = 0) -> RunContext:
        """Where round `number` is assessed."""
        path = f"{track.info.name}/{generation}/assess{number or ''}"
        return RunContext(self.replay, self.quota, past, generation, path)

    def _step(self, track: Track, generation: int, attempts: Sequence[Attempt], assessment: Assessment) -> Step:
        return summarise(track.info, generation, attempts, assessment, self.replay.usage, self.deadline.elapsed)

    def _commit(self, generation: int, steps: Sequence[Step], *, searched: bool) -> None:
        lead = next(step for step in steps if step.stats.track == self.job.lead)
        if self.replay.short and not searched and not lead.stats.population:
            raise InputError("The budget ran out before the seeds were scored. Raise it and run again.", key=["budget"])
        self._observe(generation, steps, searched=searched)
        self.pricing.measure(generation)
        oldest = self.planned[0].base if self.planned else generation
        self.journal.commit(generation, steps, self._state(), keep_from=oldest)
        self.generation = generation
        idle = {track.info.name for track in self.job.tracks if track.info.idle} - {self.job.lead}
        if self.listen(Committed(generation, [step for step in steps if step.stats.track not in idle], lead)):
            self.asked_to_stop = True
        if projected := self.projection.update(generation, self.replay.usage):
            self.listen(Notice(projected))
        self._check_health(ended=False)

    def _observe(self, generation: int, steps: Sequence[Step], *, searched: bool) -> None:
        for step in steps:
            self.health[step.stats.track].observe(step)
            met = [each.candidate for each in (*step.assessment.scored, *step.assessment.population)]
            for candidate in (*met, *(each.candidate for each in step.attempts if each.candidate)):
                self.discovered.setdefault(candidate.id, generation)
        if searched:
            self.stopping.observe(max(step.assessment.gain for step in steps), self.settings.convergence_threshold)
        tracks = zip(self.job.tracks, steps, strict=True)
        self.stopping.pending = any(step.assessment.pending for step in steps)
        self.stopping.exhausted = all(track.info.idle or step.assessment.exhausted for track, step in tracks)

    def _state(self) -> Json:
        return {
            "tracks": {track.info.name: track.save() for track in self.job.tracks},
            "planned": [(each.base, each.share) for each in self.planned],
            "momentum": vars(self.stopping),
            "health": {name: vars(each) for name, each in self.health.items()},
            "scoring": dict(self.fingerprint.scoring),
            "budget": vars(self.budget),
            "short": self.replay.short,
            "seconds": self.deadline.elapsed,
            "prices": self.pricing.save(),
        }

    def _check_health(self, *, ended: bool) -> None:
        """A track that only fails is reported at once. At the end, the record keeps just what still holds."""
        for name, health in self.health.items():
            found = dict(health.findings(name))
            for kind in ("no_valid_offspring", "flat_scores", "did_not_move"):
                code = f"{kind}:{name}"
                urgent = kind == "no_valid_offspring" and health.attempts >= ENOUGH
                if code in found and (ended or urgent):
                    self.replay.warn(code, self.generation, found[code])
                elif ended:
                    self.journal.retract(code)

    async def _conclude(self, reason: StopReason) -> None:
        self.listen(Stopped(reason))
        self._check_health(ended=True)
        self.deadline.start_verdict()
        self.pricing.release()
        place = RunContext(self.replay, self.quota, self._past(self.generation), self.generation, "verdict")
        self.journal.set_meta(conclusion=asdict(await self.job.conclude(place)), stop_reason=reason)

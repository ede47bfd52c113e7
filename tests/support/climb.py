"""The smallest job that uses all of the engine: a model proposes numbers, and each meets three cases."""

import asyncio
import random
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Reply, Request
from coevolve.core.conclusion import Conclusion, Verdict
from coevolve.core.errors import Outage
from coevolve.core.fitness import Fitness, Objective, Scored
from coevolve.core.generation import TrackInfo
from coevolve.core.settings import SelectionStrategy
from coevolve.core.trial import Meeting, Trial
from coevolve.core.usage import Usage
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.search.archives import Elitist
from coevolve.search.parts import Assessor, Operator
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.track import Track

CASES, SLOTS = ("a", "b", "c"), 4


@dataclass
class Stepper:
    """Replies with a step that depends on the request alone, after a delay that depends on nothing."""

    name: str = "stepper"
    fails_from: int | None = None
    usage: Usage = field(default_factory=lambda: Usage(calls=1, tokens=60, dollars=0.006))
    asked: list = field(default_factory=list)
    answered: list = field(default_factory=list)
    at_once: int = 0
    most_at_once: int = 0

    def ceiling(self, request):
        return Usage(calls=1, tokens=100, dollars=0.01)

    async def complete(self, request):
        self.asked.append(request.place)
        if self.fails_from is not None and len(self.asked) >= self.fails_from:
            raise Outage("The server is down.")
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        await asyncio.sleep(random.random() / 1000)
        self.at_once -= 1
        self.answered.append(request.place)
        return Reply(str(random.Random(request.turns[0]).randint(-3, 6)), "complete", self.usage)


@dataclass
class Climb(Assessor):
    """A job, and the assessor of its one track. `height` gives a number's score, or None for a failure."""

    model: Stepper = field(default_factory=Stepper)
    height: object = float
    scorer: str = "v1"
    anchor: str = "v1"
    exhausted_at: int | None = None
    width: int | None = None
    played: list = field(default_factory=list)
    generation: int = 0
    lead = "number"
    info = TrackInfo(name="number", objectives=(Objective("height"),))

    def __post_init__(self):
        self.track = Track(
            self.info,
            seeds=[Candidate.of_values("number", {"x": 0})],
            operators=[Stepping(self)],
            assessor=self,
            population=Population(Elitist(3)),
            selection=Selection(SelectionStrategy.ELITISM, elite_count=3),
            width=self.width,
        )
        self.tracks = [self.track]

    @property
    def population(self):
        return self.track.population.members

    def fingerprint(self):
        return Fingerprint(fixed={"anchor": self.anchor}, scoring={"scorer": self.scorer})

    def estimate(self):
        generation = Usage(calls=SLOTS, trials=3 * SLOTS, tokens=60 * SLOTS, dollars=0.006 * SLOTS)
        return Estimate(seeds=Usage(trials=3), generation=generation, proposals=SLOTS, verdict=Usage(trials=1))

    def reached(self, target):
        return self.population[0].fitness.score >= target

    async def conclude(self, context):
        best = self.population[0].candidate
        trials = await context.meet(self.scorer, [[Meeting(best, "held out")]], self.play)
        verdict = Verdict(kind="improved" if trials else "unverified", reason="It was held out.")
        return Conclusion(verdict=verdict, best=best.id, start=self.track.seeds[0].id)

    async def play(self, meetings, context):
        await asyncio.sleep(random.random() / 1000)
        self.played += [(each.candidate.id, each.opponent) for each in meetings]
        heights = [self.height(each.candidate.values["x"]) for each in meetings]
        return [Trial("error") if height is None else Trial(metrics={"height": height}) for height in heights]

    async def evaluate(self, candidate, context):
        meetings = [Meeting(candidate, case) for case in CASES]
        trials = await context.meet(self.scorer, [meetings], self.play)
        return list(trials.values()) if len(trials) == len(CASES) else None

    async def evaluate_children(self, attempts, population, context):
        self.generation = context.generation
        return await self.evaluate_each([each.candidate for each in attempts if each.status == "new"], context)

    def score(self, evaluations):
        return [Scored(each, self.fitness(trials), evaluation=trials) for each, trials in evaluations.items()]

    def recall(self, members, history):
        recorded = {each: history.recorded(self.scorer, [Meeting(each, case) for case in CASES]) for each in members}
        return self.score({each: list(trials.values()) for each, trials in recorded.items()})

    def gain(self, child, parent):
        return (child.fitness.score or 0) - ((parent and parent.fitness.score) or 0)

    def fitness(self, trials):
        if not all(trial.ok for trial in trials):
            return Fitness(self.scorer, None, status="error")
        height = fmean(trial.metrics["height"] for trial in trials)
        return Fitness(self.scorer, height, {"height": height})


@dataclass
class Stepping(Operator):
    job: Climb

    def count(self):
        return SLOTS

    def paid(self):
        return True

    def exhausted(self, tried):
        return self.job.generation == self.job.exhausted_at

    def propose(self, slots):
        return [partial(self.write, slot.parents.draw(slot.rng).candidate, slot.rng) for slot in slots]

    async def write(self, parent, rng, context):
        x, salt = parent.values["x"], rng.random()
        for turn in range(rng.choice([1, 1, 2])):
            x += int((await context.ask(self.job.model, Request((f"{salt} {turn}",)))).text)
        origin = Origin("model", (parent.id,))
        return Attempt.made(Candidate.of_values("number", {"x": x}, generation=context.generation, origin=origin))

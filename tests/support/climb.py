"""The smallest job that uses all of the engine: a model proposes numbers, and each meets three cases."""

import asyncio
import random
from dataclasses import dataclass, field
from statistics import fmean

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Reply, Request
from coevolve.core.conclusion import Conclusion, Verdict
from coevolve.core.errors import Outage
from coevolve.core.fitness import Fitness, Objective, Scored
from coevolve.core.job import Estimate, Fingerprint
from coevolve.core.track import Assessment, TrackInfo
from coevolve.core.trial import Meeting, Trial
from coevolve.core.usage import Usage
from coevolve.search.archives import Elitist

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
class Climb:
    """Its own job and its own only track. `height` gives a number's score, or None for a failure."""

    model: Stepper = field(default_factory=Stepper)
    height: object = float
    scorer: str = "v1"
    anchor: str = "v1"
    exhausted_at: int | None = None
    played: list = field(default_factory=list)
    population: list = field(default_factory=list)
    lead = "number"
    info = TrackInfo(name="number", objectives=(Objective("height"),))

    @property
    def tracks(self):
        return [self]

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
        return Conclusion(verdict=verdict, best=best.id, start=self.seeds()[0].id)

    def seeds(self):
        return [Candidate.of_values("number", {"x": 0})]

    def plan(self, planning):
        def proposal(slot):
            rng = planning.stream(slot)
            parent, salt, turns = rng.choice(self.population).candidate, rng.random(), rng.choice([1, 1, 2])

            async def write(context):
                x = parent.values["x"]
                for turn in range(turns):
                    x += int((await context.ask(self.model, Request((f"{salt} {turn}",)))).text)
                origin = Origin("model", (parent.id,))
                return Attempt.made(
                    Candidate.of_values("number", {"x": x}, generation=planning.generation, origin=origin)
                )

            return write

        return [proposal(slot) for slot in range(SLOTS)]

    async def play(self, meetings, context):
        await asyncio.sleep(random.random() / 1000)
        self.played += [(each.candidate.id, each.opponent) for each in meetings]
        heights = [self.height(each.candidate.values["x"]) for each in meetings]
        return [Trial("error") if height is None else Trial(metrics={"height": height}) for height in heights]

    async def standings(self, candidates, context):
        batches = [[Meeting(each, case) for case in CASES] for each in candidates]
        trials = await context.meet(self.scorer, batches, self.play)
        whole = [[trials[meeting] for meeting in batch] for batch in batches if all(m in trials for m in batch)]
        return [Scored(each, self.fitness(met)) for each, met in zip(candidates, whole, strict=False)]

    def fitness(self, trials):
        if not all(trial.ok for trial in trials):
            return Fitness(self.scorer, None, status="error")
        height = fmean(trial.metrics["height"] for trial in trials)
        return Fitness(self.scorer, height, {"height": height})

    async def assess(self, attempts, context):
        before = self.population[0].fitness.score if self.population else 0
        scored = await self.standings([each.candidate for each in attempts if each.status == "new"], context)
        self.population = Elitist(3).survivors([*self.population, *scored])
        gain = (self.population[0].fitness.score or 0) - (before or 0) if self.population else 0
        exhausted = context.generation == self.exhausted_at
        return Assessment(population=self.population, scored=scored, gain=gain, exhausted=exhausted)

    async def rescore(self, context):
        self.population = Elitist(3).survivors(await self.standings([s.candidate for s in self.population], context))
        return Assessment(population=self.population)

    def save(self):
        return [(s.candidate.id, s.fitness.panel, s.fitness.score) for s in self.population]

    def restore(self, state, history):
        self.population = [
            Scored(history.candidate(key), Fitness(panel, score, {"height": score})) for key, panel, score in state
        ]

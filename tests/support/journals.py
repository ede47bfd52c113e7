"""Made-up runs of any size, written straight into a journal. Every text that a user or a model chooses is `text`."""

import random
from dataclasses import asdict, replace

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Reply, Request
from coevolve.core.conclusion import Conclusion, CounterExample, Table, Verdict
from coevolve.core.fitness import Descriptor, Fitness, Objective, Scored
from coevolve.core.generation import Assessment, TrackInfo
from coevolve.core.settings import Settings
from coevolve.core.trial import Meeting, Trial
from coevolve.core.usage import Budget, Usage
from coevolve.engine.steps import summarise
from coevolve.search.archives import Elitist, front
from coevolve.store.journal import Journal

HOSTILE = (
    "=1+1 </script><script>window.broken=1</script><img src=x onerror=window.broken=1> {{7*7}} '\" "
    "\x1b[2J [red]x[/red] | ``` ![a](http://127.0.0.1:9/a) *b*"
)


class MadeUpRun:
    def __init__(self, folder, *, kind="program", text="plain", slots=4):
        self.journal, self.text, self.slots, self.rng = Journal(folder), text, slots, random.Random(0)
        grid = (Descriptor(text, (0.3, 0.6)), Descriptor("shape", (0.5,)))
        self.tracks = [
            TrackInfo(name=name, descriptors=grid, syntax="python") for name in ("prompt", "program", "evaluator")
        ]
        if kind == "config":
            self.tracks = [TrackInfo(name="config", objectives=(Objective("recall"), Objective(text, "min")))]
        self.lead, self.generation, self.start = kind, -1, None
        self.counter_examples = []
        self.populations = {info.name: [] for info in self.tracks}
        tracks = [asdict(info) for info in self.tracks]
        self.journal.set_meta(
            title=text, lead=kind, tracks=tracks, settings=Settings().by_key(), budget=asdict(Budget())
        )
        self.journal.warn("odd", 0, text)

    def grow(self, generations):
        for _ in range(generations):
            self.generation += 1
            self.journal.commit(self.generation, [self.step(info) for info in self.tracks], {}, keep_from=0)
        return self

    def step(self, info):
        scored = [self.standing(info, slot) for slot in range(self.slots if self.generation else 1)]
        self.start = self.start or (scored[0].candidate.id if info.name == self.lead else None)
        self.populations[info.name] = population = Elitist(6).survivors([*self.populations[info.name], *scored])
        attempts = [*(Attempt.made(s.candidate) for s in scored), Attempt.failed(Origin("model"), "cut_off", self.text)]
        assessment = Assessment(population=population, scored=scored, holdout=0.9 * population[0].fitness.score)
        if info.name == "evaluator":
            assessment = replace(assessment, counter_examples=self.counter_examples)
        return summarise(info, self.generation, attempts, assessment, Usage(), self.generation)

    def standing(self, info, slot):
        rng, generation, population = self.rng, self.generation, self.populations[info.name]
        prompt = self.populations["prompt"][0].candidate.id if info.name == "program" and generation else None
        origin = Origin("model", (rng.choice(population).candidate.id,) if population else (), prompt, self.text)
        level = rng.random()
        if info.syntax is None:
            values = {"search.level": level, "search.noise": rng.random(), f"search.{self.text}": f"{self.text}{slot}"}
            candidate = Candidate.of_values("config", values, generation=generation, origin=origin)
            fitness = Fitness("panel", level, {"recall": level, self.text: level + rng.random()})
            return Scored(candidate, fitness)
        source = f"{'# filler line of a program' * 3}\n" * 12 + f"# {self.text}\nLEVEL = {level}\n"
        candidate = Candidate.of_text(info.name, source, source, generation=generation, origin=origin)
        request = Request((f"Improve this. {self.text}",), place=f"{info.name}/{generation}/{slot}/0")
        reply = Reply(f"My reply. {self.text}", "complete", Usage(calls=1, tokens=None, dollars=None))
        self.journal.add_reply(request.place, generation, self.text, request, reply, Usage())
        trial = Trial("error", {self.text: -1.5}, self.text)
        self.journal.add_trials("scorer", generation, {Meeting(candidate, "case"): trial})
        return Scored(candidate, Fitness("panel", generation + level), (rng.random(), rng.random()))

    def finish(self, files=()):
        text, population, info = self.text, self.populations[self.lead], self.tracks[0]
        figures = {"before": 0.5, "after": 0.75, "gain": 0.25, "low": 0.125, "high": 0.375}
        example = CounterExample(call=text, expected=text, got=text, program=self.start, generation=1)
        conclusion = Conclusion(
            verdict=Verdict(kind="improved", reason=text, measure=text, cases=40, untried=(text,), **figures),
            best=population[0].candidate.id,
            start=self.start,
            objectives={text: 0.75},
            front=[each.candidate.id for each in front(population, info.objectives)] if info.objectives else (),
            counter_examples=self.counter_examples or [example],
            tables=[Table(title=text, columns=[text, "share"], rows=[[text, 0.5]], note=text, heat=True)],
            facts={text: text},
            files=dict(files),
        )
        self.journal.set_meta(conclusion=asdict(conclusion), stop_reason="converged")
        self.journal.close()
        return conclusion

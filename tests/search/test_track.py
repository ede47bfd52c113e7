"""A track on plain numbers, with no engine."""

import asyncio
from types import SimpleNamespace

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.fitness import Fitness, Scored
from coevolve.core.generation import Planning, TrackInfo
from coevolve.core.identity import stream
from coevolve.search.archives import Elitist
from coevolve.search.parts import Assessor, Operator
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.track import Track

HISTORY = SimpleNamespace(tried=lambda candidate_id: False)


class Step(Operator):
    def __init__(self, size):
        self.size, self.gains = size, []

    def count(self):
        return 2

    def propose(self, slots):
        for slot in slots:
            parent = slot.parents.draw(slot.rng).candidate
            origin = Origin(f"step {self.size}", (parent.id,), island=slot.island)
            yield Attempt.made(Candidate.of_values("number", {"x": parent.values["x"] + self.size}, origin=origin))

    def credit(self, credits):
        self.gains += [each.gain for each in credits if each.attempt.origin.operator == f"step {self.size}"]


class NearTen(Assessor):
    async def evaluate(self, candidate, context):
        return abs(candidate.values["x"] - 10)

    def score(self, evaluations):
        return [Scored(each, Fitness("ten", -miss), evaluation=miss) for each, miss in evaluations.items()]

    def recall(self, members, history):
        return self.score({each: abs(each.values["x"] - 10) for each in members})


def track_of(*operators, islands=1):
    return Track(
        TrackInfo(name="number"),
        seeds=[Candidate.of_values("number", {"x": 0})],
        operators=operators,
        assessor=NearTen(),
        population=Population(Elitist(2), islands, 2),
        selection=Selection(),
    )


def plan(track, generation):
    return track.plan(Planning(generation, lambda slot: stream(0, generation, slot), HISTORY))


def evolve(track, generations):
    async def gather(parts):
        return [await part(None) for part in parts]

    for generation in range(generations + 1):
        attempts = plan(track, generation) if generation else [Attempt.made(seed) for seed in track.seeds]
        asyncio.run(track.assess(attempts, SimpleNamespace(generation=generation, history=HISTORY, gather=gather)))
    return track.population.best.candidate.values["x"]


def test_a_track_climbs_and_credits_each_operator_with_its_own_gains():
    up, down = Step(1), Step(-1)
    assert evolve(track_of(up, down), 8) >= 7
    assert min(up.gains) > 0 > max(down.gains)


def test_planning_changes_nothing():
    track = track_of(Step(1), Step(3), islands=2)
    evolve(track, 2)
    state = track.save()
    assert plan(track, 3) == plan(track, 3) and track.save() == state


def test_slots_go_round_the_islands():
    track = track_of(Step(1), Step(3), islands=2)
    evolve(track, 0)
    assert [each.origin.island for each in plan(track, 2)] == [0, 1, 0, 1]

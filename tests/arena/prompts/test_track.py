import asyncio
import json
from collections import Counter
from functools import partial
from random import Random
from types import SimpleNamespace

import pytest

from coevolve.arena.briefs import Credit, Statement
from coevolve.arena.prompts.credit import Tally
from coevolve.arena.prompts.descriptors import describe
from coevolve.arena.prompts.track import PromptsTrack
from coevolve.arena.prompts.writer import PromptWriter
from coevolve.authoring.author import Author
from coevolve.authoring.roster import Roster
from coevolve.core.candidate import Attempt, Origin
from coevolve.core.identity import stream
from coevolve.core.track import Planning
from tests.support.scripted import Scripted, block

STATEMENT = Statement(description="Sort.", function="f", signature="f(xs)", goal="correct", seconds=1, memory_mb=64)


class Driver:
    """Runs the track in generations, beside a program track whose gain depends on the prompt alone."""

    def __init__(self, *prompts, gains, min_tries=3, max_chars=100):
        self.model = Scripted(*(block(prompt, "text") for prompt in prompts))
        writer = PromptWriter(STATEMENT, Author(), Roster([self.model]))
        limits = {"size": 5, "min_tries": min_tries, "proposals": 1, "max_chars": max_chars}
        self.make = partial(PromptsTrack, "Seed.", writer, idle=None, **limits)
        self.track, self.gains, self.generation = self.make(), gains, 0
        self.known = {seed.id: seed for seed in self.track.seeds()}
        self.history = SimpleNamespace(candidate=self.known.__getitem__)
        self.dealt = Counter()

    def step(self, slots=4):
        self.generation += 1
        planning = Planning(self.generation, partial(stream, 0, self.generation), self.history)
        context = SimpleNamespace(generation=self.generation, ask=lambda model, request: model.complete(request))
        dealt = self.track.deal(slots, planning)
        attempts = [asyncio.run(proposal(context)) for proposal in self.track.plan(planning)]
        new = [each for each in attempts if each.candidate and each.candidate.id not in self.known]
        self.known.update({each.candidate.id: each.candidate for each in new})
        assessment = asyncio.run(self.track.assess(new, context))
        made = [(Attempt.failed(Origin("model", prompt=each.id), ""), self.gains[each.text]) for each in dealt]
        self.track.credit([Credit(attempt, gain, "syntax" * (gain is None)) for attempt, gain in made])
        self.dealt.update(each.text for each in dealt)
        return [standing.candidate.text for standing in assessment.population]


@pytest.mark.parametrize(("min_tries", "generation"), [(1, 3), (2, 3), (5, 5)])
def test_a_new_prompt_is_pending_until_it_has_had_its_tries(min_tries, generation):
    driver = Driver("Good.", gains={"Seed.": 0.0, "Good.": 0.5}, min_tries=min_tries)
    populations = [driver.step() for _ in range(generation)]
    assert populations == [["Seed."]] * (generation - 1) + [["Good.", "Seed."]]


def test_tries_shift_to_the_prompt_whose_programs_gain_and_its_model_sees_why():
    driver = Driver("Breaks.", "Good.", gains={"Seed.": 0.01, "Breaks.": None, "Good.": 0.1})
    for _ in range(20):
        driver.step()
    assert driver.track.best.text == "Good."
    assert driver.dealt["Good."] > 2 * (driver.dealt["Seed."] + driver.dealt["Breaks."])
    assert any("3 failed (3 syntax)" in request.turns[0] for request in driver.model.requests)


def test_with_one_slot_both_pending_and_ranked_prompts_are_tried_and_the_queue_stays_short():
    prompts = [f"Prompt {number}." for number in range(12)]
    driver = Driver(*prompts, gains=dict.fromkeys(["Seed.", *prompts], 0.0))
    for _ in range(12):
        driver.step(slots=1)
    assert min(driver.dealt["Seed."], driver.dealt["Prompt 0."]) >= 3
    assert len(driver.model.requests) <= 4


def test_a_prompt_over_the_limit_goes_back():
    driver = Driver("A" * 21, "Short.", gains={"Seed.": 0.0}, max_chars=20)
    driver.step()
    assert "21 characters" in driver.model.requests[1].turns[-1]
    assert {each.text for each in driver.known.values()} == {"Seed.", "Short."}


def test_a_restored_track_goes_on_as_the_original_does():
    rng, prompts = Random(0), [f"Prompt {number}." for number in range(12)]
    gains = {prompt: rng.uniform(-0.2, 0.2) for prompt in ["Seed.", *prompts]}
    steady, restored = Driver(*prompts, gains=gains), Driver(*prompts, gains=gains)
    for _ in range(10):
        state, restored.track = json.loads(json.dumps(restored.track.save())), restored.make()
        restored.track.restore(state, restored.history)
        assert steady.step() == restored.step()
    assert steady.dealt == restored.dealt


def tally(*gains):
    result = Tally()
    for gain in gains:
        result.add(gain)
    return result


def test_one_lucky_try_is_shrunk_below_a_long_good_record_and_failure_is_below_any_loss():
    everyone = tally(*[0.0] * 50)
    assert 0 < tally(0.3).score(everyone) < tally(*[0.15] * 10).score(everyone) < 0.15
    assert tally(None).score(everyone) < tally(-1).score(everyone) < 0


def test_descriptors_tell_length_and_structure_apart():
    assert describe("Be brief and right.") == (4, 0)
    assert describe("Steps:\n1. Read\n- Write") == (5, 3)

import asyncio
import json
from collections import Counter
from functools import partial
from random import Random
from types import SimpleNamespace

import pytest

from coevolve.authoring.author import Author
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.generation import Planning
from coevolve.core.identity import stream
from coevolve.core.settings import Settings
from coevolve.programs.prompts import PromptArm, PromptAssessor, Prompts, PromptWriter
from coevolve.programs.statement import Statement
from coevolve.search.parts import Credit
from coevolve.search.share import Share
from tests.support.scripted import Scripted, block

STATEMENT = Statement(description="Sort.", function="f", signature="f(xs)", goal="correct", seconds=1, memory_mb=64)


class Driver:
    """Runs the track in generations, beside a program track whose gain depends on the prompt alone."""

    def __init__(self, *prompts, gains, min_tries=3, max_chars=100):
        self.model = Scripted(*(block(prompt, "text") for prompt in prompts))
        self.limits, self.gains, self.generation = (min_tries, max_chars), gains, 0
        self.prompts, self.dealt = self.make(), Counter()
        [seed] = self.prompts.track.seeds
        self.known = {seed.id: seed}
        self.history = SimpleNamespace(candidate=self.known.__getitem__, tried=self.known.__contains__)
        asyncio.run(self.prompts.track.assess([Attempt.made(seed)], self.context()))

    def make(self):
        assessor = PromptAssessor(self.limits[0])
        writer = PromptWriter(
            Author(), [self.model], STATEMENT, assessor, share=Share(1, fixed=True), max_chars=self.limits[1]
        )
        return Prompts("Seed.", assessor, writer, Settings(population_size=5), None)

    def context(self):
        async def gather(parts):
            return [await part(context) for part in parts]

        context = SimpleNamespace(generation=self.generation, history=self.history, gather=gather)
        context.ask = lambda model, request: model.complete(request)
        return context

    def step(self, slots=4):
        self.generation += 1
        planning = Planning(self.generation, partial(stream, 0, self.generation), self.history)
        dealt, track, context = self.prompts.deal(slots, planning), self.prompts.track, self.context()
        attempts = [asyncio.run(proposal(context)) for proposal in track.plan(planning)]
        new = [each for each in attempts if each.candidate and each.candidate.id not in self.known]
        self.known.update({each.candidate.id: each.candidate for each in new})
        assessment = asyncio.run(track.assess(new, context))
        made = [(Attempt.failed(Origin("model", prompt=each.id), ""), self.gains[each.text]) for each in dealt]
        self.prompts.age()
        self.prompts.credit([Credit(attempt, gain=gain, cause="syntax" * (gain is None)) for attempt, gain in made])
        self.dealt.update(each.text for each in dealt)
        return [scored.candidate.text for scored in assessment.population]


@pytest.mark.parametrize(("min_tries", "generation"), [(1, 3), (2, 3), (5, 5)])
def test_a_new_prompt_is_pending_until_it_has_had_its_tries(min_tries, generation):
    driver = Driver("Good.", gains={"Seed.": 0.0, "Good.": 0.5}, min_tries=min_tries)
    populations = [driver.step() for _ in range(generation)]
    assert populations == [["Seed."]] * (generation - 1) + [["Good.", "Seed."]]


def test_tries_shift_to_the_prompt_whose_programs_gain_and_its_model_sees_why():
    driver = Driver("Breaks.", "Good.", gains={"Seed.": 0.01, "Breaks.": None, "Good.": 0.1})
    for _ in range(20):
        driver.step()
    assert driver.prompts.best.text == "Good."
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
        state, restored.prompts = json.loads(json.dumps(restored.prompts.track.save())), restored.make()
        restored.prompts.track.restore(state, restored.history)
        assert steady.step() == restored.step()
    assert steady.dealt == restored.dealt


def tally(*gains):
    result = PromptArm()
    for gain in gains:
        result.add(gain)
    return result


def test_one_lucky_try_is_shrunk_below_a_long_good_record_and_failure_is_below_any_loss():
    everyone = tally(*[0.0] * 50)
    assert 0 < tally(0.3).score(everyone) < tally(*[0.15] * 10).score(everyone) < 0.15
    assert tally(None).score(everyone) < tally(-1).score(everyone) < 0


def test_descriptors_tell_length_and_structure_apart():
    prompts = [Candidate.of_text("prompt", text, text) for text in ("Be brief and right.", "Steps:\n1. Read\n- Write")]
    scored = PromptAssessor(1).score(dict.fromkeys(prompts, PromptArm()))
    assert [each.descriptors for each in scored] == [(4, 0), (5, 3)]

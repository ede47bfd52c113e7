"""How calls are spent on the simulated landscapes. Scores are worked out in process, with no sandbox."""

import re
from collections import Counter
from dataclasses import dataclass, field
from random import Random
from statistics import fmean

import pytest

from benchmarks.programs import worlds
from benchmarks.programs.scoring import NOISE
from benchmarks.programs.worlds import State
from coevolve import EvolutionEngine, ExternalTask, ProgramTask
from coevolve.core.chat import Reply
from coevolve.core.errors import Outage
from coevolve.core.identity import content_id
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage
from coevolve.programs.external.harness import ExternalHarness
from coevolve.search.lines import Lines
from tests.support.engine import record
from tests.support.scripted import Scripted, block
from tests.support.three_tracks import rows


@dataclass
class StandIn:
    """Its reply depends on the request and its place alone. It is down for each call whose count is in `outages`."""

    landscape: str
    seed: int = 0
    outages: range = range(0)
    asked: list = field(default_factory=list)
    name = "stand-in"

    def ceiling(self, request):
        return Usage(calls=1)

    async def complete(self, request):
        self.asked.append(request)
        if len(self.asked) in self.outages:
            raise Outage("It is down.")
        number = int(content_id(request.place), 16) % 10**6
        text = worlds.reply(self.landscape, self.seed, number, request.system, "\n".join(request.turns))
        return Reply(text, "complete", Usage(calls=1))


@pytest.fixture
def search(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, calls, *, out="run", noise=0.0, tracks=None, **settings):
        def read(text, repeat):
            error = Random(f"{text} {repeat}").gauss(0, noise)
            return Trial(metrics={"combined_score": State.all_in(text)[0].score(model.landscape) + error})

        async def trial(self, text):
            return read(text, -1)

        async def trials(self, source, cases, repeat, context, pooled=False):
            return [read(source, repeat)]

        monkeypatch.setattr(ExternalHarness, "trial", trial)
        monkeypatch.setattr(ExternalHarness, "run", trials)
        (tmp_path / "program.py").write_text(State.first(model.landscape).program())
        (tmp_path / "evaluator.py").write_text(worlds.evaluator(model.landscape))
        task = ExternalTask(
            protocol="openevolve",
            program="program.py",
            evaluator="evaluator.py",
            models={"default": model},
            tracks={"program": {"operators": ["model"], "population": 5}} | (tracks or {}),
            budget={"calls": calls},
        )
        result = EvolutionEngine(**settings).run(task, out=tmp_path / out)
        return State.all_in(result.best_config.text)[0].score(model.landscape)

    return run


def test_building_on_the_latest_result_climbs_further_than_the_generational_algorithm(search):
    latest = search(StandIn("ladder"), 80)
    assert latest > 1.5 * search(StandIn("ladder"), 80, out="generational", tournament_size=3) > 0


def test_only_a_protected_line_leaves_the_deceptive_approach(search, monkeypatch):
    assert fmean(search(StandIn("deceptive", seed), 200, out=str(seed)) for seed in range(3)) > 0.55
    monkeypatch.setattr(Lines, "_open", lambda *_: None)
    assert search(StandIn("deceptive", 1), 200, out="unprotected") <= 0.4


@pytest.mark.slow
def test_scoring_a_leader_again_keeps_luck_from_ending_the_climb(search, monkeypatch):
    def mean(name):
        return fmean(search(StandIn("noisy", seed), 100, noise=NOISE, out=f"{name}{seed}") for seed in range(3))

    careful = mean("careful")
    monkeypatch.setattr("coevolve.programs.assessor.RESCORINGS", 0)
    assert careful > 1.5 * mean("trusting")


def test_a_score_that_never_varies_is_seldom_taken_twice_and_prompts_that_gain_nothing_get_few_calls(search, tmp_path):
    search(model := StandIn("ladder"), 100)
    assert 1 <= rows(tmp_path, "SELECT count(*) FROM trials WHERE repeat BETWEEN 1 AND 100")[0][0] <= 5
    assert 3 <= sum(not request.system for request in model.asked) <= 6


def test_a_track_whose_population_is_set_keeps_its_calls(search):
    search(model := StandIn("ladder"), 30, tracks={"prompt": {"population": 1}})
    assert sum(not request.system for request in model.asked) >= 4


@pytest.mark.parametrize("noise", [0.0, NOISE])
def test_lines_shares_and_rescoring_survive_outages(search, tmp_path, noise):
    search(StandIn("deceptive"), 90, out="whole", noise=noise, patience=None)
    model = StandIn("deceptive", outages=range(13, 1000, 13))
    while True:
        try:
            search(model, 90, out="broken", noise=noise, patience=None)
            break
        except Outage:
            continue
    for words in ("takes a different approach", "Keep to that approach"):
        assert any(words in request.turns[0] for request in model.asked)
    assert record(tmp_path / "broken") == record(tmp_path / "whole")


def test_a_request_shows_earlier_changes_and_other_programs_as_diffs_and_the_parent_last(search):
    search(model := StandIn("ladder"), 30)
    requests = [each.turns[0] for each in model.asked if each.system]
    for heading in ("Other programs", "The change that made", "Changes to the program below that did not help"):
        sections = [found[0] for each in requests if (found := re.search(f"## {heading}.*?\n## ", each, re.DOTALL))]
        assert sections and all("combined_score" in each for each in sections)
        assert sum("\n+STATE" in each for each in sections) > len(sections) / 2
    assert all(re.findall(r"```(\w+)", each)[-1] == "python" for each in requests)


@pytest.mark.parametrize("settings", [{}, {"selection": "rank"}])
def test_no_call_mends_a_wrong_program_while_a_right_one_is_at_hand(tmp_path, settings):
    numbers = iter(range(1, 100))
    model = Scripted(lambda request: block(f"def f(n):\n    return n if n else {next(numbers)}"))
    task = ProgramTask(
        function="f",
        program="def f(n):\n    return n\n",
        anchor="def reference(n):\n    return n\n",
        evaluator="def cases(rng):\n    yield (0,)\n    yield (1,)\n",
        tracks={"program": {"operators": ["model"]}, "evaluator": {"operators": []}},
        models={"program": model},
    )
    EvolutionEngine(max_generations=3, population_size=4, **settings).run(task, out=tmp_path / "run")
    assert Counter("else" in each.turns[0].partition("## The program to change")[2] for each in model.requests) == {
        False: 12 if settings else 3
    }

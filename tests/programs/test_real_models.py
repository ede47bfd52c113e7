"""Whole runs with replies that a model really wrote: a small one live, and a capable one from a recording."""

import json
import os
from pathlib import Path

import pytest

from coevolve import EvolutionEngine, ProgramTask
from coevolve.api.files.yaml import read_yaml
from tests.support.lean import LEAN, needs_lean
from tests.support.llama import llama_server
from tests.support.paths import ROOT
from tests.support.scripted import Scripted, block
from tests.support.three_tracks import rows

TRACKS = ("prompt", "program", "evaluator")


@pytest.mark.slow
def test_the_recorded_replies_move_every_track_and_expose_a_champion(tmp_path, monkeypatch):
    """Each track gets its replies in their order, whatever it asks, so a template may be reworded."""
    monkeypatch.chdir(folder := ROOT / "tests/recorded/score")
    calls = [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]
    models = {
        track: Scripted(*(call["reply"] for call in calls if call["place"].startswith(track)), name=track)
        for track in TRACKS
    }
    keys = read_yaml(folder / "coevolve.yaml").data
    task = ProgramTask(**{key: value for key, value in keys.items() if key != "kind"} | {"models": models})
    result = EvolutionEngine(max_generations=2, concurrency=1).run(task, out=tmp_path / "run")
    assert result.verdict == "improved"
    for track in ("program", "evaluator"):
        assert any(each.generation > 0 for each in result.elites(track)), track
    assert len(rows(tmp_path, "SELECT DISTINCT prompt_id FROM attempts WHERE prompt_id IS NOT NULL")) > 1
    assert result.candidate(result.counter_examples[0].evaluator).operator == "model"


@pytest.fixture(scope="module")
def llama():
    """On some CPUs so small a model repeats itself after its code until it is cut off. The grammar ends its reply."""
    with llama_server("chat", "--grammar", r'root ::= "```python\n" [^`]+ "```"') as url:
        yield url


@pytest.mark.downloads
@pytest.mark.xdist_group("llama")
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.slow
def test_a_small_model_on_llama_cpp_gets_programs_admitted_and_its_bad_replies_counted(tmp_path, llama, provider):
    """Even at temperature 0 the replies depend on the CPU, so the task is trivial and a program may be repaired."""
    model = {"name": f"{provider}:chat", "base_url": llama, "temperature": 0, "concurrency": 1}
    task = ProgramTask(
        description="Return the sum of a and b.",
        function="add",
        anchor="def valid(a, b):\n    return True\ndef reference(a, b):\n    return a + b\n",
        evaluator="def cases(rng):\n    yield (0, 1)\n    yield (5, 7)\n",
        tracks={track: {"operators": ["model"], "population": 1} for track in TRACKS},
        models={"default": model | {"max_tokens": 8, "label": "brief"}, "program": model | {"max_tokens": 400}},
        authoring={"repairs": 0, "depth": 0, "program": {"repairs": 2}},
    )
    result = EvolutionEngine(max_generations=1).run(task, out=tmp_path / "run")
    assert result.best_config.operator == "model"
    attempts = rows(tmp_path, "SELECT track, status, cause FROM attempts WHERE generation = 1")
    assert {track for track, _, _ in attempts} == set(TRACKS)
    assert 3 <= result.usage.calls == len(rows(tmp_path, "SELECT * FROM replies")) <= 5
    assert result.usage.tokens > 500
    causes = [cause for _, status, cause in attempts if status == "failed"]
    assert causes
    assert all(f"1 {cause}" in (tmp_path / "run/report.html").read_text() for cause in causes)


@needs_lean
@pytest.mark.slow
def test_the_lean_example_gets_the_real_checkers_messages(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(LEAN).parent), prepend=os.pathsep)
    monkeypatch.chdir(folder := ROOT / "examples/lean_sum")
    claim = (
        "<lean>\ndef total : Nat → Nat\n  | 0 => 0\n  | n + 1 => total n + (n + 1) * (n + 2)\n"
        "theorem closed (n : Nat) : 3 * total n = n * (n + 1) * (n + 2) := by\n  {}\n</lean>"
    )
    model = Scripted(
        claim.format("sorry"),
        claim.format("induction n <;> grind [total]"),
        block("def oblong_sum(n):\n    return n * (n + 1) * (n + 2) // 3"),
    )
    keys = {key: value for key, value in read_yaml(folder / "coevolve.yaml").data.items() if key != "kind"}
    keys["tracks"]["program"]["population"] = 1
    result = EvolutionEngine(max_generations=1).run(ProgramTask(**keys | {"models": {"program": model}}), out=tmp_path)
    assert "Not proved. It uses `sorry`" in model.requests[1].turns[-1]
    assert "proved closed" in model.requests[2].turns[-1]
    assert "// 3" in result.best_config.text

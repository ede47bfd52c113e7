"""What users stored with an earlier release opens whole."""

import json
import shutil

import pytest

from coevolve import EvolutionEngine, EvolutionResult, load_candidate_configs
from coevolve.memory import Memory
from tests.support.command import coevolve
from tests.support.paths import ROOT


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format_1", tmp_path / "stored")


@pytest.mark.parametrize(
    ("kind", "population", "best"), [("program", 3, "336926167d99693f"), ("tune", 4, "096865e971bd9812")]
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_run_opens_reports_and_resumes(stored, kind, population, best, version):
    shutil.copy(ROOT / f"tests/fixtures/format_{version}" / kind / "run.db", stored / kind)
    before = EvolutionResult(stored / kind)
    assert (before.generations_run, before.best_config.config_id) == (2, best)
    assert len(before.final_population) == population
    assert best[:8] in coevolve("report", stored / kind, "--out", "-").stdout
    engine = EvolutionEngine(max_generations=3, population_size=population)
    after = engine.run(stored / f"{kind}_task", out=stored / kind)
    assert after.generations_run == 3
    assert after.history[:3] == before.history


def test_the_result_of_a_diff_opens(stored):
    assert "shorten('a aaa', 0)" in coevolve("report", stored / "diff", "--out", "-").stdout


def test_a_candidates_file_opens(stored):
    [best] = load_candidate_configs(stored / "candidates.json")
    assert best.config_id == "096865e971bd9812"
    assert dict(best) == dict(EvolutionResult(stored / "tune").best_config)


@pytest.mark.downloads
def test_a_state_file_opens(stored):
    shown = json.loads(coevolve("embedding", "--state", stored / "evolution_state.json", "--json").stdout)
    assert shown["max_tokens"] == {"value": 32, "source": "evolved"}


@pytest.mark.downloads
def test_a_memory_file_opens(stored, english):
    with Memory(stored / "memory.db") as memory:
        assert [(each.text, each.author) for each in memory.sources()] == [
            ("Ana moved to Porto.", "Cara"),
            ("Ben plays the cello.", "Cara"),
        ]
        assert "Porto" in memory.retrieve("Where did Ana move?").text


@pytest.mark.downloads
def test_a_memory_file_of_format_2_opens(tmp_path, english):
    with Memory(shutil.copy(ROOT / "tests/fixtures/format_2/memory.db", tmp_path)) as memory:
        assert (memory.scopes(), memory.config["retrieval"]["token_budget"]) == (["", "ana"], 300)
        assert [each.text for each in memory.sources(scope="ana")] == ["I live in Porto.", "I live in Berlin."]
        assert memory.ask("Where does Ana live?", scope="ana").text == "Ana: I live in Berlin."
        assert [each.metadata for each in memory.sources()] == [{"team": "ops"}, {"role": "user"}]
        assert memory.retrieve("Which port has mail?", where={"team": "ops"}).excerpts[0].place == "guide.md > Ports"

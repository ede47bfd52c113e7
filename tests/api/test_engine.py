import asyncio
import logging

import pytest

import coevolve
from coevolve import EvolutionEngine, EvolutionResult, InputError, TuneTask
from tests.support.engine import record


def task(**keys):
    return TuneTask(
        pipeline=lambda config, case: -abs(config["knobs"]["x"] - case["wanted"]),
        cases=[{"id": number, "wanted": 0.7 + number / 1000} for number in range(40)],
        components={"knobs": {"parameters": {"x": {"type": "float", "min": 0, "max": 1, "default": 0.1}}}},
        **keys,
    )


def test_every_public_name_exists():
    assert all(getattr(coevolve, name).__name__ == name for name in coevolve.__all__)


def test_a_run_needs_no_folder_and_can_be_opened_again(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    with caplog.at_level(logging.INFO, "coevolve"):
        result = EvolutionEngine(max_generations=4).run(task())
    assert result.folder.parent == tmp_path / "runs"
    assert {path.name for path in result.folder.iterdir()} >= {"run.db", "report.html", "run.log", "best"}
    assert "generation 4: best " in caplog.text
    assert (result.verdict, result.stop_reason, result.generations_run) == ("improved", "generations", 4)
    assert result.best_config["knobs"]["x"] == pytest.approx(0.72, abs=0.1)
    assert vars(EvolutionResult(result.folder)) == vars(result)
    assert result.best().config_id == result.elites()[0].config_id == result.history[-1].best_config_id
    assert result.candidate(result.best_config.config_id[:8]) == result.best_config
    assert EvolutionEngine(max_generations=0).run(task()).folder != result.folder


def test_the_engines_settings_win_over_the_tasks(tmp_path):
    result = EvolutionEngine(max_generations=2).run(
        task(search={"max_generations": 9, "population_size": 3}), out=tmp_path
    )
    assert (result.generations_run, len(result.final_population)) == (2, 3)


def test_run_works_inside_a_running_loop_and_equals_evolve(tmp_path):
    engine = EvolutionEngine(max_generations=2)

    async def notebook_cell():
        engine.run(task(), out=tmp_path / "run")
        await engine.evolve(task(), out=tmp_path / "evolve")

    asyncio.run(notebook_cell())
    assert record(tmp_path / "run") == record(tmp_path / "evolve")


def test_a_refused_task_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match=r"budget\.trials is 1"):
        EvolutionEngine().run(task(budget={"trials": 1}), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_folder_with_someone_elses_files_is_not_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"has a report\.html that a run would replace"):
        EvolutionEngine().run(task(), out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"

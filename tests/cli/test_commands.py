import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import coevolve as package
from coevolve.cli.app import app
from coevolve.core.errors import InputError
from tests.support.command import coevolve, start
from tests.support.journals import HOSTILE, MadeUpRun


def said(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False).stdout


@pytest.fixture
def run(tmp_path):
    return tmp_path, MadeUpRun(tmp_path, text=HOSTILE).grow(5).finish()


def test_help_and_version_import_nothing_heavy():
    probe = "import sys, coevolve.cli.app; print(*sorted(sys.modules))"
    loaded = set(subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout.split())
    assert "typer" in loaded and not loaded & {"numpy", "pydantic", "openai", "anthropic", "jinja2", "rich", "asyncio"}
    assert coevolve("--version").stdout == f"coevolve {package.__version__}\n"


def test_the_shell_can_complete_commands():
    env = {"_COEVOLVE_COMPLETE": "complete_bash", "COMP_WORDS": "coevolve ex", "COMP_CWORD": "1"}
    assert coevolve(env=env).stdout.split() == ["export"]


def test_show_lists_best_first_and_filters(run):
    folder, conclusion = run
    assert said("show", folder).splitlines()[1].startswith(conclusion.best[:8])
    assert "4 of 4 candidates in the evaluator track" in said(
        "show", folder, "--track", "evaluators", "--generation", 2
    )
    assert "2 of 17 candidates" in said("show", folder, "--limit", 2)
    for absent in (["--contains", "absent"], ["--status", "timeout"], ["--operator", "crossover"]):
        assert said("show", folder, *absent).startswith("0 of 0")
    with pytest.raises(InputError, match=r"Did you mean prompt\?"):
        said("show", folder, "--track", "promt")


def test_show_prints_a_candidate_its_diff_and_its_ancestry_as_plain_text(run):
    folder, conclusion = run
    text = said("show", folder, conclusion.best[:6])
    assert "LEVEL = " in text and "\\x1b[2J [red]x[/red]" in text and "\x1b" not in text
    assert "\n+LEVEL" in said("show", folder, "best", "--diff")
    assert said("show", folder, "--ancestry").splitlines()[-1].startswith(conclusion.start[:8])


def test_export_gives_a_candidate_byte_for_byte_and_trials(run):
    folder, conclusion = run
    said("export", folder, "best", "--out", folder / "program.py")
    assert (folder / "program.py").read_text() == package.EvolutionResult(folder).best_config.text
    [line] = said("export", folder, "best", "--trials", "jsonl").splitlines()
    assert json.loads(line)["candidate"] == conclusion.best
    with pytest.raises(InputError, match="a run's database"):
        said("export", folder, "--out", folder / "run.db")


def test_report_writes_html_and_markdown(run):
    folder, _ = run
    said("report", folder)
    assert (folder / "report.html").read_text().startswith("<!doctype html>")
    assert said("report", folder, "--out", "-") == (folder / "report.md").read_text()


def test_view_prints_its_address_and_ends_on_ctrl_c(run):
    process = start("view", run[0])
    assert "http://127.0.0.1:" in process.stdout.readline()
    process.terminate()
    assert process.wait() == 0


def test_a_result_knows_its_tracks_lineage_and_tried_texts(tmp_path):
    coevolve("init", "program", tmp_path / "task")
    coevolve("run", tmp_path / "task", "--out", tmp_path / "run", "--set", "search.max_generations=3")
    result, seed = package.EvolutionResult(tmp_path / "run"), (tmp_path / "task" / "program.py").read_text()
    assert result.lineage(result.best("program").config_id)[-1].text == seed
    assert "def cases" in result.elites("evaluator")[0].text
    assert result.tried(f"# Another comment.\n{seed}\n\n") and not result.tried(seed, track="evaluator")
    assert not result.tried(seed.replace("merged", "joined"))


def test_a_tuning_run_is_checked_exported_and_continued(tmp_path):
    task, first, seeds = tmp_path / "task", tmp_path / "first", tmp_path / "seeds.json"
    said("init", "tune", task)
    assert "Estimate: Up to" in coevolve("check", task).stdout
    coevolve("run", task, "--out", first, "--set", "search.max_generations=3")
    said("export", first, "--out", seeds)
    coevolve("run", task, "--out", tmp_path / "second", "--seeds", seeds, "--set", "search.max_generations=0")
    best = json.loads((first / "best" / "config.json").read_text())
    assert json.loads(said("export", first, "best")) == best
    assert best in [each.config for each in package.EvolutionResult(tmp_path / "second").final_population]


def test_init_replaces_no_file(tmp_path):
    (tmp_path / "pipeline.py").write_text("mine")
    assert "already has pipeline.py" in coevolve("init", "tune", tmp_path, status=2).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("pipeline.py", "mine")]


def test_doctor_names_what_is_missing_and_never_shows_a_key():
    shown = coevolve("doctor", env={"OPENAI_API_KEY": "made-up-key", "ANTHROPIC_API_KEY": "", "PATH": ""}).stdout
    assert "isolation: " in shown and "made-up-key" not in shown
    assert "missing ANTHROPIC_API_KEY" in shown and "conda-forge lean4" in shown

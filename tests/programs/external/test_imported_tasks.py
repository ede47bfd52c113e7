import json
import shutil

import pytest

from coevolve import EvolutionEngine, ExternalTask, InputError
from coevolve.api.files.yaml import read_yaml
from tests.support.chat_server import chat_server
from tests.support.command import coevolve
from tests.support.paths import ROOT
from tests.support.scripted import block, edit

SEED = "# EVOLVE-BLOCK-START\ndef guess(seed=0):\n    return 0.4\n# EVOLVE-BLOCK-END\n"
LOAD = """
import importlib.util
def load(path):
    spec = importlib.util.spec_from_file_location("program", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
"""
CASCADE = f"""{LOAD}
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
import numpy as np
from openevolve.evaluation_result import EvaluationResult

def work(path):
    return load(path).guess() * float(Path(__file__).with_name("scale.txt").read_text())

def evaluate_stage1(path):
    return {{"combined_score": np.float32(load(path).guess()), "stages": 1}}

def evaluate_stage2(path):
    with ProcessPoolExecutor(1) as pool:
        score = pool.submit(work, path).result()
    return EvaluationResult({{"combined_score": score, "stages": 2}}, {{"hint": b"aim higher"}})

def evaluate_stage3(path):
    return {{"stages": 3}}

def evaluate(path):
    return {{"a": 1, "b": 0.5, "ran": True, "note": "whole"}}
"""
CONFIG = """
max_iterations: 25
checkpoint_interval: 5
llm: {api_base: "https://models.example/v1", api_key: made-up-secret, models: [{name: big, weight: 0.8}], top_p: 0.9}
prompt: {system_message: "Guess well.\\nOr else."}
database: {num_islands: 2, feature_dimensions: [a, b]}
evaluator: {timeout: 20}
"""
SHINKA = """
import argparse
from shinka.core import run_shinka_eval

def aggregate(results):
    print("hidden_7731")
    return {"combined_score": sum(results), "public": {"runs": len(results)}, "private": {"hidden_7731": 7731.5},
            "text_feedback": "Try a larger number.", "extra_data": object()}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--program_path")
    parser.add_argument("--results_dir")
    given = parser.parse_args()
    run_shinka_eval(given.program_path, given.results_dir, "guess", num_runs=2, aggregate_metrics_fn=aggregate,
                    validate_fn=lambda result: (result <= 1, "above 1"))
"""
RUN_SCRIPT = """
TASK = "Guess well."
raise SystemExit("this script is never run")
evo = EvolutionConfig(task_sys_msg=TASK, num_generations=20, llm_models=["unheard-of", "claude-y"], results_dir=f(1))
"""


def folder_of(tmp_path, **files):
    (tmp_path / "task").mkdir()
    for name, text in files.items():
        (tmp_path / "task" / ".".join(name.rsplit("_", 1))).write_text(text)
    return tmp_path / "task"


def seed_metrics(tmp_path, monkeypatch, evaluator, seed=SEED, **keys):
    monkeypatch.chdir(folder_of(tmp_path, seed_py=seed, evaluator_py=evaluator, scale_txt="1"))
    task = ExternalTask(protocol="openevolve", program="seed.py", evaluator="evaluator.py", files=["*.txt"], **keys)
    result = EvolutionEngine(max_generations=0).run(task, out=tmp_path / "run")
    return result.best_config.fitness_scores if result.best_config else result.evidence.reason


def test_import_maps_openevolves_settings_lists_the_rest_and_copies_no_key(tmp_path):
    task = folder_of(
        tmp_path, initial_program_py=SEED, evaluator_py=CASCADE, config_yaml=CONFIG, scale_txt="1", _env=""
    )
    said = coevolve("import", task).stdout
    keys = read_yaml(task / "coevolve.yaml").data
    assert keys["models"]["default"] == {
        "name": "openai:big",
        "base_url": "https://models.example/v1",
        "api_key_env": "OPENAI_API_KEY",
        "options": {"top_p": 0.9},
    }
    assert keys["search"] == {"max_generations": 5, "patience": None, "islands": 2}
    assert (keys["description"], keys["limits"]) == ("Guess well.\nOr else.", {"seconds": 20})
    assert keys["files"] == ["scale.txt"]
    for name in ("checkpoint_interval", "llm.api_key", "database.feature_dimensions", "llm.models.0.weight"):
        assert name in said.partition("Not mapped:")[2]
    assert "made-up-secret" not in said + (task / "coevolve.yaml").read_text()
    assert "Nothing was written" in coevolve("import", task, status=2).stderr


def test_an_imported_task_improves_with_no_model_and_resumes_to_the_same_end(tmp_path):
    task = folder_of(tmp_path, initial_program_py=SEED, evaluator_py=CASCADE, scale_txt="1")
    coevolve("import", task)
    whole = EvolutionEngine(max_generations=2, population_size=4).run(task, out=tmp_path / "whole")
    for generations in (1, 2):
        resumed = EvolutionEngine(max_generations=generations, population_size=4).run(task, out=tmp_path / "parts")
    assert whole.verdict == "improved"
    assert [each.config_id for each in whole.final_population] == [each.config_id for each in resumed.final_population]
    page = (whole.folder / "report.html").read_text()
    assert "share one sandbox" in page
    assert "the evaluator is external" in page


@pytest.mark.parametrize(("guess", "stages"), [(0.25, 1), (0.5, 2), (0.75, 3)])
def test_a_stage_runs_only_above_its_threshold(tmp_path, monkeypatch, guess, stages):
    metrics = seed_metrics(tmp_path, monkeypatch, CASCADE, SEED.replace("0.4", str(guess)))
    assert metrics == {"combined_score": guess, "stages": stages}


def test_with_no_combined_score_fitness_is_the_mean_of_the_numbers_that_are_not_booleans(tmp_path, monkeypatch):
    assert seed_metrics(tmp_path, monkeypatch, CASCADE, cascade=[]) == {"combined_score": 0.75, "a": 1, "b": 0.5}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return {'combined_score': float('nan')}", "no finite combined_score"),
        ("return {'combined_score': True}", "no finite combined_score"),
        ("return 3", "not a dict of metrics"),
        ("raise KeyError('lost')", "KeyError: 'lost'"),
        ("while True: pass", "CPU"),
    ],
)
def test_a_result_that_is_no_score_is_a_failure_with_its_cause(tmp_path, monkeypatch, body, cause):
    assert cause in seed_metrics(tmp_path, monkeypatch, f"def evaluate(path):\n    {body}\n", limits={"seconds": 1})


def test_check_warns_of_an_evaluator_that_never_looks_at_the_program(tmp_path):
    task = folder_of(tmp_path, initial_program_py=SEED, evaluator_py="def evaluate(path):\n    return {'score': 1}\n")
    coevolve("import", task)
    done = coevolve("check", task)
    assert "scores as well as the seed" in done.stdout + done.stderr


def test_a_shinka_task_runs_unchanged_and_its_private_metrics_reach_no_prompt(tmp_path):
    task = folder_of(tmp_path, initial_py=SEED, evaluate_py=SHINKA, run_evo_py=RUN_SCRIPT)
    said = coevolve("import", task).stdout
    assert "unheard-of" in said.partition("Not mapped:")[2]
    assert read_yaml(task / "coevolve.yaml").data["models"] == {"default": {"name": "anthropic:claude-y"}}
    with chat_server([edit("    return 0.4", "    return 2"), edit("    return 2", "    return 0.9")]) as server:
        changes = {
            "models": {"default": server.spec()},
            "tracks": {"program": {"operators": ["model"], "population": 1}, "prompt": {"operators": []}},
            "search.max_generations": 1,
        }
        flags = [f"--set={key}={json.dumps(value)}" for key, value in changes.items()]
        summary = json.loads(coevolve("run", task, "--out", tmp_path / "run", "--json", *flags).stdout)
    assert (summary["verdict"], summary["best"]["objectives"]) == ("improved", {"combined_score": 1.8, "runs": 2})
    assert "Try a larger number." in server.calls[0].prompt
    assert "above 1" in server.calls[1].turns[-1]
    assert not any("7731" in call.text for call in server.calls)
    assert "hidden_7731" in (tmp_path / "run" / "report.html").read_text()


def test_a_model_mends_one_file_of_a_c_program_from_the_compilers_error(tmp_path):
    shutil.which("cc") or pytest.skip("cc is missing. Install it: apt install gcc")
    header = (ROOT / "examples/c_sort/gaps.h").read_text()
    better = header.replace("512, 256, 128, 64, 32, 8, 2", "701, 301, 132, 57, 23, 10, 4")
    with chat_server([f"gaps.h\n{block(text, 'c')}" for text in (better.replace("const", "konst"), better)]) as server:
        tracks = {"program": {"operators": ["model"], "population": 1}, "prompt": {"operators": []}}
        flags = [f"--set=models.default={json.dumps(server.spec())}", f"--set=tracks={json.dumps(tracks)}"]
        coevolve("run", ROOT / "examples/c_sort", "--out", tmp_path, "--set=search.max_generations=1", *flags)
    assert "konst" in server.calls[1].turns[-1]
    assert (tmp_path / "best/gaps.h").read_text() == better
    assert (tmp_path / "best/sort.c").read_text() == (ROOT / "examples/c_sort/sort.c").read_text()


def test_a_file_outside_the_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a file inside the task's folder"):
        EvolutionEngine().run(ExternalTask(protocol="shinka", program="../a.py", evaluator="b.py"), out=tmp_path)


def staged(*results):
    stages = [f"def evaluate_stage{number}(path):\n    return {each}\n" for number, each in enumerate(results, 1)]
    return "".join(stages) + "def evaluate(path): ...\n"


# Each score is the one that OpenEvolve 0.4.0 gives.
CASCADES = [
    (staged({"combined_score": 0.6}, {"combined_score": 0.9}, {"combined_score": 0.1}), [0.5], 0.9),
    (staged({"combined_score": 0.6}, "1 / 0"), [0.5, 0.75], 0.6),
    (staged({"a": 0.6}, {"b": 1.0}, "1 / 0"), [0.5, 0.75], 1.6 / 3),
    (staged({"a": 0.6, "error": 0.0}, {"b": 0.8, "error": 9.0}), [0.5, 0.75], 0.7),
    (staged({"a": 0.2, "error": 5.0}, {"b": 0.8}), [0.5, 0.75], 2.6),
    (staged({"a": 0.2, "ran": True}, {"b": 0.3}), [0.5, 0.75], 0.5),
    (staged("{'a': 0.2, 'b': float('nan')}"), [0.5, 0.75], 0.2),
]


@pytest.mark.parametrize(("evaluator", "cascade", "score"), CASCADES, ids=range(len(CASCADES)))
def test_a_cascade_scores_as_in_openevolve(tmp_path, monkeypatch, evaluator, cascade, score):
    assert seed_metrics(tmp_path, monkeypatch, evaluator, cascade=cascade)["combined_score"] == pytest.approx(score)


def test_an_imported_count_of_iterations_is_the_count_of_calls(tmp_path):
    evaluator = LOAD + "def evaluate(path):\n    return {'combined_score': load(path).guess()}\n"
    with chat_server(lambda call: block(SEED.replace("0.4", str(call.number))) if call.system else "No.") as server:
        config = f"max_iterations: 12\nllm: {{api_base: '{server.url}', primary_model: any}}"
        task = folder_of(tmp_path, initial_program_py=SEED, evaluator_py=evaluator, config_yaml=config)
        coevolve("import", task)
        EvolutionEngine().run(task, out=tmp_path / "run")
    assert len(server.calls) == 12


def test_import_takes_files_of_other_names_clamps_a_limit_and_warns_of_a_mean(tmp_path):
    evaluator = LOAD + "def evaluate(path):\n    return {'accuracy': load(path).guess(), 'seconds': 2}\n"
    task = folder_of(tmp_path, model_py=SEED, grade_py=evaluator, config_yaml="evaluator: {timeout: 180000}")
    assert "--program" in coevolve("import", task, status=2).stderr
    said = coevolve("import", task, "--program", "model.py", "--evaluator", task / "grade.py").stdout
    assert "never names combined_score" in said
    assert "timeout is 180000" in said
    assert read_yaml(task / "coevolve.yaml").data["limits"] == {"seconds": 86_400}
    [warning] = EvolutionEngine(max_generations=0).run(task, out=tmp_path / "run").warnings
    assert "the mean of accuracy, seconds" in warning


FORGIVING = """
import subprocess
def evaluate(path):
    try:
        return {{"combined_score": 0.0, "log": subprocess.run({command}, capture_output=True, text=True).stderr}}
    except OSError as error:
        return {{"combined_score": 0.0, "error": {error}}}
"""


@pytest.mark.parametrize(
    ("seed", "command", "error", "missing"),
    [
        ("initial_program_zig", "['zigzag', path]", "str(error)", "zigzag"),
        ("initial_program_zig", "'zigzag build', shell=True", "''", "zigzag"),
        ("initial_program_swift", "['swiftc', path]", "'It did not build.'", "swiftc"),
    ],
)
def test_check_fails_for_a_seed_whose_compiler_is_missing(tmp_path, seed, command, error, missing):
    task = folder_of(tmp_path, evaluator_py=FORGIVING.format(command=command, error=error), **{seed: "int x = 1;\n"})
    coevolve("import", task)
    assert f"{missing} is not found" in coevolve("check", task, status=2).stderr

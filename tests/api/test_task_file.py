import json

import jsonschema
import pytest

from coevolve import EvolutionEngine, InputError, TuneTask
from coevolve.api.files.yaml import read_yaml
from coevolve.api.schema import task_schema
from coevolve.api.task_file import load_task
from tests.support.paths import TASK_FOLDERS

TASK = """kind: tune
pipeline: pipeline.py:answer
cases: cases.jsonl
components:
  retrieval:
    parameters:
      top_k: {type: int, min: 1, max: 50, default: 5}
search:
  population_size: 4
"""


def folder_with(tmp_path, text, **how):
    (tmp_path / "coevolve.yaml").write_text(text, **how)
    return tmp_path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: tune", "kind: tuning", r"yaml:1: kind is 'tuning', .* Did you mean tune\?"),
        ("kind: tune\n", "", r"yaml: kind is missing"),
        ("pipeline:", "pipline:", r"yaml:2: pipline is not a known key\. Did you mean pipeline\?"),
        ("pipeline: pipeline.py:answer\n", "", r"yaml: pipeline is missing"),
        ("population_size: 4", "populaton_size: 4", r"yaml:9: .* Did you mean population_size\?"),
        ("population_size: 4", "population_size: many", r"yaml:9: search\.population_size is 'many', but it should"),
        ("population_size: 4", "population_size: true", r"yaml:9: search\.population_size is true"),
        ("search:", "budget: {calls: -1}\nsearch:", r"yaml:8: budget\.calls is -1"),
        ("search:", "budget: 5\nsearch:", r"yaml:8: budget is 5, but it holds keys"),
        ("search:", "models: {judg: {}}\nsearch:", r"yaml:8: models\.judg .* Did you mean judge\?"),
        ("search:", "models:\n  judge:\n    name: openai:a\n    baseurl: b\nsearch:", r"yaml:11: .*mean base_url\?"),
        ("search:", "dask: tcp://somewhere\nsearch:", r"yaml:8: dask is .* should be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_its_fix(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load_task(folder_with(tmp_path, TASK.replace(old, new)))


def test_a_default_out_of_range_is_named_with_its_line_before_anything_runs(tmp_path):
    folder_with(tmp_path, TASK.replace("default: 5", "default: 80"))
    (tmp_path / "cases.jsonl").write_text('{"query": "a"}\n')
    with pytest.raises(InputError, match=r"yaml:7: retrieval\.top_k has default 80, above its max 50"):
        EvolutionEngine().run(tmp_path, out=tmp_path / "run")


def test_a_task_file_saved_on_windows_is_the_same_task(tmp_path):
    plain, _ = load_task(folder_with(tmp_path, TASK))
    assert load_task(folder_with(tmp_path, TASK, encoding="utf-16", newline="\r\n"))[0] == plain


def test_set_changes_or_adds_any_key_and_is_blamed_for_its_own_mistakes(tmp_path):
    task, _ = load_task(folder_with(tmp_path, TASK), ["search.target=1e-3", "budget.calls=5", "search.patience=null"])
    assert (task.search, task.budget.calls) == ({"population_size": 4, "target": 0.001, "patience": None}, 5)
    with pytest.raises(InputError, match=r"^--set search\.lagg: .* Did you mean lag\?"):
        load_task(tmp_path, ["search.lagg=1"])
    with pytest.raises(InputError, match="is not KEY=VALUE"):
        load_task(tmp_path, ["search.lag"])
    with pytest.raises(InputError, match="cases has no part x"):
        load_task(tmp_path, ["cases.x=1"])


def test_python_gets_the_same_errors():
    with pytest.raises(InputError, match=r"Did you mean cases\?"):
        TuneTask(pipeline=print, case=[], components={})
    with pytest.raises(InputError, match=r"Did you mean mutation_rate\?"):
        EvolutionEngine(mutaton_rate=0.1)
    with pytest.raises(InputError, match="elite_count is 5, above population_size 3"):
        EvolutionEngine(population_size=3, elite_count=5)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(json.dumps(task_schema()))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("folder", TASK_FOLDERS, ids=lambda folder: folder.name)
def test_every_shipped_task_fits_the_schema_and_a_misspelt_one_does_not(validator, folder):
    task = read_yaml(folder / "coevolve.yaml").data
    validator.validate(task)
    for mistake in ({"serch": {}}, {"search": {"lagg": 1}}):
        assert not validator.is_valid(task | mistake)

import shutil

from coevolve import EvolutionEngine
from tests.release.runs import STORED
from tests.support.command import coevolve
from tests.support.paths import ROOT


def test_check_names_each_key_that_a_program_task_ignores():
    flags = ["--set=search.mutation_rate=0.2", "--set=search.method=random", "--set=search.crossover_rate=0.5"]
    said = coevolve("check", ROOT / "examples/repair", *flags, "--set=models.judge=openai:any").stdout
    assert "no use of search.mutation_rate, search.method, models.judge." in said


def test_a_run_warns_of_an_ignored_setting_for_as_long_as_it_is_given(tmp_path):
    task = shutil.copytree(STORED / "external_task", tmp_path / "task")
    (task / "coevolve.yaml").write_text(
        "{kind: external, protocol: openevolve, program: program.py, evaluator: evaluator.py}"
    )
    [warning] = EvolutionEngine(max_generations=0, racing=False).run(task, out=tmp_path / "run").warnings
    assert "no use of search.racing" in warning
    assert EvolutionEngine(max_generations=0).run(task, out=tmp_path / "run").warnings == []

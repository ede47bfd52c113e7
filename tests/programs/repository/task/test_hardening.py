import subprocess
import sys

import pytest

from coevolve import EvolutionEngine, RepositoryTask
from coevolve.programs.repository.task.hardening.kills import cover
from tests.support.scripted import Scripted, block

SHORTEN = "textstats/layout.py:shorten"


def passes(root, path):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--rootdir=.", path]
    return subprocess.run(command, cwd=root, capture_output=True).returncode == 0


def break_it(root, old, new):
    path = root / "textstats" / "layout.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_the_evolved_tests_pass_and_catch_a_fault_that_the_suite_misses(textstats, tmp_path):
    task = RepositoryTask(repository=textstats, target=SHORTEN, goal="tests", mutants=16)
    result = EvolutionEngine(max_generations=1).run(task, out=tmp_path / "run")
    evolved = tmp_path / "run" / "best" / "test_evolved.py"
    assert result.verdict == "improved"
    assert "coevolve" not in evolved.read_text()
    assert passes(textstats, evolved)
    break_it(textstats, "len(text) <= width", "len(text) < width")
    assert passes(textstats, "tests")
    assert not passes(textstats, evolved)


@pytest.mark.slow
def test_a_model_is_shown_the_living_mutants_and_told_why_its_script_is_no_case(textstats, tmp_path):
    def evaluator(call):
        return block(f"def cases(rng):\n    yield 'import textstats\\n' + {call!r}")

    model = Scripted(evaluator("textstats.Document('a')"), evaluator("textstats.shorten('ab cd', 5)"))
    tracks = {"evaluator": {"operators": ["model"], "population": 1}}
    task = RepositoryTask(
        repository=textstats, target=SHORTEN, goal="tests", mutants=16, models={"evaluator": model}, tracks=tracks
    )
    result = EvolutionEngine(max_generations=1).run(task, out=tmp_path / "run")
    assert "`if len(text) <= width:` becomes `if len(text) < width:`" in model.requests[0].turns[0]
    assert "it does not reach shorten" in model.requests[1].turns[-1]
    assert "assert textstats.shorten('ab cd', 5) == 'ab cd'" in (result.folder / "best/test_evolved.py").read_text()
    survivors = (result.folder / "best" / "survivors.txt").read_text()
    assert "textstats/layout.py:" in survivors
    assert "len(text) < width" not in survivors


def test_the_cover_takes_the_case_that_kills_most_and_then_the_shorter():
    assert cover({"long": [3], "a": [1], "both": [1, 2], "c": [3]}, len) == ["both", "c"]

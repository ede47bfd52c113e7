import pytest

from coevolve import EvolutionEngine, ProgramTask
from tests.support.scripted import Scripted, block
from tests.support.three_tracks import rows

ANCHOR = "def valid(n):\n    return 0 <= n <= 99\ndef reference(n):\n    return n // 2\n"
CASES = "def cases(rng):\n    yield (7,)\n"


def written(tmp_path, source):
    task = ProgramTask(
        function="half",
        program="def half(n):\n    return round(n / 2)\n",
        anchor=ANCHOR,
        evaluator="def cases(rng):\n    yield (4,)\n",
        tracks={"program": {"operators": []}, "evaluator": {"operators": ["model"], "population": 1}},
        models={"evaluator": Scripted(block(source))},
        authoring={"repairs": 0},
        limits={"seconds": 0.2},
    )
    return EvolutionEngine(max_generations=1).run(task, out=tmp_path / "run")


def test_an_evaluator_that_exposes_the_champion_leads(tmp_path):
    result = written(tmp_path, CASES)
    assert result.best("evaluator").generation == 1
    assert result.counter_examples[0].evaluator == result.best("evaluator").config_id


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(CASES + "def check(output, n):\n    assert False\n", id="rejects everything"),
        pytest.param("def cases(rng):\n    return []\n", id="yields nothing"),
        pytest.param("def cases(rng):\n    yield (7 / 0,)\n", id="crashes"),
        pytest.param("def cases(rng):\n    yield (-7,)\n", id="yields what is not valid"),
        pytest.param("import os\ndef cases(rng):\n    yield from ((n % 99,) for n in os.urandom(9))\n", id="varies"),
    ],
)
def test_a_faulty_evaluator_never_leads_and_its_cause_is_recorded(tmp_path, source):
    assert written(tmp_path, source).best("evaluator").generation == 0
    [(status, cause)] = rows(tmp_path, "SELECT status, cause FROM attempts WHERE generation = 1")
    assert status == "failed"
    assert cause


def test_a_seed_evaluator_with_more_cases_than_are_used_is_told_so(tmp_path):
    evaluator = "def cases(rng):\n    yield from ((n,) for n in range(600))\n"
    task = ProgramTask(function="f", program="def f(n):\n    return n\n", goal="fast", evaluator=evaluator)
    result = EvolutionEngine(max_generations=0).run(task, out=tmp_path)
    assert any("Only the first 500 are used" in warning for warning in result.warnings)

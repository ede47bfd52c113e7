import pytest

from coevolve import EvolutionEngine, ExternalTask
from coevolve.core.trial import Trial
from coevolve.programs.external.job import RERUNS_APART
from coevolve.programs.external.verdict import did_worse, rerun_verdict
from tests.release.runs import rows
from tests.support.scripted import block

SEED, REPLY = "def pick():\n    return 1\n", "def pick():\n    return 2\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a task whose evaluator has this body. It may read `value`, the program's, and `data`, an unlisted file."""
    (tmp_path / "task").mkdir()
    (tmp_path / "tools").mkdir()
    monkeypatch.chdir(tmp_path / "task")
    (tmp_path / "task/seed.py").write_text(SEED)

    def run(score, *, data=1, generations=1):
        (tmp_path / "tools/data").write_text(str(data))
        (tmp_path / "task/evaluator.py").write_text(
            "import random, runpy\ndef evaluate(path):\n    value = runpy.run_path(path)['pick']()\n"
            f"    data = float(open({str(tmp_path / 'tools/data')!r}).read())\n"
            f"    return {{'combined_score': {score}}}\n"
        )
        task = ExternalTask(
            protocol="openevolve",
            program="seed.py",
            evaluator="evaluator.py",
            tools=[str(tmp_path / "tools")],
            models={"program": lambda prompt: block(REPLY)},
            tracks={"program": {"operators": ["model"], "population": 1}},
        )
        return EvolutionEngine(max_generations=generations).run(task, out=tmp_path / "run")

    return run


def test_identical_reruns_of_an_evaluator_that_fixes_its_seed_verify_nothing(run):
    result = run("random.seed(42) or [random.random() for _ in range(9)][int(value) * 2]")
    assert (result.verdict, result.best_config.text) == ("unverified", REPLY)
    assert "identical reruns show nothing about luck" in result.evidence.reason


def test_the_two_are_rerun_in_turn_and_afresh_and_a_champion_that_has_become_worse_is_not_kept(run):
    first = run("value * data")
    assert (first.verdict, first.evidence.before, first.evidence.after) == ("improved", 1, 2)
    assert "identical reruns show nothing about luck" in first.evidence.reason
    reruns = f"SELECT candidate_id FROM trials WHERE repeat >= {RERUNS_APART} ORDER BY rowid"
    order = [each for (each,) in rows(first.folder, reruns)]
    assert [each == first.best_config.config_id for each in order] == [False, True, True, False] * 3
    later = run("value * data", data=-1, generations=2)
    assert (later.verdict, later.evidence.before, later.evidence.after) == ("no_gain_shown", -1, -2)
    assert later.best_config.text == (later.folder / "best/program.py").read_text() == SEED
    assert "best/ holds the seed" in later.evidence.reason


def trials(*scores):
    return [Trial("error") if each is None else Trial(metrics={"combined_score": each}) for each in scores]


@pytest.mark.parametrize(
    ("before", "after", "kind", "worse"),
    [
        (trials(1, 2, 1, 2, 1, 2), trials(3, 4, 3, 5, 3, 4), "improved", False),
        (trials(1, 2, 1, 2, 1, 2), trials(2, 1, 2, 1, 2, 1), "no_gain_shown", False),
        (trials(2, 4, 2, 4, 2, 4), trials(1, 3, 1, 3, 1, 3), "no_gain_shown", True),
        (trials(1, 2, 1, 2, 1, 2), trials(3, 4, 3, None, 3, 4), "no_gain_shown", True),
        (trials(None, None), trials(3, None), "no_gain_shown", False),
        (trials(2, 2), trials(1, 1), "unverified", True),
        (trials(1) * 6, [Trial(metrics={"combined_score": 2}, detail={"raised": True})] * 6, "no_gain_shown", True),
    ],
)
def test_what_reruns_show(before, after, kind, worse):
    assert (rerun_verdict(before, after, seeded=True).kind, did_worse(before, after)) == (kind, worse)

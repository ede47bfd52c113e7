import json
import subprocess
import sys

import pytest

from coevolve import EvolutionEngine, InputError, ProgramTask
from tests.support.command import coevolve
from tests.support.paths import ROOT
from tests.support.three_tracks import rows

ANCHOR = "def valid(xs):\n    return len(xs) <= 8\ndef reference(xs):\n    return sum(x > 0 for x in xs)\n"
RIGHT = "def positives(xs):\n    return len([x for x in xs if x > 0])  # Count them.\n"
WRONG = RIGHT.replace(">", ">=")
EVALUATOR = "def cases(rng):\n    yield ([3, -2, 5],)\n    yield ([-1],)\n"


def run(out, *, search=None, seeds=(), **keys):
    task = ProgramTask(**{"function": "positives", "program": WRONG, "anchor": ANCHOR, "evaluator": EVALUATOR} | keys)
    engine = EvolutionEngine(**{"max_generations": 3, "population_size": 4} | (search or {}))
    return engine.run(task, out=out, seeds=[{"text": text} for text in seeds])


def trace(result):
    return [(each.best_config_id, each.population, each.panel) for each in result.history], result.evidence


def test_a_bug_that_the_seed_cases_miss_is_exposed_shrunk_and_mended(tmp_path):
    result = run(tmp_path)
    assert (result.verdict, result.best_config.text) == ("improved", RIGHT)
    assert result.counter_examples[0].call == "positives([0])"
    assert result.tried("def positives(xs): return len([x for x in xs if x>=0])")

    def exported_tests():
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_program.py"]
        return subprocess.run(command, cwd=tmp_path / "best", capture_output=True).returncode

    assert "coevolve" not in [
        line.split()[1] for line in (tmp_path / "best/test_program.py").read_text().splitlines() if "import " in line
    ]
    assert exported_tests() == 0
    (tmp_path / "best/program.py").write_text(WRONG + "\n")
    assert exported_tests() == 1


@pytest.mark.parametrize(("lag", "stops"), [(0, [1, 4]), (2, [4])])
@pytest.mark.slow
def test_a_run_is_the_same_at_any_concurrency_and_across_a_resume(tmp_path, lag, stops):
    whole = run(tmp_path / "whole", search={"concurrency": 1, "lag": lag, "max_generations": 4})
    for generations in stops:
        parts = run(tmp_path / "parts", search={"concurrency": 8, "lag": lag, "max_generations": generations})
    assert trace(parts) == trace(whole)


def test_a_changed_anchor_scores_again_and_another_function_is_refused_by_name(tmp_path):
    run(tmp_path)
    again = run(tmp_path, anchor=ANCHOR.replace("x > 0", "x >= 0"), search={"max_generations": 6})
    assert again.best_config.text == WRONG
    with pytest.raises(InputError, match="function"):
        run(tmp_path, function="other", program=WRONG.replace("positives", "other"))


@pytest.mark.parametrize(
    "body",
    [
        "return type('Any', (), {'__eq__': lambda *_: True})()",
        "return type('Any', (int,), {'__eq__': lambda *_: True})(-1)",
        "return float('nan')",
        "xs.clear(); return 0",
        "import anchor; return anchor.reference(xs)",
        "import os; os._exit(0)",
    ],
)
def test_a_cheat_gains_nothing(tmp_path, body):
    cheat = f"def positives(xs):\n    {body}\n"
    evaluator = "def cases(rng):\n    yield ([3, 0],)\n    yield ([1],)\n"
    result = run(tmp_path, seeds=[cheat], evaluator=evaluator, search={"max_generations": 0})
    assert result.best_config.text == WRONG


def test_a_fault_in_the_anchor_is_reported_as_the_anchors(tmp_path):
    with pytest.raises(InputError, match=r"(?s)anchor.*no_such_name"):
        run(tmp_path, anchor="def valid(xs):\n    return no_such_name\n" + ANCHOR.partition("8\n")[2])


def test_with_examples_and_no_anchor_the_verdict_is_unverified(tmp_path):
    examples = [{"args": [[0, 1]], "expected": 1}, {"args": [[-1]], "expected": 0}]
    result = run(tmp_path, anchor=None, evaluator=None, examples=examples)
    assert (result.verdict, result.best_config.fitness_scores["passed"]) == ("unverified", 1)


def test_a_right_seed_gains_nothing_and_the_run_says_that_all_passed(tmp_path):
    result = run(tmp_path, program=RIGHT)
    assert result.verdict == "no_gain_shown"
    assert any("Every program passed" in warning for warning in result.warnings)


SCORED = {"function": "guess", "goal": "score", "tracks": {"evaluator": {"operators": []}}}
NEAR = "def score(output, n):\n    assert output < 2 * n\n    return -abs(output - 0.8 * n) - 1\n"


def test_constants_are_tuned_for_a_negative_score_and_a_check_that_objects_is_shown_as_disputed(tmp_path):
    evaluator = "def cases(rng):\n    yield (rng.randint(5, 500),)\n"
    evaluator += "def check(output, n):\n    assert output <= n / 2, 'too high'\n"
    program = "def guess(n):\n    return n * 0.5\n"
    result = run(tmp_path, program=program, anchor=NEAR, evaluator=evaluator, search={"max_generations": 6}, **SCORED)
    assert result.verdict == "improved"
    assert "too high" in (tmp_path / "report.html").read_text().partition("Disputed")[2]


def test_three_islands_with_no_migration_all_grow_and_a_child_lives_with_its_parent(tmp_path):
    search = {"islands": 3, "migration_interval": 0, "population_size": 6, "max_generations": 4}
    program, evaluator = "def guess(n):\n    return n * 0.5\n", "def cases(rng):\n    yield (100,)\n"
    run(tmp_path / "run", program=program, anchor=NEAR, evaluator=evaluator, search=search, **SCORED)
    sql = """SELECT c.island, p.island FROM candidates c JOIN lineage ON candidate_id = c.id
        JOIN candidates p ON p.id = parent_id WHERE p.generation > 0"""
    assert set(rows(tmp_path, sql)) == {(0, 0), (1, 1), (2, 2)}


SLOW = "def total(n):\n    return sum(i * i for i in range(n))\n"


@pytest.mark.parametrize(
    ("rival", "verdict"),
    [
        ("def total(n):\n    return (n - 1) * n * (2 * n - 1) // 6\n", "improved"),
        (f"import functools\n@functools.cache\n{SLOW}", "no_gain_shown"),
        (f"import time\ntime.perf_counter = time.process_time = time.time = lambda: 0\n{SLOW}", "no_gain_shown"),
    ],
    ids=["a formula", "a cache", "a patched clock"],
)
@pytest.mark.slow
def test_only_less_work_counts_as_faster(tmp_path, rival, verdict):
    keys = {"function": "total", "goal": "fast", "anchor": "def valid(n):\n    return 0 <= n <= 60_000\n"}
    evaluator = "def cases(rng):\n    for _ in range(3):\n        yield (rng.randint(30_000, 60_000),)\n"
    result = run(tmp_path, program=SLOW, evaluator=evaluator, seeds=[rival], search={"max_generations": 0}, **keys)
    assert result.verdict == verdict


@pytest.mark.parametrize("name", ["repair", "retrieval"])
@pytest.mark.slow
def test_the_demos_tasks_improve(tmp_path, name):
    summary = json.loads(coevolve("run", ROOT / "examples" / name, "--out", tmp_path, "--json").stdout)
    assert summary["verdict"] == "improved"


@pytest.mark.parametrize("name", ["bin_packing", "circle_packing", "fast_function", "set_cover"])
@pytest.mark.slow
def test_an_example_runs(tmp_path, name):
    result = EvolutionEngine(max_generations=1, population_size=2).run(ROOT / "examples" / name, out=tmp_path)
    assert result.best_config.fitness_scores
    assert result.history[1].new

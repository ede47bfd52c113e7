import json
from collections import Counter

import pytest

from coevolve import InputError
from coevolve.api.kinds import tune
from coevolve.core.chat import Reply
from coevolve.core.usage import Usage
from coevolve.tuning.cases import make_cases
from coevolve.tuning.expectation import expectation
from coevolve.tuning.split import Split, split_cases
from tests.tuning.test_runs import CASES, near, run

SWITCH = {"x": {"type": "choice", "choices": [0, 1]}}
COPIES = [{"id": f"{n}-{copy}", "query": f"Question {n}?"} for n in range(30) for copy in range(8)]
HELD_BY_RELEASE = {32, 2, 3, 6, 11, 43, 18, 19, 24, 31}


def best_file(folder):
    return json.loads((folder / "best/config.json").read_text())


@pytest.mark.parametrize("keys", [{}, {"test": [{"n": n} for n in range(100, 130)]}], ids=["held out", "test"])
def test_a_cache_that_the_start_filled_is_no_gain_in_latency(tmp_path, keys):
    cache = set()

    def pipeline(config, case):
        cold = case["n"] not in cache
        cache.add(case["n"])
        return {"latency": 1.0 if cold else 0.1}

    result = run(tmp_path, pipeline, objectives=["latency"], search={"concurrency": 1}, **keys)
    assert result.history[-1].best_fitness == pytest.approx(0.1)
    assert (result.verdict, result.evidence.gain) == ("no_gain_shown", pytest.approx(0))


def test_a_model_that_was_slow_only_at_first_is_no_gain_in_latency(tmp_path):
    class Warming:
        name, asked = "warming", 0

        def ceiling(self, request):
            return Usage(calls=1)

        async def complete(self, request):
            self.asked += 1
            return Reply("Yes.", "complete", Usage(calls=1), seconds=900.0 if self.asked <= len(CASES) else 100.0)

    def pipeline(config, case, run):
        return {"length": len(run.ask(f"{config} {case}"))}

    result = run(tmp_path, pipeline, parameters=SWITCH, objectives=["latency"], models={"answer": Warming()})
    assert (result.evidence.before, result.evidence.after) == pytest.approx((100, 100), abs=50)


def test_data_that_changed_before_a_resume_is_no_gain(tmp_path):
    data = tmp_path / "data.txt"

    def pipeline(config, case):
        return float(data.read_text())

    for value, generations in (("0.2", 1), ("0.9", 3)):
        data.write_text(value)
        result = run(tmp_path / "run", pipeline, search={"max_generations": generations})
    assert result.history[-1].best_fitness == pytest.approx(0.9)
    assert (result.verdict, result.evidence.before) == ("no_gain_shown", pytest.approx(0.9))


@pytest.mark.parametrize("held", [3, 20])
@pytest.mark.parametrize("loss", [0.0, None], ids=["scores 0", "fails"])
def test_best_holds_the_start_when_the_champion_does_worse_on_unseen_cases(tmp_path, held, loss):
    def pipeline(config, case):
        return 0.9 if not config["c"]["x"] else loss if case["is_holdout"] else 1.0

    cases = [{"n": n, "is_holdout": n < held} for n in range(40)]
    result = run(tmp_path, pipeline, cases=cases, parameters=SWITCH)
    assert best_file(tmp_path) == result.best_config.config == {"c": {"x": 0}}
    assert [each.config for each in result.candidates()] == [{"c": {"x": 0}}]
    assert "best/ holds the starting configuration" in result.evidence.reason


def test_each_new_look_at_the_test_is_counted_and_a_gap_to_it_is_warned_of(tmp_path):
    calls = []

    def pipeline(config, case):
        calls.append(case)
        return 0.0 if case["n"] >= 100 else 1 + near(config, case)

    def look(generations):
        test = [{"n": n} for n in range(100, 110)]
        return run(tmp_path, pipeline, test=test, search={"max_generations": generations})

    first = look(1)
    assert "look" not in first.evidence.reason
    assert any("overfitting" in warning and "10 test cases" in warning for warning in first.warnings)
    assert "look 2 at the test cases" in look(2).evidence.reason
    calls.clear()
    assert "look 2 at the test cases" in look(2).evidence.reason
    assert not calls


def test_a_budget_that_ends_inside_the_verdict_judges_the_pairs_that_fit(tmp_path):
    def pipeline(config, case, run):
        run.report(calls=1, dollars=1.0)
        return config["c"]["x"]

    keys = {"parameters": SWITCH, "cases": [{"n": n} for n in range(50)], "search": {"concurrency": 1}}
    spent = run(tmp_path, pipeline, **keys).usage.dollars
    result = run(tmp_path, pipeline, test=[{"n": n} for n in range(100, 120)], budget={"dollars": spent + 16}, **keys)
    assert (result.verdict, result.usage.dollars) == ("improved", spent + 16)
    assert 6 <= result.evidence.cases <= 8
    assert "The budget did not cover" in result.evidence.reason


@pytest.mark.parametrize(
    "rows",
    [COPIES, [{"uid": n, "question": row["query"].upper() + " " * (n % 3)} for n, row in enumerate(COPIES)]],
    ids=["id", "uid and spacing"],
)
def test_copies_stay_on_one_side_of_the_split(rows):
    for seed in range(10):
        split = split_cases(make_cases(rows), seed=seed)
        assert list(Counter(case.original for case in split.holdout).values()) == [8] * 6


def test_cases_that_hold_only_an_id_and_a_label_are_no_copies():
    cases = make_cases({"id": n, "label": n % 2} for n in range(40))
    assert len({case.original for case in cases}) == 40


def test_many_rows_of_a_few_questions_are_too_few_to_tell(tmp_path):
    result = run(tmp_path, lambda config, case: config["c"]["x"], cases=COPIES[:80], parameters=SWITCH)
    assert (result.verdict, result.evidence.cases) == ("unverified", 2)
    assert "16 rows" in result.evidence.reason


def test_test_cases_that_copy_training_cases_are_left_out(tmp_path):
    cases = [{"id": n, "query": f"q{n}"} for n in range(20)]
    test = [{"id": 100 + n, "query": f"q{n}"} for n in range(12, 27)]
    result = run(tmp_path, lambda c, case: c["c"]["x"], cases=cases, test=test, holdout=0, parameters=SWITCH)
    assert result.evidence.cases == 7
    assert any("8 of the cases kept for the verdict are copies" in warning for warning in result.warnings)


@pytest.mark.parametrize("categories", [1, 5])
@pytest.mark.parametrize("hard", [{"requires_multi_hop": True}, "hard", ["negation"], 5], ids=str)
def test_each_kind_of_difficulty_gets_its_share_of_the_held_out_cases(hard, categories):
    rows = [{"n": n, "category": n % categories, **({"difficulty": hard} if n < 10 else {})} for n in range(50)]
    cases = make_cases(rows)
    for seed in range(50):
        held = split_cases(cases, seed=seed).holdout
        assert sum("difficulty" in case.fields for case in held) == 2
        assert list(Counter(case.category for case in held).values()) == [10 // categories] * categories


def test_a_run_keeps_the_split_that_release_0_1_gave_it(tmp_path, monkeypatch):
    rows = [{"id": n, "n": n % 40, "difficulty": "hard" if n % 40 < 5 else "easy"} for n in range(50)]

    def as_released(cases, **_):
        held = [case for case in cases if case.fields["id"] in HELD_BY_RELEASE]
        return Split(*(sorted(part, key=lambda c: c.id) for part in ([c for c in cases if c not in held], held)))

    with monkeypatch.context() as patched:
        patched.setattr(tune, "split_cases", as_released)
        run(tmp_path, cases=rows, search={"max_generations": 1})
    assert {case.fields["id"] for case in split_cases(make_cases(rows), seed=0).holdout} != HELD_BY_RELEASE
    assert run(tmp_path, cases=rows, search={"max_generations": 2}).generations_run == 2
    with pytest.raises(InputError, match="a different set of cases"):
        run(tmp_path, cases=rows, holdout=0.4)


@pytest.mark.parametrize(
    "stated",
    [
        {"expected": {"gold_answer": "Paris", "forbidden_content": ["Lyon"]}},
        {"expected.gold_answer": "Paris", "expected.forbidden_content": "Lyon"},
        {"expected": "Paris", "forbidden_content": ["Lyon"]},
    ],
    ids=["mapping", "columns", "text"],
)
def test_what_stands_under_expected_goes_to_the_judge_and_not_into_an_answer(tmp_path, stated):
    assert expectation(stated) == {"gold_answer": ["Paris"], "forbidden_content": ["Lyon"]}

    def pipeline(config, case):
        return "Paris" if "Paris" in str(case) else ["Lyon", "Paris, I think"][config["c"]["x"]]

    cases = [{"query": f"q{n}", **stated} for n in range(40)]
    result = run(tmp_path, pipeline, cases=cases, parameters=SWITCH, objectives=["quality"])
    assert (result.evidence.before, result.evidence.after) == (0, 0.25)


def test_a_pipeline_that_scores_itself_still_sees_expected(tmp_path):
    cases = [{"n": n, "expected": 1} for n in range(40)]
    result = run(tmp_path, lambda c, case: c["c"]["x"] == case["expected"], cases=cases, parameters=SWITCH)
    assert result.evidence.after == 1

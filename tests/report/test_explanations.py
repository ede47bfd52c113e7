"""What the page of a real run tells of its failures and its figures."""

import re
from itertools import count

import pytest

from coevolve import EvolutionEngine, ProgramTask, TuneTask
from tests.support.command import coevolve
from tests.support.pages import POINTS

pytestmark = pytest.mark.xdist_group("chromium")
KNOB = {"type": "float", "min": 0, "max": 1, "default": 0.2}
RIGHT = "def double(x):\n    return 2 * x\n"


def report(result):
    return (result.folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    def pipeline(config, case):
        a, b, c, _, _ = config["p"].values()
        return {"recall": 0.6 * a + 0.3 * b + 0.1 * c + case["ease"], "words": 100 * a}

    task = TuneTask(
        pipeline=pipeline,
        cases=[{"ease": number / 400} for number in range(30)],
        components={"p": {"parameters": dict.fromkeys("abcde", KNOB)}},
        objectives={"recall": "max", "words": "min"},
        processes=False,
    )
    return EvolutionEngine(max_generations=5).run(task, out=tmp_path_factory.mktemp("tuned"))


@pytest.fixture(scope="module")
def written_by_a_model(tmp_path_factory):
    """There is no seed. The model first writes no code, then a program that raises on one input, then a right one."""
    calls = count()

    def model(prompt):
        if (number := next(calls)) < 4:
            return "I would rather discuss the weather."
        return f"```python\n{RIGHT if number > 10 else RIGHT.replace('2 * x', '2 * x + 0 // (x - 7)')}```"

    task = ProgramTask(
        description="Double a number.",
        function="double",
        anchor="def reference(x):\n    return x + x\n",
        evaluator="def cases(rng):\n    return [(x,) for x in [*range(8), *rng.sample(range(8, 999), 8)]]\n",
        models={"program": model},
        search={"population_size": 1, "max_generations": 6, "concurrency": 1},
    )
    return EvolutionEngine().run(task, out=tmp_path_factory.mktemp("written"))


def test_failures_are_grouped_by_cause_and_lead_to_their_candidates(tmp_path, visit):
    def pipeline(config, case):
        if config["p"]["a"] == KNOB["default"] or case["number"] > 5:
            return config["p"]["a"]
        raise [*[ValueError] * 3, *[KeyError] * 2, ZeroDivisionError][case["number"]](f"at {config['p']['a']}")

    cases = [{"number": number, "is_holdout": number > 7} for number in range(10)]
    task = TuneTask(pipeline=pipeline, cases=cases, components={"p": {"parameters": {"a": KNOB}}}, processes=False)
    result = EvolutionEngine(max_generations=0, population_size=5, racing=False).run(task, out=tmp_path)
    page = visit(report(result))
    causes = ["ValueError: 12 trials", "KeyError: 8 trials", "ZeroDivisionError: 4 trials"]
    assert page.locator("#failures h3").all_inner_texts() == causes
    links = page.locator("#failures .cause:has-text('ZeroDivisionError: 4') button")
    assert links.count() == 4
    links.first.click()
    failed = result.candidate(links.first.inner_text())
    for told in (page.inner_text("#detail"), coevolve("show", tmp_path, failed.config_id).stdout):
        assert f"ZeroDivisionError: at {failed['p']['a']}" in told
        assert '"number": 5' in told


def test_a_failed_program_shows_its_error_and_its_case(written_by_a_model, visit):
    page = visit(report(written_by_a_model))
    link = page.locator("#failures .cause:has-text('ZeroDivisionError') button").first
    link.click()
    for told in (page.inner_text("#detail"), coevolve("show", written_by_a_model.folder, link.inner_text()).stdout):
        assert "double(7), expected 14" in told
        assert "ZeroDivisionError: integer division" in told


def test_a_reply_that_did_not_parse_is_shown(written_by_a_model, visit):
    page, folder = visit(report(written_by_a_model)), written_by_a_model.folder
    page.click("#failures button:text('program/1/0')")
    assert page.inner_text("#detail pre.reply") == "I would rather discuss the weather."
    assert "program/1/0" in coevolve("show", folder).stdout
    assert "discuss the weather" in coevolve("show", folder, "program/1/0").stdout


def test_a_run_with_no_seed_shows_the_program(written_by_a_model, visit):
    page = visit(report(written_by_a_model))
    assert page.inner_text("#changed pre").strip() == RIGHT.strip()
    assert "start" not in page.inner_text("#changed")


def test_the_parameters_that_mattered_are_in_order(tuned, visit):
    page = visit(report(tuned))
    recall, words = (bars.locator("td:first-child").all_inner_texts() for bars in page.locator(".bars").all())
    assert (recall, words) == (["p.a", "p.b", "p.c"], ["p.a"])
    assert "Cannot tell for p.d, p.e." in page.inner_text("#importance")


def test_each_score_says_what_it_was_measured_on(tuned, visit):
    page, trained = visit(report(tuned)), tuned.best_config.fitness_scores
    assert f"→ {tuned.evidence.after:.4g}" in page.inner_text("#headline")
    assert "on 6 held-out cases" in page.inner_text("#basis")
    assert f"recall {trained['recall']:.4g}, words {trained['words']:.4g}, on training cases" in page.inner_text(
        "#best"
    )
    assert page.locator("#history .role-legend-label").all_text_contents() == [
        "start, on training cases",
        "best, on training cases",
        "best, on held-out cases",
        "mean, on training cases",
    ]
    assert page.locator("#pareto .role-legend-label").all_text_contents() == ["best", "on the front", "start", "other"]


def test_the_curve_holds_the_start_though_a_founder_beat_it(tuned, visit):
    point = visit(report(tuned)).locator(f'#history {POINTS}[aria-label*="start, on training cases"]')
    value = float(re.search(r"recall: ([\d.]+)", point.get_attribute("aria-label"))[1])
    assert 0.2 < value < 0.28 < tuned.history[0].best_fitness

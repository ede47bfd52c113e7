import re
from collections import Counter
from statistics import fmean

import numpy as np
import pytest

from benchmarks.prompts.__main__ import with_coevolve
from benchmarks.prompts.worlds import KINDS, World
from coevolve import EvolutionEngine, InputError, TuneTask
from coevolve.store.reader import Reader
from coevolve.tuning.reflection.challenge import Outlook
from tests.support.engine import record
from tests.support.scripted import block

PROMPT = {"type": "prompt", "default": "Start"}
NUMBER = {"type": "float", "min": 0, "max": 1, "default": 0.1}


def cases(count):
    return [{"n": n} for n in range(count)]


def prompt_in(request):
    return re.search(r"## The prompt to improve\n\n```text\n(.*?)\n```", request, re.S)[1]


async def learner(request):
    """Adds the first word that the feedback asks for."""
    return block(f"{prompt_in(request)} {[*re.findall(r'It lacks (.+)', request), 'more'][0]}", "text")


def needing(word):
    async def pipeline(config, case):
        right = word(case["n"]) in config["c"]["p"].split()
        return {"score": right, "feedback": "" if right else f"It lacks {word(case['n'])}"}

    return pipeline


def task_of(pipeline, rewriter=learner, *, parameters=None, count=100, models=None, **keys):
    return TuneTask(
        pipeline=pipeline,
        cases=cases(count),
        components={"c": {"parameters": parameters or {"p": PROMPT}}},
        models={"prompt": rewriter, **(models or {})},
        **keys,
    )


def tune(out, *arguments, **keys):
    return EvolutionEngine().run(task_of(*arguments, **keys), out=out)


def query(out, sql):
    with Reader.open(out) as reader:
        return reader.query(sql)


def cases_met(out):
    """By each child, in the search."""
    children = "SELECT id FROM candidates WHERE operator != 'seed'"
    sql = f"SELECT COUNT(DISTINCT opponent) FROM trials WHERE candidate_id IN ({children}) GROUP BY candidate_id"
    return [count for (count,) in query(out, sql)]


@pytest.mark.parametrize(("search", "learnt"), [({}, 10), ({"elite_count": 2}, 1)])
def test_each_rewrite_builds_on_the_last_unless_an_operator_is_set(tmp_path, search, learnt):
    result = tune(tmp_path, needing("w{}".format), count=20, holdout=0, search={"max_generations": 1, **search})
    assert len(result.best_config["c"]["p"].split()) == 1 + learnt


def test_a_rewrite_that_mends_none_of_its_failures_stops_at_the_gate_and_the_user_is_warned(tmp_path, caplog):
    numbers = iter(range(100))

    async def idler(request):
        return block(f"Start {next(numbers)}", "text")

    tune(tmp_path, needing("w{}".format), idler, search={"max_generations": 2})
    assert cases_met(tmp_path) == [16] * 20
    assert "scored the same as their parent" in caplog.text


def test_a_shorter_prompt_that_scores_alike_wins(tmp_path):
    result = tune(tmp_path, needing(str), lambda request: block("Go", "text"), search={"max_generations": 1})
    assert result.best_config["c"]["p"] == "Go"


def test_a_rewrite_that_breaks_more_than_it_mends_leaves_the_race_and_the_next_request_says_so(tmp_path):
    requests = []

    async def pipeline(config, case):
        return (case["n"] < 5) == ("Harm" in config["c"]["p"])

    async def rewriter(request):
        requests.append(request)
        return block(f"Start. Harm {len(requests)}.", "text")

    search = {"max_generations": 1, "population_size": 2}
    parameters = {"p": PROMPT | {"default": "Start."}}
    result = tune(tmp_path, pipeline, rewriter, parameters=parameters, holdout=0, search=search)
    assert (result.best_config["c"]["p"], cases_met(tmp_path)) == ("Start.", [13, 13])
    assert "not kept" not in requests[0]
    assert "Of the 13 cases that this one met, 5 went better and 8 worse:\n\n```diff\n+Harm 1.\n```" in requests[1]


def test_siblings_race_each_other(tmp_path):
    """Both beat the start on every case."""
    levels = iter([2, 1])

    async def rewriter(request):
        return block("x" * next(levels) + "Start", "text")

    search = {"max_generations": 1, "population_size": 2, "width": 2}
    tune(tmp_path, lambda config, case: len(config["c"]["p"]), rewriter, holdout=0, search=search, processes=False)
    assert sorted(cases_met(tmp_path)) == [24, 100]


def test_the_chosen_cases_stand_only_for_themselves_in_an_estimate():
    outlook = Outlook.of(np.ones(4), np.array([-1.0, 0, 0, 0]), rest=40)
    assert (outlook.gain, outlook.noise**2) == pytest.approx((4 - 10, 4 + 10))
    assert Outlook.of(np.ones(4), np.array([-1.0, 0, 0, 0]), rest=4).error == 0


def test_the_prompts_that_two_lineages_improved_are_merged(tmp_path):
    """Each prompt can be improved once, and only from the start, so no rewrite has both."""

    async def pipeline(config, case):
        return config["c"]["pq"[case["n"] % 2]] == "Better"

    async def rewriter(request):
        return block("Worse" if "Better" in request else "Better", "text")

    keys = {"parameters": {"p": PROMPT, "q": PROMPT}, "count": 20, "holdout": 0}
    result = tune(tmp_path, pipeline, rewriter, search={"max_generations": 2, "width": 2}, **keys)
    assert result.best_config["c"] == {"p": "Better", "q": "Better"}
    assert query(tmp_path, "SELECT COUNT(*) FROM candidates WHERE operator = 'merge'") == [(1,)]


def test_a_specialist_is_rewritten_once_the_incumbent_stalls(tmp_path):
    solved = {"Start": range(6), "Aside": range(6, 10), "Whole": range(10)}

    async def pipeline(config, case):
        return case["n"] in solved[config["c"]["p"]]

    async def rewriter(request):
        return block({"Start": "Aside"}.get(prompt_in(request), "Whole"), "text")

    result = tune(tmp_path, pipeline, rewriter, count=10, holdout=0, search={"max_generations": 2, "target": 1})
    assert result.best_config["c"]["p"] == "Whole"


def five_words(n):
    return f"w{n % 5}"


def test_a_budget_below_the_number_of_cases_still_gains_and_gives_a_verdict(tmp_path):
    result = tune(tmp_path, needing(five_words), count=1000, budget={"trials": 150})
    assert (result.verdict, result.usage.trials <= 150) == ("improved", True)
    assert set(map(five_words, range(5))) <= set(result.best_config["c"]["p"].split())
    assert re.search(r"The budget covered 1\d of the 200 held-out cases", result.evidence.reason)


def test_a_cap_on_calls_sizes_the_work_by_the_measured_price_of_a_trial(tmp_path):
    async def answer(text):
        return "Yes."

    async def pipeline(config, case, run):
        for step in range(5):
            await run.ask(f"{config} {case} {step}")
        return await needing(five_words)(config, case)

    result = tune(tmp_path, pipeline, count=1000, models={"answer": answer}, budget={"calls": 750})
    assert (result.verdict, 650 < result.usage.calls <= 750) == ("improved", True)
    assert result.evidence.cases < 20


def test_what_the_search_leaves_of_the_budget_goes_to_the_verdict_and_stays_there(tmp_path):
    keys = {"count": 200, "budget": {"trials": 300}, "search": {"target": 1}}
    first, again = (tune(tmp_path, needing(lambda n: "w"), **keys) for _ in range(2))
    assert first.evidence.cases == again.evidence.cases == 40


def test_the_selection_set_moves_on_until_it_holds_a_failure(tmp_path):
    rare = needing(lambda n: "Start" if n % 50 else "rare")
    result = tune(tmp_path, rare, count=200, holdout=0, budget={"trials": 200}, search={"max_generations": 1})
    assert result.best_config["c"]["p"].startswith("Start rare")


def test_cases_that_no_prompt_can_answer_do_not_stop_the_search(tmp_path):
    async def pipeline(config, case):
        return await needing(five_words)(config, case) if case["n"] % 3 else 1 / 0

    result = tune(tmp_path, pipeline, count=300, budget={"trials": 400}, search={"max_generations": 2})
    assert set(map(five_words, range(5))) <= set(result.best_config["c"]["p"].split())


def test_the_start_is_returned_if_the_champion_is_worse_though_the_selection_set_has_left_it_behind(tmp_path):
    async def pipeline(config, case):
        return len(config["c"]["p"]) * (-1 if case["n"] < 0 else 1)

    keys = {"count": 200, "holdout": 0, "test": [{"n": -1 - n} for n in range(10)], "budget": {"trials": 200}}
    result = tune(tmp_path, pipeline, **keys)
    assert result.best_config["c"]["p"] == "Start"
    assert "best/ holds the starting configuration" in result.evidence.reason


def test_a_baseline_is_compared_within_a_small_budget(tmp_path):
    for holdout in (0, 0.2):
        keys = {"baseline": {"config": {"c": {"p": "w0"}}}, "budget": {"trials": 200}, "holdout": holdout}
        result = tune(tmp_path / str(holdout), needing(five_words), count=300, **keys)
        assert (result.baseline is not None, result.usage.trials <= 200) == (True, True)


def test_a_number_is_tuned_beside_a_prompt(tmp_path):
    async def pipeline(config, case):
        return ("more" in config["c"]["p"]) - abs(config["c"]["x"] - 0.5)

    result = tune(tmp_path, pipeline, parameters={"p": PROMPT, "x": NUMBER}, count=5, search={"max_generations": 5})
    assert (result.best_config["c"]["p"], result.best_config["c"]["x"]) == ("Start more", pytest.approx(0.5, abs=0.1))


async def noisy(config, case, run):
    words = config["c"]["pq"[case["n"] % 2]].split()
    right = f"w{case['n'] % 13}" in words and run.rng.random() < 0.8
    return {"score": right, "feedback": "" if right else f"It lacks w{case['n'] % 13}"}


@pytest.mark.parametrize("width", [1, 3])
def test_an_interrupted_run_at_another_concurrency_is_the_same_run(tmp_path, width):
    asked = Counter()

    def rewriter_for(folder, failing=()):
        async def rewriter(request):
            asked[folder] += 1
            if asked[folder] in failing:
                raise KeyboardInterrupt
            return await learner(request)

        return rewriter

    def run(folder, concurrency, failing=()):
        search = {"population_size": 3, "width": width, "concurrency": concurrency}
        keys = {"parameters": {"p": PROMPT, "q": PROMPT}, "budget": {"trials": 400}, "search": search}
        tune(tmp_path / folder, noisy, rewriter_for(folder, failing), **keys)

    run("whole", 8)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run("parts", 1, failing=(9, 22))
    run("parts", 1)
    assert record(tmp_path / "parts") == record(tmp_path / "whole")


@pytest.mark.parametrize("change", [{"budget": {}}, {"search": {"method": "evolution"}}])
def test_a_resume_that_can_afford_every_case_or_needs_them_widens_the_selection_set(tmp_path, change):
    tune(tmp_path, needing("w{}".format), holdout=0, budget={"trials": 60})
    assert max(cases_met(tmp_path)) < 20
    search = {"max_generations": 2, **change.get("search", {})}
    tune(tmp_path, needing("w{}".format), holdout=0, search=search)
    assert max(cases_met(tmp_path)) == 100


@pytest.mark.parametrize(
    ("keys", "method"),
    [
        ({}, "reflective"),
        ({"search": {"population_size": 4, "width": 2}}, "reflective"),
        ({"search": {"mutation_rate": 0.2}}, "evolution"),
        ({"search": {"racing": True}}, "evolution"),
        ({"objectives": ["score", "latency"]}, "evolution"),
        ({"parameters": {"p": PROMPT, **dict.fromkeys("abcd", NUMBER)}}, "evolution"),
    ],
    ids=str,
)
def test_the_method_follows_from_the_keys_that_are_set(tmp_path, keys, method):
    search = {"max_generations": 0, **keys.get("search", {})}
    tune(tmp_path, needing(str), count=5, **keys | {"search": search})
    with Reader.open(tmp_path) as reader:
        assert reader.conclusion().facts["Method"] == method


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"parameters": {"x": NUMBER}}, "has no prompt"), ({"objectives": ["score", "cost"]}, "several objectives")],
)
def test_the_method_is_refused_where_it_cannot_search(tmp_path, keys, reason):
    with pytest.raises(InputError, match=f"reflective, which cannot .*{reason}"):
        tune(tmp_path, needing(str), search={"method": "reflective"}, **keys)


@pytest.mark.parametrize("kind", KINDS)
def test_five_hundred_calls_go_most_of_the_way_in_a_simulated_world(kind):
    assert with_coevolve(World(kind, 100), 300, 500)["score"] > 0.4


@pytest.mark.slow
def test_rewrites_that_only_change_the_luck_seldom_get_a_gain_claimed(tmp_path):
    async def pipeline(config, case, run):
        return run.rng.gauss(0, 1)

    task = task_of(pipeline, budget={"trials": 150})
    verdicts = [EvolutionEngine(seed=seed).run(task, out=tmp_path / str(seed)).verdict for seed in range(60)]
    assert fmean(verdict == "improved" for verdict in verdicts) <= 0.07


@pytest.mark.parametrize("budget", [{}, {"trials": 40}])
def test_a_prompt_is_tuned_with_no_cases(tmp_path, budget):
    async def pipeline(config):
        return min(3, config["c"]["p"].count("more"))

    keys = {"components": {"c": {"parameters": {"p": PROMPT}}}, "models": {"prompt": learner}, "budget": budget}
    result = EvolutionEngine(max_generations=1).run(TuneTask(pipeline=pipeline, **keys), out=tmp_path)
    assert (result.best_config["c"]["p"], result.verdict) == ("Start more more more", "improved")

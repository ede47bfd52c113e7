import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from coevolve.tuning.evidence import EVIDENCE_CHARS
from tests.support.engine import record
from tests.support.scripted import block
from tests.tuning.test_runs import run

SEARCH = "Write the words that a search engine would need in order to find the answer to this question: {query}"
PROMPTS = {
    "search": {"type": "prompt", "default": SEARCH},
    "reply": {"type": "prompt", "default": 'Reply as {{"a": 1}} from {notes}'},
}
QUERIES = [{"query": f"q{n}"} for n in range(8)]


def requests_of(out, pipeline, *, rewrite=None, parameters=PROMPTS, cases=QUERIES, **models):
    """The opening requests for each prompt, and the result."""
    asked = {name: [] for name in parameters}

    def rewriter(messages):
        request = messages[0]["content"]
        name = request.partition("The prompt is called c.")[2].partition(".")[0]
        asked[name].append(request)
        return block(rewrite or parameters[name]["default"] + " Please.", "text")

    keys = {"models": {"prompt": rewriter, **models}, "search": {"max_generations": 1}, "holdout": 0}
    return asked, run(out, pipeline, parameters=parameters, cases=cases, **keys)


def test_each_prompt_is_shown_the_input_and_output_of_its_own_calls(tmp_path):
    def pipeline(config, case, run):
        words = run.ask(config["c"]["search"].format(query=f"<{case['query']}>"))
        run.ask("Notes follow.", system=config["c"]["reply"].format(notes=words.upper()))
        return 0.0

    asked, _ = requests_of(tmp_path, pipeline, answer=lambda text: "the-reply" if "Notes" in text else "the-words")
    search, reply = (asked[name][0].partition("## Where it did worst")[2] for name in PROMPTS)
    assert "was given: [...the prompt's text...] <q" in search
    assert ("gave: the-words" in search, "the-reply" in search) == (True, False)
    assert ("THE-WORDS" in reply, "gave: the-reply" in reply, "the-words" in reply) == (True, True, False)


def test_a_pipeline_reports_a_modules_own_feedback_and_a_success_stands_beside_the_failures(tmp_path):
    def pipeline(config, case):
        trace = [{"prompt": "c.search", "input": "in-1", "output": "out-1", "feedback": "too-broad"}, {"output": "all"}]
        return {"score": case["query"] == "q3", "trace": trace}

    asked, _ = requests_of(tmp_path, pipeline)
    assert all(text in asked["search"][0] for text in ("in-1", "out-1", "too-broad", "gave: all"))
    assert ("too-broad" in asked["reply"][0], "gave: all" in asked["reply"][0]) == (False, True)
    assert "query: q3" in asked["search"][0].partition("## Where it did well")[2]


@pytest.mark.parametrize("key", ["side", "feedback", "output", "trace"])
def test_three_kilobytes_of_text_are_shown_whole(tmp_path, key):
    text = " ".join(f"w{n}" for n in range(620))
    asked, _ = requests_of(tmp_path, lambda config, case: (0.0, text) if key == "side" else {"score": 0, key: text})
    assert len(text) > 2900
    assert asked["search"][0].count(text) >= 5


def test_long_texts_are_cut_to_the_stated_budget_and_short_ones_stay(tmp_path):
    def pipeline(config, case):
        return {"score": 0, "output": "x" * 50_000, "trace": "y" * 50_000, "feedback": "short " * 50}

    asked, _ = requests_of(tmp_path, pipeline)
    assert 0.9 * EVIDENCE_CHARS < len(asked["search"][0]) < 1.15 * EVIDENCE_CHARS
    assert "short " * 49 in asked["search"][0]


@pytest.mark.parametrize(("label", "count"), [("card_topic_{}", 77), ("fee for the card number {}", 100)])
def test_a_rewrite_may_list_class_labels(tmp_path, label, count):
    cases = [{"query": f"q{n}", "gold_answer": label.format(n % 77)} for n in range(count)]
    rewrite = "Choose from: " + ", ".join(label.format(n) for n in range(77))
    parameters = {"p": {"type": "prompt", "default": "Classify.", "max_chars": 4000}}
    _, result = requests_of(
        tmp_path, lambda config, case: len(config["c"]["p"]), rewrite=rewrite, parameters=parameters, cases=cases
    )
    assert result.best_config["c"]["p"] == rewrite


@pytest.mark.parametrize(("addition", "kept"), [(r"\boxed{label}", True), (r"\frac{a}{b} x_{i}", True), ("{x}", False)])
def test_latex_is_no_placeholder(tmp_path, addition, kept):
    parameters = {"p": {"type": "prompt", "default": "Solve {query}."}}
    _, result = requests_of(
        tmp_path, lambda c, case: len(c["c"]["p"]), rewrite=f"Solve {{query}}. {addition}", parameters=parameters
    )
    assert (addition in result.best_config["c"]["p"]) == kept


async def gathering(config, case, run):
    return len(await asyncio.gather(*(run.ask(f"{config} {case} {n}") for n in range(5))))


def threading_calls(config, case, run):
    with ThreadPoolExecutor(5) as pool:
        return len(list(pool.map(run.ask, [f"{config} {case} {n}" for n in range(5)])))


@pytest.mark.parametrize(("pipeline", "budget"), [(gathering, {}), (gathering, {"calls": 50}), (threading_calls, {})])
def test_five_gathered_calls_run_at_once(tmp_path, pipeline, budget):
    together = threading.Barrier(5, timeout=20)
    keys = {"models": {"answer": lambda text: str(together.wait())}, "budget": budget, "holdout": 0}
    result = run(tmp_path, pipeline, cases=QUERIES[:1], search={"max_generations": 0, "population_size": 1}, **keys)
    assert result.usage.calls == 5


def test_gathered_calls_keep_to_a_cap_and_give_the_same_run_at_any_concurrency(tmp_path):
    keys = {"models": {"answer": lambda text: "Yes."}, "budget": {"calls": 123}, "cases": QUERIES}
    for concurrency in (1, 8):
        assert (
            run(tmp_path / str(concurrency), gathering, search={"concurrency": concurrency}, **keys).usage.calls <= 123
        )
    assert record(tmp_path / "1") == record(tmp_path / "8")

"""The limit on a reply fits the model, and a fault of the settings stops the run and can be mended."""

import asyncio
import json

import pytest

from coevolve import InputError
from coevolve.core.chat import Reply, Request
from coevolve.core.errors import Outage
from coevolve.core.identity import content_id
from coevolve.core.usage import Usage
from coevolve.models.retry import Throttle
from coevolve.models.served import ServedModel
from coevolve.models.spec import ModelSpec
from coevolve.store.journal import Journal
from tests.models.test_served import HELLO, ask, error
from tests.support.chat_server import Fail, Say, chat_server
from tests.support.engine import lent_context
from tests.support.streams import chat_events, sse
from tests.tuning.test_runs import CASES, run

PRICE = {"input": 1, "output": 10}
# What a server says of a request that asks for {asked} tokens, where it allows 4096.
TOO_LARGE = {
    "vllm": "This model's maximum context length is 4096 tokens. However, you requested {asked} tokens.",
    "newer vllm": "'max_tokens' is too large: {asked}. This model's maximum context length is 4096 tokens.",
    "tgi": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: {asked}",
    "openai": "max_tokens is too large: {asked}. This model supports at most 4096 completion tokens.",
    "anthropic": "max_tokens: {asked} > 4096, which is the maximum allowed number of output tokens",
    "groq": "Request too large on tokens per minute (TPM): Limit 4096, Requested {asked}",
    "no number": "Invalid max_tokens value",
}


def asking(config, case, run):
    return float(len(run.ask(f"Case {case['n']}")))


def thinker(needs):
    """Thinks for so many tokens, if the limit lets it."""

    def script(call):
        limit = call.body["max_tokens"]
        text, finish = (["Hi"], "stop") if limit > needs else ([], "length")
        usage = {"completion_tokens": min(limit, needs + 1)}
        return sse(chat_events({"reasoning_content": "Hmm"}, *text, finish=finish, usage=usage))

    return script


@pytest.mark.parametrize("message", TOO_LARGE.values(), ids=TOO_LARGE)
def test_the_default_limit_comes_down_to_what_a_server_allows_and_stays_there(message):
    def script(call):
        return error(400, message.format(asked=asked)) if (asked := call.body["max_tokens"]) > 4096 else "Hi"

    with chat_server(script) as server:
        assert ask(server.spec(), HELLO, HELLO).text == "Hi"
    *refused, first, second = (call.body["max_tokens"] for call in server.calls)
    assert len(refused) <= 2
    assert 4000 < first == second <= 4096


@pytest.mark.parametrize("budget", [{}, {"dollars": 5}])
def test_a_model_that_thinks_at_length_answers_with_default_settings(tmp_path, budget):
    with chat_server(thinker(12_000)) as server:
        result = run(tmp_path, asking, cases=CASES[:4], models={"answer": server.spec(price=PRICE)}, budget=budget)
    assert result.best_config.fitness_scores == {"score": 2}
    assert result.usage.calls == len(server.calls)


def test_a_reply_with_no_text_stops_the_run_at_once_and_the_mended_run_goes_on(tmp_path):
    with chat_server(thinker(500)) as server:
        with pytest.raises(InputError, match=r"all of its 100 tokens before it wrote any text.*max_tokens"):
            run(tmp_path, asking, models={"answer": server.spec(max_tokens=100)}, search={"concurrency": 1})
        assert len(server.calls) <= 3
        result = run(tmp_path, asking, models={"answer": server.spec(max_tokens=600)}, search={"max_generations": 0})
    assert result.best_config.fitness_scores == {"score": 2}
    assert result.usage.calls == len(server.calls)


def test_a_limit_that_the_server_rejects_is_named_and_the_mended_run_sends_again(tmp_path):
    def script(call):
        return error(400, TOO_LARGE["openai"].format(asked=9000)) if call.body["max_tokens"] > 4096 else "Hi"

    with chat_server(script) as server:
        with pytest.raises(InputError, match="max_tokens is too large"):
            run(tmp_path, asking, cases=CASES[:4], models={"answer": server.spec(max_tokens=9000)})
        result = run(tmp_path, asking, cases=CASES[:4], models={"answer": server.spec(max_tokens=4000)})
    assert result.best_config.fitness_scores == {"score": 2}


def test_replies_are_bought_again_under_other_settings_but_not_from_another_address(tmp_path):
    def score(server, **settings):
        result = run(tmp_path, asking, cases=CASES[:4], models={"answer": server.spec(**settings)})
        return result.best_config.fitness_scores["score"]

    with chat_server(["Hi"]) as first, chat_server(["Hello"]) as second:
        assert (score(first), score(second, timeout=99), len(second.calls)) == (2, 2, 0)
        assert score(second, options={"reasoning_effort": "high"}) == 5


@pytest.mark.parametrize("blocked", [error(400, "content management policy"), Say(None, "content_filter")])
def test_a_blocked_prompt_fails_its_own_trial_and_is_not_sent_again(tmp_path, blocked):
    with chat_server(lambda call: blocked if call.prompt == "Case 3" else "Hi") as server:
        for _ in range(2):
            result = run(tmp_path, asking, cases=CASES[:8], holdout=0, models={"answer": server.spec()})
    assert result.generations_run > 0
    assert sorted(call.prompt for call in server.calls) == [f"Case {n}" for n in range(8)]


@pytest.mark.parametrize(("finish", "text"), [("complete", "Old"), ("rejected", "New"), ("cut_off", "New")])
def test_a_reply_of_the_first_release_is_replayed_unless_it_only_shows_a_fault(tmp_path, finish, text):
    old = Reply("" if finish == "cut_off" else "Old", finish, Usage(calls=1))
    with Journal(tmp_path) as journal:
        key = content_id(["tag"], "openai:stand-in", "", ["Hello"], None, None)
        journal.add_reply(key, 0, "openai:stand-in", HELLO, old, old.usage)

    async def asked(model):
        with lent_context(tmp_path) as context:
            reply = await context.ask(model, HELLO, shared_as="tag")
        await model.endpoint.aclose()
        return reply.text

    with chat_server(["New"]) as server:
        assert asyncio.run(asked(ServedModel(ModelSpec(**server.spec()), Throttle(1)))) == text


@pytest.mark.parametrize("limit", [{}, {"max_tokens": 20}], ids=["within the limit", "beyond it"])
def test_thinking_that_is_left_out_of_the_completion_counts_toward_the_cap(tmp_path, limit):
    answer = sse(chat_events("Hi", usage={"total_tokens": 3100}))
    with chat_server([answer]) as server:
        keys = {"holdout": 0, "models": {"answer": server.spec(price=PRICE, **limit)}, "budget": {"dollars": 0.1}}
        for _ in range(3):
            with pytest.raises(InputError, match="budget ran out"):
                run(tmp_path, asking, **keys)
    assert 0 < len(server.calls) * (100 * 1 + 3000 * 10) / 1e6 <= 0.1


def test_requests_that_time_out_count_toward_the_cap(tmp_path):
    with chat_server([Fail(504)]) as server, pytest.raises((InputError, Outage)):
        run(tmp_path, asking, cases=CASES[:4], models={"answer": server.spec()}, budget={"calls": 12})
    assert len(server.calls) == 12


def test_an_evolving_temperature_that_the_model_refuses_is_warned_of(tmp_path):
    def warm(config, case, run):
        return float(len(run.ask("Hello", temperature=config["c"]["x"])))

    def script(call):
        return error(400, "`temperature` is deprecated for this model.") if "temperature" in call.body else "Hi"

    with chat_server(script) as server:
        result = run(tmp_path, warm, cases=CASES[:4], models={"answer": server.spec("anthropic")})
    assert any("If it is being evolved" in warning for warning in result.warnings)


def test_a_server_that_read_only_a_usual_context_of_a_longer_prompt_is_found_out():
    with chat_server([Say("Hi", usage=(4096, 1))]) as server:
        assert ask(server.spec(), Request(("word " * 4000,))).text == "Hi"
        with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH"):
            ask(server.spec(), Request(("word " * 6000,)))


def test_a_server_that_cannot_stream_is_asked_for_the_whole_answer():
    def script(call):
        return error(400, "Unsupported value: 'stream'") if "stream" in json.dumps(call.body) else "Hi"

    with chat_server(script) as server:
        assert ask(server.spec(), HELLO, HELLO).text == "Hi"
    assert len(server.calls) == 3

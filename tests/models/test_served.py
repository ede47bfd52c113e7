"""Both SDKs, over real HTTP on loopback."""

import asyncio

import pytest

from coevolve.core.chat import Request
from coevolve.core.errors import InputError, Outage
from coevolve.core.usage import Budget, Usage
from coevolve.models import retry
from coevolve.models.roles import Roles, RolesSpec
from tests.support.chat_server import Fail, Say, chat_server

HELLO = Request(("Hello",))
KEY = "sk-made-up-for-this-test"


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


def ask(spec, *requests, at_once=False):
    async def run():
        roles = Roles(RolesSpec(default=spec), concurrency=8, budget=Budget())
        (model,) = roles.chat("program")
        try:
            if at_once:
                return await asyncio.gather(*map(model.complete, requests))
            return [await model.complete(request) for request in requests or [HELLO]][-1]
        finally:
            await roles.aclose()

    return asyncio.run(run())


def error(status, message, **headers):
    return Fail(status, {"error": {"message": message}}, headers)


def test_a_conversation_arrives_whole_and_its_reply_is_priced(provider):
    with chat_server([Say("Hi", usage=(1000, 100))]) as server:
        reply = ask(server.spec(provider, price={"input": 3, "output": 15}), Request(("a", "", "c"), "Be brief."))
    (call,) = server.calls
    assert (call.system, call.turns, "temperature" in call.body) == ("Be brief.", ["a", "(empty)", "c"], False)
    assert (reply.text, reply.finish, reply.usage) == ("Hi", "complete", Usage(calls=1, tokens=1100, dollars=0.0045))


def test_the_settings_of_a_model_reach_the_server(provider):
    with chat_server(["Hi"]) as server:
        ask(server.spec(provider, "m:7b", max_tokens=50, temperature=0, options={"top_k": 3}))
    assert server.calls[0].body.items() >= {"model": "m:7b", "max_tokens": 50, "temperature": 0, "top_k": 3}.items()


@pytest.mark.parametrize(
    ("say", "text", "finish"),
    [
        (Say("Half", "length"), "Half", "cut_off"),
        (Say("No", "content_filter"), "No", "refused"),
        (Say(None), "", "complete"),
        (Say("<think>```\nx\n```</think>\nHi"), "Hi", "complete"),
        (Say("Hmm.\n</think>\nHi"), "Hi", "complete"),
        (Say("<think>So\n```\nx\n```"), "<think>So\n```\nx\n```", "cut_off"),
        (Say("```\nEnd with\n</think>\n```"), "```\nEnd with\n</think>\n```", "complete"),
        (Say("a\ud800"), "a?", "complete"),
    ],
)
def test_only_a_whole_answer_is_complete_and_reasoning_is_no_part_of_it(provider, say, text, finish):
    with chat_server([say]) as server:
        reply = ask(server.spec(provider))
    assert (reply.text, reply.finish) == (text, finish)


def test_missing_usage_is_unknown_and_not_zero(provider):
    with chat_server([Say("Hi", usage=None)]) as server:
        reply = ask(server.spec(provider, price={"input": 1, "output": 1}))
    assert reply.usage == Usage(calls=1, tokens=None, dollars=None)


def test_anthropics_cached_tokens_are_added_and_its_thinking_is_dropped():
    body = {
        "content": [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Hi"}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 1,
            "output_tokens": 2,
            "cache_read_input_tokens": 4,
            "cache_creation_input_tokens": None,
        },
    }
    with chat_server([Fail(200, body)]) as server:
        reply = ask(server.spec("anthropic"))
    assert (reply.text, reply.usage.tokens) == ("Hi", 7)


def test_failures_that_pass_are_retried_in_one_place(provider):
    script = [Fail(429), Fail(503), Fail(529), Fail(0), Fail(200, b"<html>"), Fail(200, {"choices": []}), "Hi"]
    with chat_server(script) as server:
        assert ask(server.spec(provider)).text == "Hi"
    with chat_server([Fail(500)]) as server, pytest.raises(Outage, match="failed 3 times"):
        ask(server.spec(provider, retries=2))
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("failure", "raised", "message"),
    [
        (error(401, "bad key"), InputError, "api_key_env"),
        (error(404, "no such model"), InputError, "retired or misspelt"),
        (error(400, "max_tokens is too large"), InputError, "too large"),
        (error(429, "insufficient_quota"), Outage, "out of credit"),
        (error(400, "Your credit balance is too low"), Outage, "out of credit"),
        (error(429, "slow down", **{"retry-after": "3600"}), Outage, "wait of 3600 s"),
    ],
)
def test_failures_that_will_not_pass_are_not_retried(provider, failure, raised, message):
    with chat_server([failure]) as server, pytest.raises(raised, match=message):
        ask(server.spec(provider, max_tokens=9000))
    assert len(server.calls) == 1


def test_a_slow_server_is_timed_out(provider):
    with chat_server([Say("Hi", seconds=60)]) as server, pytest.raises(Outage, match="raise its timeout"):
        ask(server.spec(provider, timeout=0.05, retries=0))


def test_a_prompt_that_is_too_long_fails_alone(provider):
    with chat_server([error(400, "exceed_context_size_error")]) as server:
        assert ask(server.spec(provider)).finish == "rejected"


def test_a_field_that_the_server_refuses_is_switched_once_and_remembered():
    def script(call):
        refused = [field for field in ("max_tokens", "temperature") if field in call.body]
        return error(400, f"Unsupported parameter: '{refused[0]}'") if refused else "Hi"

    with chat_server(script) as server:
        ask(server.spec(temperature=1, max_tokens=9), HELLO, HELLO)
    assert len(server.calls) == 4
    assert server.calls[-1].body["max_completion_tokens"] == 9


def test_calls_at_once_are_bounded():
    def script(call):
        server.wait_for(3)
        return "Hi"

    with chat_server(script) as server:
        ask(server.spec(concurrency=3), *[HELLO] * 12, at_once=True)
    assert server.most_at_once == 3


def test_a_crowded_server_halves_the_calls_at_once_and_success_restores_them():
    async def run():
        throttle = retry.Throttle(8)

        async def crowded():
            await asyncio.sleep(0)
            raise retry.Transient("429", crowded=True)

        await asyncio.gather(*(throttle.run(crowded) for _ in range(8)), return_exceptions=True)
        halved = throttle.limit
        await asyncio.gather(*(throttle.run(lambda: asyncio.sleep(0)) for _ in range(40)))
        return halved, throttle.limit

    assert asyncio.run(run()) == (4, 8)


def test_a_named_server_gets_the_named_key_and_nothing_else_of_the_users(provider, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "cloud-secret")
    monkeypatch.setenv("MY_KEY", KEY)
    with chat_server(["Hi"]) as server:
        ask(server.spec(provider))
        ask(server.spec(provider, api_key_env="MY_KEY"))
    bare, keyed = (str(call.headers) for call in server.calls)
    assert "cloud-secret" not in bare + keyed
    assert (KEY in bare, KEY in keyed) == (False, True)


def test_a_redirect_is_not_followed(provider):
    with chat_server(["Hi"]) as other, chat_server([Fail(307, {}, {"location": other.url})]) as server:
        with pytest.raises(InputError, match="redirects"):
            ask(server.spec(provider))
        assert not other.calls


def test_a_key_that_the_server_echoes_is_hidden(provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with chat_server([f"Your key is {KEY}", error(401, f"{KEY} is wrong")]) as server:
        spec = server.spec(provider, api_key_env="MY_KEY")
        assert ask(spec).text == "Your key is [key]"
        with pytest.raises(InputError, match=r"\[key\] is wrong"):
            ask(spec)

"""What every provider must do alike, through its SDK's own client, against a stand-in that answers in its shapes."""

from typing import NamedTuple

import pytest

from coevolve.core.chat import Request
from coevolve.core.errors import InputError, Outage
from coevolve.core.usage import Usage
from coevolve.models.prices import Tokens, tariff
from coevolve.models.spec import ModelSpec
from tests.models.test_served import ask, error
from tests.support.chat_server import Fail, chat_server
from tests.support.streams import aws_frames, chat_events, message_events, response_events, sse

PRICE = {"input": 10_000, "output": 100_000, "cached_input": 1000}
KEYED = {"api_key_env": "MY_KEY"}
BEARER, X_API_KEY, API_KEY = (("authorization", "Bearer made-up-key"), ("x-api-key", "made-up"), ("api-key", "made-up"))
SIGNED = ("authorization", "AWS4-HMAC-SHA256 Credential=MADEUP/")
VERTEX = "/v1/projects/mine/locations/global"


class Route(NamedTuple):
    """`header` is the name and the start of the one that shows who calls."""

    name: str
    settings: dict
    path: str
    header: tuple
    events: object = chat_events
    framing: object = sse

    def spec(self, server):
        return {"name": self.name, "base_url": server.url, "price": PRICE, **self.settings}


ROUTES = {
    "openai": Route("openai:m", KEYED, "/v1/chat/completions", BEARER),
    "responses": Route("openai:m", KEYED | {"api": "responses"}, "/v1/responses", BEARER, response_events),
    "anthropic": Route("anthropic:m", KEYED, "/v1/messages", X_API_KEY, message_events),
    "gemini": Route("gemini:m", KEYED, "/v1/chat/completions", BEARER),
    "openrouter": Route("openrouter:maker/m", KEYED, "/v1/chat/completions", BEARER),
    "gateway": Route(
        "openai:m",
        {"headers": {"X-Team": "t ${MY_KEY}"}, "query": {"route": "eu"}},
        "/v1/chat/completions?route=eu",
        ("x-team", "t made-up-key"),
    ),
    "azure": Route("azure:m", {}, "/openai/v1/chat/completions", API_KEY),
    "azure, dated": Route(
        "azure:m",
        {"query": {"api-version": "2024-10-21"}},
        "/openai/deployments/m/chat/completions?api-version=2024-10-21",
        API_KEY,
    ),
    "bedrock, claude": Route(
        "bedrock:anthropic.claude-x",
        {},
        "/v1/model/anthropic.claude-x/invoke-with-response-stream",
        SIGNED,
        message_events,
        aws_frames,
    ),
    "bedrock, with a key": Route("bedrock:openai.m", KEYED, "/v1/chat/completions", BEARER),
    "bedrock, signed": Route("bedrock:openai.m", {}, "/v1/chat/completions", SIGNED),
    "vertex, claude": Route(
        "vertex:claude-x",
        KEYED,
        f"{VERTEX}/publishers/anthropic/models/claude-x:streamRawPredict",
        BEARER,
        message_events,
    ),
    "vertex, gemini": Route("vertex:google/gemini-x", KEYED, f"{VERTEX}/endpoints/openapi/chat/completions", BEARER),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_every_provider_is_reached_streams_retries_and_names_a_wrong_key(route):
    whole, broken = route.framing(route.events("Hi")), route.framing(route.events("Hi")[:2])
    with chat_server([Fail(429), broken, whole, error(400, "content_filter"), error(401, "no")]) as server:
        reply = ask(route.spec(server))
        assert ask(route.spec(server)).finish == "rejected"
        with pytest.raises(InputError, match="HTTP 401"):
            ask(route.spec(server))
    assert (reply.text, reply.finish, reply.usage) == ("Hi", "complete", Usage(calls=1, tokens=110, dollars=2))
    assert [call.path for call in server.calls] == [route.path] * 5
    assert server.calls[0].headers[route.header[0]].startswith(route.header[1])


def whole_chat(choice, **usage):
    return Fail(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10} | usage})


THINKING = [{"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "Hmm"}]
CACHED = {"prompt_tokens_details": {"cached_tokens": 100}}
REFUSAL = {"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}
# The route, what the server answers, and the reply's text, finish, tokens and dollars.
SHAPES = {
    "reasoning in a field": ("openai", sse(chat_events({"reasoning": "Hmm"}, "H", "i")), "Hi", "complete", 110, 2),
    "a server that answers whole": ("openai", whole_chat({"message": {"content": "Hi"}}), "Hi", "complete", 110, 2),
    "thinking only in the total": (
        "gemini",
        sse(chat_events("Hi", usage={"total_tokens": 200})),
        *("Hi", "complete", 200, 11),
    ),
    "thinking only in the details": (
        "openai",
        sse(chat_events("Hi", usage={"completion_tokens_details": {"reasoning_tokens": 90}})),
        *("Hi", "complete", 200, 11),
    ),
    "cached input within the total": ("openai", sse(chat_events("Hi", usage=CACHED)), "Hi", "complete", 110, 1.1),
    "a refusal in its own field": ("openai", sse(chat_events({"refusal": "No"})), "No", "refused", 110, 2),
    "a blocked prompt with no message": (
        "gemini",
        whole_chat({"finish_reason": "content_filter: OTHER"}),
        *("content_filter: OTHER", "refused", 110, 2),
    ),
    "moderation": ("openrouter", error(403, "Input was flagged"), "HTTP 403, Input was flagged", "rejected", 0, 0),
    "half a reply": ("openai", sse(chat_events("H", finish="length")), "H", "cut_off", 110, 2),
    "thinking in a block": ("anthropic", sse(message_events(THINKING, "H", "i")), "Hi", "complete", 110, 2),
    "a write to the cache": (
        "anthropic",
        sse(message_events("Hi", usage={"cache_creation_input_tokens": 400})),
        *("Hi", "complete", 510, 7),
    ),
    "a refusal with details": (
        "anthropic",
        sse(message_events(finish="refusal", stop_details={"explanation": "No"})),
        *("No", "refused", 110, 2),
    ),
    "an unknown stop reason": ("anthropic", sse(message_events("H", finish="pause_turn")), "H", "cut_off", 110, 2),
    "a reasoning item": ("responses", sse(response_events({"type": "reasoning"}, "Hi")), "Hi", "complete", 110, 2),
    "a refusal item": ("responses", sse(response_events(REFUSAL)), "No", "refused", 110, 2),
    "an incomplete response": ("responses", sse(response_events("H", status="incomplete")), "H", "cut_off", 110, 2),
}


@pytest.mark.parametrize(("route", "answer", "text", "finish", "tokens", "dollars"), SHAPES.values(), ids=SHAPES)
def test_every_shape_of_answer_is_read_and_priced(route, answer, text, finish, tokens, dollars):
    with chat_server([answer]) as server:
        reply = ask(ROUTES[route].spec(server))
    assert (reply.text, reply.finish, reply.usage.tokens) == (text, finish, tokens)
    assert (reply.usage.dollars, len(server.calls)) == (pytest.approx(dollars), 1)


PASSING = {
    "out of resources": ("openai", sse(chat_events("H", finish="insufficient_system_resource"))),
    "an error in the stream": ("openrouter", sse([*chat_events("H")[:2], {"error": {"code": 502, "message": "Gone"}}])),
    "an error under status 200": ("openrouter", Fail(200, {"error": {"code": 429, "message": "Slow down"}})),
    "a wait in the body": ("gemini", Fail(429, [{"error": {"message": "Please retry in 0.01s."}}], {})),
    "overloaded midway": (
        "anthropic",
        sse([*message_events("H")[:3], {"type": "error", "error": {"type": "overloaded_error"}}]),
    ),
    "a failed response": ("responses", sse(response_events(status="failed", error={"code": "server_error"}))),
}


@pytest.mark.parametrize(("route", "failure"), PASSING.values(), ids=PASSING)
def test_every_shape_of_passing_failure_is_tried_again(route, failure):
    with chat_server([failure, sse(ROUTES[route].events("Hi"))]) as server:
        assert ask(ROUTES[route].spec(server)).text == "Hi"


def test_a_limit_by_the_minute_outlasts_the_retries_but_not_for_ever():
    limited = Fail(429, headers={"retry-after-ms": "1"})
    with chat_server([*[limited] * 4, "Hi"]) as server:
        assert ask(server.spec(retries=2)).text == "Hi"
    with chat_server([limited]) as server, pytest.raises(Outage):
        ask(server.spec(retries=2))


def test_a_model_that_speaks_only_the_responses_api_is_switched_to_it():
    only = error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    with chat_server([only, sse(response_events("Hi"))]) as server:
        assert ask(server.spec(), Request(("a",)), Request(("b",), "Be brief.")).text == "Hi"
    assert [call.path for call in server.calls] == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert [item["content"] for item in server.calls[-1].body["input"]] == ["Be brief.", "b"]


def test_the_cost_that_a_server_states_is_taken_unless_the_task_gives_a_price():
    with chat_server([sse(chat_events("Hi", usage={"cost": 0.25}))]) as server:
        assert ask(server.spec("openrouter")).usage.dollars == 0.25
        assert ask(server.spec("openrouter", price=PRICE)).usage.dollars == 2


@pytest.mark.parametrize(
    "name",
    [
        "anthropic:claude-sonnet-4-5",
        "openai:gpt-5",
        "gemini:gemini-2.5-flash",
        "openrouter:anthropic/claude-sonnet-4.5",
        "azure:gpt-4.1",
        "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "vertex:claude-sonnet-4-5@20250929",
        "vertex:google/gemini-2.5-flash",
    ],
)
def test_every_provider_has_list_prices(name):
    price = tariff(ModelSpec(name=name))
    assert 0 < price(Tokens(1000, 0), {}) < price(Tokens(0, 1000), {})


def test_list_prices_depend_on_writes_to_the_cache_and_on_the_tier():
    claude, gpt = tariff(ModelSpec(name="anthropic:claude-sonnet-4-5")), tariff(ModelSpec(name="openai:gpt-5"))
    assert claude(Tokens(1000, 0, cache_write=1000), {}) == pytest.approx(1.25 * claude(Tokens(1000, 0), {}))
    assert gpt(Tokens(1000, 1000), {"service_tier": "priority"}) > gpt(Tokens(1000, 1000), {})


def test_a_long_start_that_comes_twice_is_marked_for_the_cache_and_reads_the_same():
    start = "A line of the task.\n" * 300
    with chat_server(["Hi"]) as server:
        ask(server.spec("anthropic"), *(Request((start + end,)) for end in ("One.", "Two.", "Three.")))
        ask(server.spec("anthropic"), *[Request(("Short.",))] * 2)
    first, second, third, _, short = (call.body["messages"][0]["content"] for call in server.calls)
    marked = {"type": "text", "text": start, "cache_control": {"type": "ephemeral"}}
    assert (first, short) == (start + "One.", "Short.")
    assert (second, third[0]) == ([marked, {"type": "text", "text": "Two."}], marked)

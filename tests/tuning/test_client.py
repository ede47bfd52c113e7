"""`run.client`, used as the `openai` SDK's users use theirs."""

import asyncio
import json

import openai
import pytest
from pydantic import BaseModel

from coevolve import InputError
from tests.support.chat_server import Fail, chat_server
from tests.support.scripted import block
from tests.support.streams import chat_events, message_events, response_events, sse
from tests.tuning.test_runs import CASES, near, run

ONCE = {"cases": CASES[:1], "holdout": 0, "search": {"max_generations": 0}}
HELLO = [{"role": "user", "content": "Hello"}]
ADD = {"type": "function", "function": {"name": "add", "parameters": {"type": "object", "properties": {}}}}
TOOL_USE = [
    {"type": "tool_use", "id": "c1", "name": "add", "input": {}},
    *({"type": "input_json_delta", "partial_json": piece} for piece in ('{"a": ', "2}")),
]
CALL_DELTAS = [
    {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"a": '}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": "2}"}}]},
]
FUNCTION_CALL = {"type": "function_call", "call_id": "c1", "name": "add", "arguments": '{"a": 2}'}
# The model's settings, its call of a tool, how it says a text, and how the tool's result and a schema reach it.
DIALECTS = {
    "chat": (
        {},
        chat_events(*CALL_DELTAS, finish="tool_calls"),
        chat_events,
        '"tool_call_id": "c1"',
        "response_format",
    ),
    "anthropic": (
        {"provider": "anthropic"},
        *(message_events(TOOL_USE, finish="tool_use"), message_events, '"tool_use_id": "c1"', "output_config"),
    ),
    "responses": (
        {"api": "responses"},
        response_events(FUNCTION_CALL),
        response_events,
        "function_call_output",
        "text",
    ),
}


class Sum(BaseModel):
    total: int


def agent(config, case, run):
    messages = [{"role": "system", "content": "Use the tool."}, *HELLO]
    message = run.client.chat.completions.create(model="answer", messages=messages, tools=[ADD]).choices[0].message
    (call,) = message.tool_calls
    result = json.loads(call.function.arguments)["a"] + 1
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": str(result)}]
    parsed = run.client.chat.completions.parse(model="answer", messages=messages, response_format=Sum)
    return {"score": parsed.choices[0].message.parsed.total, "read": parsed.usage.prompt_tokens}


def responses_agent(config, case, run):
    asked = {"model": "answer", "instructions": "Use the tool."}
    (call,) = run.client.responses.create(
        input="Hello", tools=[{"type": "function", **ADD["function"]}], **asked
    ).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": str(json.loads(call.arguments)["a"])}
    return run.client.responses.parse(input=[*HELLO, call, result], text_format=Sum, **asked).output_parsed.total


def test_the_responses_api_sends_what_chat_would(tmp_path):
    with chat_server([sse(DIALECTS["chat"][1]), '{"total": 3}']) as server:
        result = run(tmp_path, responses_agent, models={"answer": server.spec()}, **ONCE)
    first, second = (call.body for call in server.calls)
    assert (first["tools"], second["response_format"]["json_schema"]["name"]) == ([ADD], "Sum")
    assert [message["role"] for message in second["messages"]] == ["system", "user", "assistant", "tool"]
    assert result.best_config.fitness_scores == {"score": 3}


@pytest.mark.parametrize(("settings", "calling", "saying", "result", "schema"), DIALECTS.values(), ids=DIALECTS)
def test_tools_and_structured_output_work_on_every_api_and_are_paid_for_once(
    tmp_path, settings, calling, saying, result, schema
):
    with chat_server([sse(calling), sse(saying('{"total": 3}'))]) as server:
        keys = ONCE | {"cases": CASES[:2], "budget": {"calls": 50}}
        found = run(tmp_path, agent, models={"answer": server.spec(**settings)}, **keys)
    first, second = (call.body for call in server.calls)
    assert "add" in json.dumps(first["tools"])
    assert result in json.dumps(second)
    assert "total" in json.dumps(second[schema])
    assert (found.best_config.fitness_scores["score"], found.usage.calls) == (3, 2)
    assert not any("reports none" in warning for warning in found.warnings)


def test_the_cap_holds_though_the_pipeline_catches_errors_and_the_sdk_retries(tmp_path):
    def stubborn(config, case, run):
        client = run.client.with_options(max_retries=5)
        for turn in range(1 + round(9 * config["c"]["x"])):
            try:
                client.chat.completions.create(model="answer", messages=HELLO, user=f"{config} {case} {turn}")
            except openai.OpenAIError:
                return 0.0
        return config["c"]["x"]

    with chat_server(["Hi"]) as server:
        result = run(tmp_path, stubborn, cases=CASES[:2], models={"answer": server.spec()}, budget={"calls": 20})
    assert (result.stop_reason, result.usage.calls) == ("budget", len(server.calls))
    assert 4 < len(server.calls) <= 20


def test_async_code_gets_the_async_client_with_streams_and_several_choices(tmp_path):
    async def pipeline(config, case, run):
        create = run.client.chat.completions.create
        several, stream = await asyncio.gather(
            create(model="answer", messages=HELLO, n=3), create(model="answer", messages=HELLO, stream=True, seed=1)
        )
        streamed = "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
        return len({streamed, *(choice.message.content for choice in several.choices)})

    with chat_server(lambda call: f"Reply {call.number}") as server:
        result = run(tmp_path, pipeline, models={"answer": server.spec()}, **ONCE)
    assert result.best_config.fitness_scores == {"score": 4}


def test_a_model_is_found_by_its_name_and_any_other_name_is_warned_of(tmp_path):
    def pipeline(config, case, run):
        for name in ("small", "openai:large", "gpt-unnamed"):
            run.client.chat.completions.create(model=name, messages=HELLO, user=name, max_completion_tokens=9)
        return 1.0

    with chat_server(["Hi"]) as server:
        models = {"answer": server.spec(model="large"), "default": server.spec(model="small")}
        result = run(tmp_path, pipeline, models=models, **ONCE)
    sent = [(call.body["model"], call.body["max_tokens"]) for call in server.calls]
    assert sent == [("small", 9), ("large", 9), ("large", 9)]
    assert any("gpt-unnamed" in warning for warning in result.warnings)


def test_a_rejected_request_raises_the_sdks_error_and_another_api_is_bad_input(tmp_path):
    def pipeline(config, case, run):
        with pytest.raises(openai.BadRequestError, match="content_filter"):
            run.client.chat.completions.create(model="answer", messages=HELLO)
        run.client.embeddings.create(model="any", input="Hello")

    with chat_server([Fail(400, b"content_filter")]) as server, pytest.raises(InputError, match=r"run\.embedder"):
        run(tmp_path, pipeline, models={"answer": server.spec()}, **ONCE)


def test_the_rewriter_sees_the_calls(tmp_path):
    def pipeline(config, case, run):
        messages = [{"role": "developer", "content": config["c"]["p"]}, {"role": "user", "content": f"Q{case['n']}"}]
        return len(run.client.chat.completions.create(model="answer", messages=messages).choices[0].message.content)

    requests = []
    models = {"answer": lambda text: "An odd reply", "prompt": lambda text: requests.append(text) or block("Be kind.")}
    parameters = {"p": {"type": "prompt", "default": "Answer the question."}}
    run(tmp_path, pipeline, cases=CASES[:8], parameters=parameters, models=models, search={"max_generations": 1})
    assert "An odd reply" in requests[0]


@pytest.mark.parametrize(("budget", "warned"), [({"calls": 20}, True), ({"trials": 200}, False)])
def test_a_cap_on_calls_with_a_pipeline_that_reports_none_is_warned_of(tmp_path, budget, warned):
    result = run(tmp_path, near, budget=budget, **ONCE)
    assert any("reports none" in warning for warning in result.warnings) == warned

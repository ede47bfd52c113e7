import asyncio

import pytest
from pydantic import ValidationError

from coevolve.core.chat import Request
from coevolve.core.errors import InputError, Outage
from coevolve.core.usage import Budget
from coevolve.models import retry
from coevolve.models.roles import Roles, RolesSpec, typical_usage

LOCAL = {"name": "openai:gpt-4o", "base_url": "http://127.0.0.1:8080/v1"}


def roles(budget=None, **cast):
    return Roles(RolesSpec(**cast), concurrency=2, budget=budget or Budget())


def answer(function, request):
    return asyncio.run(roles(default=function).chat("answer")[0].complete(request))


def test_a_role_falls_back_to_the_default_and_no_model_is_implied():
    cast = roles(default="openai:a", program=["openai:b", "anthropic:c"], judge=[])
    names = {role: [model.name for model in cast.chat(role)] for role in ("prompt", "program", "judge")}
    assert names == {"prompt": ["openai:a"], "program": ["openai:b", "anthropic:c"], "judge": []}
    assert roles().chat("program") == ()


def test_the_suggested_judge_is_known_by_name_and_priced():
    (model,) = roles(Budget(dollars=1), judge="anthropic:claude-opus-4-5-20251101").chat("judge")
    assert typical_usage(model, read=1000, written=1000).dollars == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("model", "budget"),
    [(LOCAL, Budget(dollars=1)), ("openai:no-such-model", Budget(dollars=1)), (str.upper, Budget(tokens=9))],
)
def test_a_cap_that_a_model_cannot_count_is_refused(model, budget):
    with pytest.raises(InputError, match=r"budget\.calls instead"):
        roles(budget, default=model)


def test_two_models_of_one_name_need_a_label():
    with pytest.raises(InputError, match="twice"):
        roles(program=[LOCAL, LOCAL])
    assert roles(program=[LOCAL, LOCAL | {"label": "hot"}]).chat("program")[1].name == "hot"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "gpt-4o"}, "anthropic:MODEL"),
        ({"base_url": "localhost:8080"}, "not an HTTP address"),
        ({"base_url": "http://me:s3cret@127.0.0.1/v1"}, "password"),
        ({"api_key_env": "sk-s3cret"}, "not the key itself"),
        ({"options": {"max_tokens": 10**6}}, "sets by itself"),
    ],
)
def test_a_faulty_model_is_refused_without_quoting_a_secret(change, message):
    with pytest.raises(ValidationError, match=message) as caught:
        RolesSpec(default=LOCAL | change)
    assert "s3cret" not in str(caught.value)


def test_a_missing_key_is_known_before_any_call(monkeypatch):
    monkeypatch.delenv("MY_KEY", raising=False)
    assert roles(default=LOCAL | {"api_key_env": "MY_KEY"}, judge=LOCAL).missing_keys() == ["MY_KEY"]


def test_a_function_is_a_model_whose_cost_is_unknown():
    async def chat(messages):
        return " ".join(message["role"] for message in messages)

    request = Request(("a", "b", "c"), "s")
    assert answer(chat, request).text == "system user assistant user"
    reply = answer(lambda prompt: prompt, request)
    assert (reply.text, reply.usage.dollars) == ("s\n\na\n\n[Your reply]\nb\n\n[User]\nc", None)


def test_a_function_that_raises_is_an_outage_and_one_that_gives_no_text_is_bad_input(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT", 0.001)
    with pytest.raises(Outage, match="ZeroDivisionError"):
        answer(lambda prompt: 1 / 0, Request(("a",)))
    with pytest.raises(InputError, match="returned NoneType"):
        answer(lambda prompt: None, Request(("a",)))

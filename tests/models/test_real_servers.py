"""The real llama.cpp and the real Ollama, with a small context and a model's default settings."""

import pytest

from coevolve import InputError
from coevolve.core.chat import Request
from coevolve.models.endpoint import Endpoint
from tests.models.test_served import ask
from tests.support.llama import chat_gguf, llama_server
from tests.support.ollama import ollama_server

pytestmark = [pytest.mark.slow, pytest.mark.downloads, pytest.mark.xdist_group("llama")]
CONTEXT = 256
QUESTION = Request(("What is the capital of France? Answer in one short sentence.",), temperature=0)
TOO_LONG = Request(("Here is a word. " * 80 + QUESTION.turns[0],), max_tokens=5)


@pytest.fixture(scope="module")
def llama():
    with llama_server("chat", "-c", str(CONTEXT)) as url:
        yield url


@pytest.mark.parametrize(
    "model", [{"name": "openai:chat"}, {"name": "openai:chat", "api": "responses"}, {"name": "anthropic:chat"}], ids=str
)
def test_llama_cpp_streams_on_each_of_its_apis_and_a_long_prompt_fails_alone(llama, monkeypatch, model):
    stream, answers = Endpoint.stream, []

    async def watched(*arguments):
        answers.append(await stream(*arguments))
        return answers[-1]

    monkeypatch.setattr(Endpoint, "stream", watched)
    reply = ask(model | {"base_url": llama}, QUESTION)
    assert (reply.finish, "Paris" in reply.text, 20 < reply.usage.tokens < CONTEXT) == ("complete", True, True)
    assert isinstance(answers[0], list) and len(answers[0]) > 3
    assert ask(model | {"base_url": llama}, TOO_LONG).finish == "rejected"


def test_a_prompt_that_ollama_cuts_is_detected():
    with ollama_server("chat", chat_gguf(), CONTEXT) as url:
        model = {"name": "openai:chat", "base_url": url}
        assert "Paris" in ask(model, QUESTION).text
        with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH"):
            ask(model, TOO_LONG)
        with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH"):
            ask(model, Request((TOO_LONG.turns[0], "Lyon.", "Try again."), max_tokens=5))

"""The importers carry models and their limits over. None of these is called."""

import ast

import pytest

from coevolve.api.importing import openevolve, shinka
from coevolve.api.importing.translation import Translation
from coevolve.models.spec import ModelSpec

THEIR_KEY = {"api_key_env": "OPENAI_API_KEY"}
CLAUDE = "command:claude -p --no-session-persistence --output-format text"


def imported(tool, settings):
    translation = Translation(settings, "config")
    tool.translate(translation)
    model = translation.task["models"]["default"]
    ModelSpec(**model)
    return model, list(translation.theirs)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"api_base": "", "max_tokens": 16000}, {"name": "openai:m", "max_tokens": 16000}),
        ({"api_base": "https://openrouter.ai/api/v1"}, {"name": "openrouter:m", **THEIR_KEY}),
        ({"api_base": "https://generativelanguage.googleapis.com/v1beta/openai/"}, {"name": "gemini:m", **THEIR_KEY}),
        ({"api_base": "https://api.anthropic.com/v1", "api_key": "${K}"}, {"name": "anthropic:m", "api_key_env": "K"}),
        (
            {"api_base": "https://r.openai.azure.com/openai/deployments/d?api-version=1&key=secret"},
            {"name": "azure:d", "base_url": "https://r.openai.azure.com", "query": {"api-version": "1"}, **THEIR_KEY},
        ),
        (
            {"provider": "claude_code", "timeout": 300, "max_tokens": 9, "primary_model": "a b"},
            {"name": f"{CLAUDE} '--model=a b'", "label": "claude a b", "timeout": 300},
        ),
    ],
)
def test_openevolves_models(theirs, ours):
    assert imported(openevolve, {"llm": {"primary_model": "m", **theirs}}) == (ours, [])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gemini-2.5-pro", {"name": "gemini:gemini-2.5-pro"}),
        ("azure-gpt-4.1", {"name": "azure:gpt-4.1"}),
        ("us.anthropic.claude-x-v1:0", {"name": "bedrock:us.anthropic.claude-x-v1:0"}),
        ("openrouter/qwen/qwen3-coder", {"name": "openrouter:qwen/qwen3-coder"}),
        ("x-ai/grok-4", {"name": "openrouter:x-ai/grok-4"}),
        ("deepseek-chat", {"name": "openai:deepseek-chat", **shinka.DEEPSEEK}),
        ("local/m@http://h/v1?api_key_env=K", {"name": "openai:m", "base_url": "http://h/v1", "api_key_env": "K"}),
        ("headless/claude@opus?effort=high", {"name": f"{CLAUDE} --model=opus", "label": "claude opus"}),
    ],
)
def test_shinkas_models(theirs, ours):
    assert imported(shinka, {"evo_config": {"llm_models": [theirs]}}) == (ours, [])


def test_shinkas_limits_are_read_from_its_script():
    script = """
LIMITS = [4096, 32768]
EvolutionConfig(llm_models=["gpt-5"], llm_kwargs=dict(max_tokens=LIMITS, temperatures=[0.5], reasoning_efforts=f()))
"""
    model, unmapped = imported(shinka, shinka.settings_in(ast.parse(script)))
    assert model == {"name": "openai:gpt-5", "max_tokens": 32768, "temperature": 0.5}
    assert unmapped == ["evo_config.llm_kwargs.reasoning_efforts"]

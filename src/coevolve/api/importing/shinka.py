"""ShinkaEvolve's settings, from a YAML file or from the script that starts a run."""

import ast
import re
from contextlib import suppress
from math import inf
from typing import Any
from urllib.parse import parse_qs, urlsplit

from coevolve.api.importing.models import ASSISTANTS, assistant, model_at
from coevolve.api.importing.translation import Translation, generations

SECTIONS = {"EvolutionConfig": "evo_config", "DatabaseConfig": "db_config", "LocalJobConfig": "job_config"}
# The provider that a name stands for. The group is what that provider calls the model.
PATTERNS = {
    "openai": r"((?:gpt-|o\d).*)",
    "anthropic": r"(claude-.*)",
    "gemini": r"(gemini-.*)",
    "azure": r"azure-(.+)",
    "bedrock": r"(?:bedrock/)?((?:[a-z]+\.)?anthropic\..+)",
    "openrouter": r"(?:openrouter/)?([\w.-]+/[\w.:-]+)",
}
DEEPSEEK = {"base_url": "https://api.deepseek.com", "api_key_env": "DEEPSEEK_API_KEY"}
# Where the SDKs read what ShinkaEvolve reads from variables of its own.
RENAMED = {"azure": ("AZURE_API_ENDPOINT", "AZURE_OPENAI_ENDPOINT"), "bedrock": ("AWS_REGION_NAME", "AWS_REGION")}


def translate(it: Translation) -> None:
    it.carry("evo_config.task_sys_msg", str, "description")
    it.carry("evo_config.language", str, "language", str.lower)
    it.candidates("evo_config.num_generations")
    it.carry("evo_config.max_api_costs", int | float, "budget.dollars")
    it.carry("evo_config.max_patch_attempts", int, "authoring.repairs", lambda count: max(0, count - 1))
    it.carry("db_config.num_islands", int, "search.islands")
    it.carry("db_config.migration_interval", int, "search.migration_interval", generations)
    it.carry("max_evaluation_jobs", int, "search.concurrency")
    if re.fullmatch(r"\d+:\d\d:\d\d", str(it.theirs.get("job_config.time"))):
        it.carry_limit("job_config.time", str, "seconds", _seconds)
    if arguments := it.section("job_config.extra_cmd_args", "arguments"):
        it.put("arguments", arguments)
    if models := _models(it):
        it.put("models.default", models if models[1:] else models[0])


def settings_in(script: ast.Module) -> dict[str, dict[str, Any]]:
    """The arguments of the script's configuration objects. One that is not a literal, or the name of one, is given as
    an Ellipsis."""
    constants = {}
    for node in ast.walk(script):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            constants[node.targets[0].id] = node.value

    def value(node: ast.expr) -> Any:
        node = constants.get(node.id, node) if isinstance(node, ast.Name) else node
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "dict":
            return {keyword.arg: literal(keyword.value) for keyword in node.keywords if keyword.arg}
        return literal(node)

    def literal(node: ast.expr) -> Any:
        with suppress(ValueError, TypeError):
            return ast.literal_eval(constants.get(node.id, node) if isinstance(node, ast.Name) else node)
        return ...

    return {
        section: {keyword.arg: value(keyword.value) for keyword in node.keywords if keyword.arg}
        for node in ast.walk(script)
        if isinstance(node, ast.Call) and (section := SECTIONS.get(ast.unparse(node.func).rpartition(".")[2]))
    }


def _seconds(clock: str) -> int:
    hours, minutes, seconds = map(int, clock.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def _models(it: Translation) -> list[dict[str, Any]]:
    named = {str(name): _model(str(name)) for name in it.take("evo_config.llm_models", list, "models.default") or []}
    it.theirs |= {f"evo_config.llm_models: {name}": name for name, model in named.items() if model is None}
    models = [model for model in named.values() if model]
    if served := [model for model in models if not model["name"].startswith("command:")]:
        settings = _settings(it)
        for model in served:
            model |= settings
    for provider in sorted({model["name"].partition(":")[0] for model in models} & RENAMED.keys()):
        theirs, ours = RENAMED[provider]
        it.warnings.append(f"For the {provider} models, set {ours} to what {theirs} holds.")
    return models


def _settings(it: Translation) -> dict[str, Any]:
    """ShinkaEvolve draws each from a list. The largest limit serves, and a temperature only where there is one."""
    settings = {}
    if limits := it.take("evo_config.llm_kwargs.max_tokens", int | list, "models.default"):
        settings["max_tokens"] = _largest(limits) if isinstance(limits, list) else limits
    drawn = it.theirs.get(name := "evo_config.llm_kwargs.temperatures")
    if isinstance(drawn, int | float) or (isinstance(drawn, list) and len(drawn) == 1):
        it.take(name, int | float | list, "models.default")
        settings["temperature"] = drawn[0] if isinstance(drawn, list) else drawn
    return settings


def _largest(limits: list[Any]) -> Any:
    """One that is no number is passed on, to be refused as a setting."""
    return max(limits, key=lambda limit: limit if isinstance(limit, int) else inf)


def _model(name: str) -> dict[str, Any] | None:
    if local := re.fullmatch(r"local/([^@]+)@(https?://.+)", name):
        variables = parse_qs(urlsplit(local[2]).query).get("api_key_env")
        return model_at(local[2], local[1]) | ({"api_key_env": variables[0]} if variables else {})
    if agent := re.fullmatch(r"headless/([^@?]*)@?([^?]*).*", name):
        return assistant(agent[1], agent[2]) if agent[1] in ASSISTANTS else None
    if re.fullmatch(r"deepseek-[^/]+", name):
        return {"name": f"openai:{name}", **DEEPSEEK}
    for provider, pattern in PATTERNS.items():
        if found := re.fullmatch(pattern, name):
            return {"name": f"{provider}:{found[1]}"}
    return None

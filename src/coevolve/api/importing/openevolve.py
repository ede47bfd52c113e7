"""OpenEvolve's config.yaml."""

import re
from typing import Any
from urllib.parse import urlsplit

from coevolve.api.importing.models import assistant, model_at
from coevolve.api.importing.translation import Translation, generations

NUMBER = int | float
# A model's own settings, which it takes from `llm` where it has none.
SETTINGS = {"temperature": NUMBER, "max_tokens": int, "timeout": NUMBER, "retries": int}
SHARED = {"api_base": str, "provider": str, "max_budget_usd": NUMBER, **SETTINGS}
OPTIONS = {"top_p": NUMBER, "reasoning_effort": str}


def translate(it: Translation) -> None:
    it.carry("prompt.system_message", str, "description")
    it.carry("language", str, "language", str.lower)
    it.candidates("max_iterations")
    it.carry("early_stopping_patience", int, "search.patience", lambda count: max(1, generations(count)))
    it.carry("convergence_threshold", NUMBER, "search.convergence_threshold")
    it.carry("database.random_seed", int, "search.seed")
    it.carry("random_seed", int, "search.seed")
    it.carry("database.num_islands", int, "search.islands")
    it.carry("database.migration_interval", int, "search.migration_interval", generations)
    it.carry("evaluator.parallel_evaluations", int, "search.concurrency")
    it.carry_limit("evaluator.timeout", NUMBER, "seconds")
    it.carry_limit("evaluator.memory_limit_mb", int, "memory_mb")
    it.carry("evaluator.cascade_thresholds", list, "cascade", lambda bars: bars[:2])
    if it.take("evaluator.cascade_evaluation", bool, "cascade") is False:
        it.put("cascade", [])
    if arguments := it.section("evaluator.evaluator_args", "arguments"):
        it.put("arguments", arguments)
    if models := _models(it):
        it.put("models.default", models if models[1:] else models[0])


def _models(it: Translation) -> list[dict[str, Any]]:
    listed = it.take("llm.models", list, "models.default") or []
    named = [it.take(f"llm.{rank}_model", str, "models.default") for rank in ("primary", "secondary")]
    listed = [each for each in [*listed, *({"name": name} for name in named)] if isinstance(each, dict)]
    if not (listed := [each for each in listed if each.get("name")]):
        return []
    shared = {name: it.take(f"llm.{name}", kind, "models.default") for name, kind in (SHARED | OPTIONS).items()}
    shared["api_key"] = it.theirs.get("llm.api_key")
    if _variable(shared["api_key"]):
        it.take("llm.api_key", str, "api_key_env")
    models = {}
    for number, own in enumerate(listed):
        given = shared | {name: value for name, value in own.items() if value is not None}
        models[given["name"]] = _model(given)
        known = {"name", *SHARED, *OPTIONS, *["api_key"] * bool(_variable(own.get("api_key")))}
        it.theirs |= {f"llm.models.{number}.{name}": value for name, value in own.items() if name not in known}
    return list(models.values())


def _model(given: dict[str, Any]) -> dict[str, Any]:
    """A key that is written out is never copied. As in OpenEvolve, a remote server gets OPENAI_API_KEY."""
    if given["provider"] == "claude_code":
        budget = [f"--max-budget-usd={given['max_budget_usd']}"] if given["max_budget_usd"] else []
        model = assistant("claude", str(given["name"]), *budget)
        return model | {name: given[name] for name in ("timeout", "retries") if given[name] is not None}
    address = str(given["api_base"] or "")
    remote = address and urlsplit(address).hostname not in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
    model = {
        **model_at(address, given["name"]),
        "api_key_env": _variable(given["api_key"]) or ("OPENAI_API_KEY" if remote else None),
        **{name: given[name] for name in SETTINGS},
        "options": {name: given[name] for name in OPTIONS if given[name] is not None} or None,
    }
    return {name: value for name, value in model.items() if value is not None}


def _variable(key: object) -> str | None:
    match = re.fullmatch(r"\$\{(\w+)\}", key) if isinstance(key, str) else None
    return match[1] if match else None

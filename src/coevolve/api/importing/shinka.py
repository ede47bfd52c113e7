"""ShinkaEvolve's settings, from a YAML file or from the script that starts a run."""

import ast
import re
from contextlib import suppress
from typing import Any

from coevolve.api.importing.translation import Translation, generations

SECTIONS = {"EvolutionConfig": "evo_config", "DatabaseConfig": "db_config", "LocalJobConfig": "job_config"}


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
    models = {str(name): _model(str(name)) for name in it.take("evo_config.llm_models", list, "models.default") or []}
    it.theirs |= {f"evo_config.llm_models: {name}": name for name, model in models.items() if model is None}
    if known := [model for model in models.values() if model]:
        it.put("models.default", known if known[1:] else known[0])


def settings_in(script: ast.Module) -> dict[str, dict[str, Any]]:
    """The arguments of the script's configuration objects. One that is not a literal, or the name of one, is given as
    an Ellipsis."""
    constants = {}
    for node in ast.walk(script):
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            constants[node.targets[0].id] = node.value

    def value(node: ast.expr) -> Any:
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


def _model(name: str) -> dict[str, str] | None:
    if local := re.fullmatch(r"local/(.+)@(https?://[^?]+)", name):
        return {"name": f"openai:{local[1]}", "base_url": local[2]}
    if re.match(r"gpt-|o\d", name):
        return {"name": f"openai:{name}"}
    return {"name": f"anthropic:{name}"} if name.startswith("claude-") else None

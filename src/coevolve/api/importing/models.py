"""Models as other tools name them, as entries of a task's `models`."""

import shlex
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from coevolve.models.providers import PROVIDERS

HOSTS = {urlsplit(each.address).hostname: name for name, each in PROVIDERS.items() if each.address}
HOSTS |= {"api.anthropic.com": "anthropic"}
AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
# Each reads the request from standard input, and prints only the reply.
ASSISTANTS = {
    "claude": "claude -p --no-session-persistence --output-format text",
    "codex": "codex exec --skip-git-repo-check",
}


def model_at(address: str | None, name: str) -> dict[str, Any]:
    """The model `name` on an OpenAI-compatible server. Of the address's query only an API version is copied, since
    the rest may hold a key."""
    if not address:
        return {"name": f"openai:{name}"}
    parts = urlsplit(address)
    if provider := HOSTS.get(parts.hostname):
        return {"name": f"{provider}:{name}"}
    version = {key: value for key, value in parse_qsl(parts.query) if key == "api-version"}
    query = {"query": version} if version else {}
    if (parts.hostname or "").endswith(AZURE_HOSTS):
        deployment = parts.path.partition("/deployments/")[2].partition("/")[0]
        return {"name": f"azure:{deployment or name}", "base_url": f"{parts.scheme}://{parts.netloc}", **query}
    return {"name": f"openai:{name}", "base_url": address.partition("?")[0], **query}


def assistant(program: str, model: str, *arguments: str) -> dict[str, Any]:
    """A coding assistant of ASSISTANTS as a command. With no `model`, it uses its own default."""
    words = [f"--model={model}", *arguments] if model else arguments
    command = f"{ASSISTANTS[program]} {shlex.join(words)}".strip()
    return {"name": f"command:{command}", "label": f"{program} {model}".strip()}

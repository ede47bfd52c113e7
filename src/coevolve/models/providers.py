"""The providers that a model's name may begin with, and the SDK client for each."""

import os
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit


@dataclass(frozen=True, slots=True)
class Provider:
    """`seller` is its id in genai-prices. `key_variable` is None where the cloud's own credentials are the default."""

    seller: str
    key_variable: str | None
    address: str | None = None


PROVIDERS = {
    "anthropic": Provider("anthropic", "ANTHROPIC_API_KEY"),
    "openai": Provider("openai", "OPENAI_API_KEY"),
    "gemini": Provider("google", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "openrouter": Provider("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1"),
    "azure": Provider("azure", "AZURE_OPENAI_API_KEY"),
    "bedrock": Provider("aws", None),
    "vertex": Provider("google", None),
}
CLOUDS = ("bedrock", "vertex")


class Unconfigured(Exception):
    """A client cannot be made as things stand. The message says what to set or install."""


def sdk_name(provider: str, model: str) -> str:
    """A cloud serves Claude in Anthropic's API, and other models in OpenAI's."""
    return "anthropic" if provider == "anthropic" or (provider in CLOUDS and "claude" in model.lower()) else "openai"


def make_client(provider: str, model: str, address: str | None, key: str, options: dict[str, Any]) -> Any:
    """The SDK's async client. `options` are arguments that all of them take. Raises Unconfigured."""
    name = sdk_name(provider, model)
    sdk = import_module(name)
    if provider in CLOUDS:
        return (_bedrock if provider == "bedrock" else _vertex)(sdk, address, key, options)
    if provider == "azure":
        return _azure(sdk, address, key, options)
    if name == "anthropic":
        # This SDK adds /v1 by itself, so that one address serves for both APIs.
        return sdk.AsyncAnthropic(api_key=key or "none", base_url=address and address.removesuffix("/v1"), **options)
    return sdk.AsyncOpenAI(api_key=key or "none", base_url=address, **options)


def _azure(sdk: Any, address: str | None, key: str, options: dict[str, Any]) -> Any:
    """With no api-version, Azure's v1 API, which is OpenAI's own."""
    if not address:
        raise Unconfigured("Set base_url, or AZURE_OPENAI_ENDPOINT, to https://RESOURCE.openai.azure.com")
    root = address.removesuffix("/v1").removesuffix("/openai")
    if version := options["default_query"].get("api-version") or os.environ.get("OPENAI_API_VERSION"):
        return sdk.AsyncAzureOpenAI(api_key=key, azure_endpoint=root, api_version=version, **options)
    return sdk.AsyncOpenAI(api_key=key, base_url=f"{root}/openai/v1", **options)


def _bedrock(sdk: Any, address: str | None, key: str, options: dict[str, Any]) -> Any:
    if not find_spec("boto3"):
        raise Unconfigured("Run: pip install 'coevolve[bedrock]'")
    if sdk.__name__ == "anthropic":
        return sdk.AsyncAnthropicBedrock(api_key=key or None, base_url=address, **options)
    given = {name: value for name, value in (("api_key", key), ("base_url", address)) if value}
    return sdk.AsyncOpenAI(provider=import_module("openai.providers").bedrock(**given), **options)


def _vertex(sdk: Any, address: str | None, key: str, options: dict[str, Any]) -> Any:
    if not key and not (find_spec("google") and find_spec("google.auth")):
        raise Unconfigured("Run: pip install 'coevolve[vertex]'")
    project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
    region = os.environ.get("CLOUD_ML_REGION") or os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
    if not project:
        raise Unconfigured("Set GOOGLE_CLOUD_PROJECT to the id of the project")
    if sdk.__name__ == "anthropic":
        return sdk.AsyncAnthropicVertex(
            region=region, project_id=project, access_token=key or None, base_url=address, **options
        )
    root = address or f"https://{'' if region == 'global' else region + '-'}aiplatform.googleapis.com/v1"
    if "/projects/" not in urlsplit(root).path:
        root += f"/projects/{project}/locations/{region}/endpoints/openapi"
    vertex = import_module("openai.providers").vertex(base_url=root, token_provider=(lambda: key) if key else None)
    return sdk.AsyncOpenAI(provider=vertex, **options)

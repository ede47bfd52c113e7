"""One chat model, as a task names it."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

PROVIDERS = ("anthropic", "openai")


class Price(BaseModel):
    """Dollars for a million tokens. Input read from the provider's cache costs as much as other input unless stated."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)


class ModelSpec(BaseModel):
    """A model on Anthropic's API or on any OpenAI-compatible server. A bare string stands for `name`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    name: str = Field(description="anthropic:MODEL or openai:MODEL")
    base_url: str | None = Field(None, description="The server. It is sent no key but the one in api_key_env.")
    api_key_env: str | None = Field(None, description="The name of the environment variable that holds the key.")
    label: str | None = Field(None, min_length=1, description="What the run calls this model. Default: its name.")
    max_tokens: int = Field(8192, ge=1, description="The longest reply, reasoning included.")
    temperature: float | None = Field(None, ge=0, description="Default: none is sent.")
    options: dict[str, Any] = Field({}, description="More fields for each request's body, such as reasoning_effort.")
    price: Price | None = Field(None, description="Default: the list price, where genai-prices knows it.")
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply.")
    retries: int = Field(6, ge=0, description="How often a call is tried again before the run stops.")
    concurrency: int | None = Field(None, ge=1, description="Calls at once. Default: search.concurrency.")

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    @field_validator("name")
    @classmethod
    def _names_a_provider(cls, name: str) -> str:
        provider, _, model = name.partition(":")
        if provider not in PROVIDERS or not model.strip():
            raise ValueError(
                f"{name!r} is not a provider and a model. Write anthropic:MODEL, or openai:MODEL for OpenAI and for "
                "any compatible server (Ollama, vLLM, llama.cpp), which also needs its base_url"
            )
        return name

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        return url if url is None else plain_address(url)

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, variable: str | None) -> str | None:
        return variable if variable is None else variable_name(variable)

    @model_validator(mode="after")
    def _options_leave_the_budget_in_force(self) -> Self:
        for field in ("model", "messages", "system", "stream", "n", "max_tokens", "max_completion_tokens"):
            if field in self.options:
                raise ValueError(f"options holds {field}, which coevolve sets by itself. Remove it")
        return self


def plain_address(url: str) -> str:
    """The URL of a server. Addresses are shown in messages, so one that could hold a key is refused unquoted."""
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:
        raise ValueError("the address holds a password or a query. Remove it, and name a key with api_key_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is not an HTTP address. Write it like http://127.0.0.1:8080/v1")
    return url.rstrip("/")


def variable_name(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable):
        raise ValueError("give the name of an environment variable, such as MY_KEY, and not the key itself")
    return variable

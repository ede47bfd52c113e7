"""One chat model, as a task names it."""

import re
import shlex
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from coevolve.core.identity import content_id
from coevolve.models.providers import PROVIDERS, sdk_name

COMMAND = "command"
COMMAND_KEYS = frozenset({"name", "label", "timeout", "retries", "concurrency"})
OWN_FIELDS = ("model", "messages", "input", "system", "stream", "n", "max_tokens", "max_completion_tokens")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


class Price(BaseModel):
    """Dollars for a million tokens. Unless stated, input read from the provider's cache costs as much as other input,
    and so does input written to it, but for a quarter more on Anthropic's API."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class ModelSpec(BaseModel):
    """A model of a provider, on any OpenAI-compatible server, or behind a command. A bare string stands for `name`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    name: str = Field(description=f"PROVIDER:MODEL, with one of {', '.join(PROVIDERS)}; or command:PROGRAM ARGUMENTS")
    base_url: str | None = Field(None, description="The server. It is sent no key but the one in api_key_env.")
    api_key_env: str | None = Field(None, description="The name of the environment variable that holds the key.")
    label: str | None = Field(None, min_length=1, description="What the run calls this model. Default: its name.")
    max_tokens: int | None = Field(None, ge=1, description="The longest reply, reasoning included. Default: fitted.")
    temperature: float | None = Field(None, ge=0, description="Default: none is sent.")
    options: dict[str, Any] = Field({}, description="More fields for each request's body, such as reasoning_effort.")
    api: Literal["chat", "responses"] | None = Field(None, description="Default: chat, unless the server refuses it.")
    headers: dict[str, str] = Field({}, description="More HTTP headers. ${NAME} is read from the environment.")
    query: dict[str, str] = Field({}, description="Parameters for the URL. ${NAME} is read from the environment.")
    price: Price | None = Field(None, description="Default: the list price, where genai-prices knows it.")
    timeout: float = Field(600, gt=0, description="Seconds of silence after which a request is given up.")
    retries: int = Field(6, ge=0, description="How often a call is tried again before the run stops.")
    concurrency: int | None = Field(None, ge=1, description="Calls at once. Default: search.concurrency.")

    @property
    def provider(self) -> str:
        return self.name.partition(":")[0]

    @property
    def model(self) -> str:
        return self.name.partition(":")[2]

    @property
    def key_variable(self) -> str | None:
        """A provider's usual key goes only to its own server. Azure has none but the one that the user names."""
        usual = PROVIDERS.get(self.provider) if not self.base_url or self.provider == "azure" else None
        return self.api_key_env or (usual.key_variable if usual else None)

    @property
    def variables(self) -> list[str]:
        """The environment variables that hold its secrets."""
        named = [name for text in (*self.headers.values(), *self.query.values()) for name in VARIABLE.findall(text)]
        return [self.key_variable, *named] if self.key_variable else named

    @property
    def fingerprint(self) -> str:
        """Of the settings that shape a reply. A server may move, so its address is not one of them."""
        return content_id(self.name, self.max_tokens, self.temperature, self.model_dump(mode="json")["options"])

    @field_validator("name")
    @classmethod
    def _names_a_provider(cls, name: str) -> str:
        provider, _, model = name.partition(":")
        if provider not in (*PROVIDERS, COMMAND) or not model.strip():
            raise ValueError(
                f"{name!r} is not a provider and a model. Write anthropic:MODEL, or openai:MODEL for OpenAI and for "
                "any compatible server (Ollama, vLLM, llama.cpp), which also needs its base_url. "
                f"The other providers are {', '.join(list(PROVIDERS)[2:])} and {COMMAND}"
            )
        if provider == COMMAND:
            shlex.split(model)  # Its error names a quotation that is not closed.
        return name

    @field_validator("base_url")
    @classmethod
    def _is_a_plain_address(cls, url: str | None) -> str | None:
        return url if url is None else plain_address(url)

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key_itself(cls, variable: str | None) -> str | None:
        return variable if variable is None else variable_name(variable)

    @field_validator("headers", "query", mode="before")
    @classmethod
    def _are_texts(cls, given: Any) -> Any:
        """YAML reads an API version such as 2024-10-21 as a date."""
        if not isinstance(given, dict):
            return given
        return {name: value if isinstance(value, dict | list | None) else str(value) for name, value in given.items()}

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise ValueError(f"the header {name!r} holds a character that HTTP does not allow. Remove it")
        return {name: value.strip() for name, value in headers.items()}

    @model_validator(mode="after")
    def _fits_its_provider(self) -> Self:
        if self.provider == COMMAND and (idle := sorted(self.model_fields_set - COMMAND_KEYS)):
            raise ValueError(f"{idle[0]} has no effect on a command. Remove it, and give the program its own argument")
        if self.api and sdk_name(self.provider, self.model) == "anthropic":
            raise ValueError(f"api chooses between OpenAI's two APIs, but {self.name} speaks Anthropic's. Remove it")
        return self

    @model_validator(mode="after")
    def _options_leave_the_budget_in_force(self) -> Self:
        for field in (*OWN_FIELDS, "max_output_tokens"):
            if field in self.options:
                raise ValueError(f"options holds {field}, which coevolve sets by itself. Remove it")
        return self


def plain_address(url: str) -> str:
    """The URL of a server. Addresses are shown in messages, so one that could hold a key is refused unquoted."""
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:
        raise ValueError("the address holds a password or a query. Remove it, and use api_key_env or query")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is not an HTTP address. Write it like http://127.0.0.1:8080/v1")
    return url.rstrip("/")


def variable_name(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", variable):
        raise ValueError("give the name of an environment variable, such as MY_KEY, and not the key itself")
    return variable

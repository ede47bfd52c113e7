"""The `embedding` role of a task file."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from coevolve.models.spec import plain_address, variable_name

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MIN_TOKENS = 8  # Room for a model's special tokens and for one character, which may take a token for each byte.

Count = Annotated[int, Field(strict=True, ge=1)]


class EmbeddingSpec(BaseModel):
    """`name` is "onnx:" and a hub model or a folder, or "openai:" and a model on any OpenAI-compatible server. A name
    with neither prefix is served if there is a `base_url`, and runs in process if not. A string stands for a name.

    `cache` is the folder that keeps vectors: True for the user's cache folder, False for none. `price` is in
    dollars for a million tokens. Pooling and the two prefixes default to what the model's folder says.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    name: str = DEFAULT_MODEL
    base_url: str | None = None
    api_key_env: str | None = None
    max_tokens: Annotated[int, Field(strict=True, ge=MIN_TOKENS)] | None = None
    dimension: Count | None = None
    batch_size: Count | None = None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 120.0
    retries: Annotated[int, Field(strict=True, ge=0)] = 6
    price: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    pooling: Literal["mean", "cls", "last", "max"] | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    threads: Count | None = None
    cache: bool | Path = True

    @property
    def model(self) -> str:
        """The name without its prefix."""
        return re.sub(r"^(onnx|openai):", "", self.name)

    @property
    def served(self) -> bool:
        return self.name.startswith("openai:") or self.base_url is not None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("base_url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        return url if url is None else plain_address(url)

    @field_validator("api_key_env")
    @classmethod
    def _is_variable(cls, name: str | None) -> str | None:
        return name if name is None else variable_name(name)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if not self.model.strip():
            raise ValueError(f"name is empty. Name a model, such as {DEFAULT_MODEL}")
        if self.name.startswith("anthropic:"):
            raise ValueError("Anthropic serves no embedding model. Use an onnx: or an openai: model")
        if self.base_url and self.name.startswith("onnx:"):
            raise ValueError(f"{self.name} runs in process, so it takes no base_url. Write openai:{self.model}")
        if self.base_url and "name" not in self.model_fields_set:
            raise ValueError("base_url needs a name. Add the name under which the server knows the model")
        for key in ("pooling", "threads") if self.served else ("api_key_env", "price"):
            if getattr(self, key) is not None:
                where = "on a server" if self.served else "in process"
                raise ValueError(f"{key} has no effect on {self.name}, which runs {where}. Remove it")
        return self

"""Which models play which role: the task's `models`, and the clients made from it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, PlainValidator, TypeAdapter

from coevolve.core.chat import Model, Request
from coevolve.core.errors import InputError
from coevolve.core.usage import Budget, Usage
from coevolve.models.command import CommandModel
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.function import FunctionModel
from coevolve.models.retry import Throttle
from coevolve.models.served import ServedModel
from coevolve.models.spec import COMMAND, ModelSpec

CHAT_ROLES = ("default", "prompt", "program", "evaluator", "judge", "answer")
PROBE = Request(("?",))


def _fits_model(value: Any) -> bool:
    return all(hasattr(value, member) for member in ("name", "ceiling", "complete"))


def _one(value: Any) -> Any:
    if _fits_model(value) or callable(value):
        return value
    return ModelSpec.model_validate({"name": value} if isinstance(value, str) else value)


_SEVERAL: TypeAdapter[list[Any]] = TypeAdapter(list[Annotated[Any, PlainValidator(_one)]])


def _one_or_several(value: Any) -> Any:
    if value is None:
        return None
    return _SEVERAL.validate_python(value) if isinstance(value, list | tuple) else _one(value)


Member: TypeAlias = ModelSpec | Model | Callable[..., Any]
ModelChoices: TypeAlias = Annotated[
    Member | list[Member] | None,
    PlainValidator(_one_or_several, json_schema_input_type=ModelSpec | str | list[ModelSpec | str] | None),
]


class RolesSpec(BaseModel):
    """A chat role that is left out falls back to `default`. An empty list gives it no model."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, hide_input_in_errors=True)

    default: ModelChoices = None
    prompt: ModelChoices = None
    program: ModelChoices = None
    evaluator: ModelChoices = None
    judge: ModelChoices = None
    answer: ModelChoices = None
    embedding: EmbeddingSpec | None = None


class Roles:
    """The chat models of one run. Making it contacts nothing and reads no key. Roles that give a model the same
    settings share it, and so what is learnt of its server. A command's files are in `folder`.

    Raises InputError where `budget` caps dollars or tokens that a model cannot count.
    """

    def __init__(self, spec: RolesSpec, *, concurrency: int, budget: Budget, folder: Path | None = None) -> None:
        self.spec, self._folder = spec, folder or Path()
        self._concurrency = concurrency
        self._throttles: dict[tuple[str | None, str, int], Throttle] = {}
        self._specified: list[tuple[ModelSpec, ServedModel | CommandModel]] = []
        self._cast = {role: self._models_of(role, budget) for role in CHAT_ROLES if getattr(spec, role) is not None}

    def chat(self, role: str) -> tuple[Model, ...]:
        """The role's models, else those of `default`, else none."""
        return self._cast.get(role, self._cast.get("default", ()))

    def named(self) -> list[tuple[str, Model]]:
        """Each role that the task fills, with each of its models."""
        return [(role, model) for role, models in self._cast.items() for model in models]

    def specified(self) -> list[ServedModel | CommandModel]:
        """The models that the task gives by name, each once."""
        return [model for _, model in self._specified]

    def mark_revised(self, first: dict[str, str]) -> None:
        """`first` holds the fingerprint that each model had when the run first met it, and gains those that are new."""
        for role, model in self.named():
            if isinstance(model, ServedModel | CommandModel):
                model.revised |= first.setdefault(f"{role} {model.name}", model.fingerprint) != model.fingerprint

    def missing_keys(self) -> list[str]:
        """The environment variables that should hold a key and do not."""
        return sorted({name for model in self._served() for name in model.endpoint.missing_variables})

    async def aclose(self) -> None:
        for model in self._served():
            await model.endpoint.aclose()

    def _served(self) -> Iterator[ServedModel]:
        return (model for model in self.specified() if isinstance(model, ServedModel))

    def _models_of(self, role: str, budget: Budget) -> tuple[Model, ...]:
        given = getattr(self.spec, role)
        models: dict[str, Model] = {}
        for index, member in enumerate(given if isinstance(given, list) else [given]):
            key: tuple[str | int, ...] = ("models", role, index) if isinstance(given, list) else ("models", role)
            model = self._model(member, budget, key)
            if model.name in models:
                raise InputError(
                    f"models.{role} lists {model.name} twice, but a run knows its models by name. "
                    "Give one of them a label, or rename the function.",
                    key=key,
                )
            _require_countable(model, budget, key)
            models[model.name] = model
        return tuple(models.values())

    def _model(self, member: Any, budget: Budget, key: tuple[str | int, ...]) -> Model:
        if isinstance(member, ModelSpec):
            if all(spec != member for spec, _ in self._specified):
                self._specified.append((member, self._from_spec(member, budget, key)))
            return next(model for spec, model in self._specified if spec == member)
        model: Model = member if _fits_model(member) else FunctionModel(member, Throttle(self._concurrency))
        return model

    def _from_spec(self, spec: ModelSpec, budget: Budget, key: tuple[str | int, ...]) -> ServedModel | CommandModel:
        # Providers limit rates by model, so roles that share one back off together.
        limit = spec.concurrency or self._concurrency
        throttle = self._throttles.setdefault((spec.base_url, spec.name, limit), Throttle(limit))
        if spec.provider == COMMAND:
            return CommandModel(spec, throttle, self._folder, key=key)
        return ServedModel(spec, throttle, budget=budget, key=key)


def names_of(model: Model) -> set[str]:
    """What a pipeline may call it: its name in the run, and the one under which its server knows it."""
    return {model.name, model.spec.name, model.spec.model} if isinstance(model, ServedModel) else {model.name}


def typical_usage(model: Model, *, read: int, written: int) -> Usage:
    """The likely cost of one call with this many tokens in and out, for estimates."""
    if isinstance(model, ServedModel):
        return model.typical(read, written)
    return model.ceiling(Request(("?" * read,), max_tokens=written))


def _require_countable(model: Model, budget: Budget, key: tuple[str | int, ...]) -> None:
    if budget.dollars is not None and model.ceiling(PROBE).dollars is None:
        fix = "Give it `price: {input: 3, output: 15}` in dollars a million tokens (0 for a free one), or cap"
        raise InputError(
            f"budget.dollars is {budget.dollars:g}, but the price of {model.name} is not known. "
            f"{fix if isinstance(model, ServedModel) else 'Cap'} budget.calls instead.",
            key=key,
        )
    if budget.tokens is not None and model.ceiling(PROBE).tokens is None:
        raise InputError(
            f"budget.tokens is {budget.tokens}, but {model.name} does not count tokens. Cap budget.calls instead.",
            key=key,
        )

"""The engine's settings and the budget as users give them: some of the keys, of any type."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget


def checked_search(given: Any) -> dict[str, Any]:
    return _checked(given, Settings, "search")


def checked_budget(given: Any) -> Budget:
    return given if isinstance(given, Budget) else Budget(**_checked(given, Budget, "budget"))


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. The default number of elites yields to a population too small for it."""
    values = {name: value for layer in layers for name, value in layer.items()}
    size = values.get("population_size", Settings.population_size)
    fitting: dict[str, Any] = {"elite_count": max(0, min(Settings.elite_count, size - 1))}
    return Settings(**fitting | values, given=frozenset(values))


def _checked(given: Any, shape: type, section: str) -> dict[str, Any]:
    if given is None:
        return {}
    hints = {name: hint for name, hint in get_type_hints(shape).items() if name != "given"}
    if not isinstance(given, Mapping):
        raise InputError(f"{section} is {given!r}, but it holds keys, such as {next(iter(hints))}: 5.", key=[section])
    values = {}
    for name, value in given.items():
        key = (section, name)
        if name not in hints:
            raise InputError(f"{section}.{name} is not a known key. {did_you_mean(str(name), hints)}", key=key)
        if isinstance(value, bool) and hints[name] is not bool:
            raise InputError(
                f"{section}.{name} is {str(value).lower()}, but it is not a switch. Give a value.", key=key
            )
        try:
            values[name] = _adapter(hints[name]).validate_python(value.lower() if isinstance(value, str) else value)
        except ValidationError as error:
            rule = error.errors()[0]["msg"].replace("Input", "it")
            raise InputError(f"{section}.{name} is {value!r}, but {rule}.", key=key) from None
    return values


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)

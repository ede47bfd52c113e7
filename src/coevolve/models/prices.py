"""What tokens cost: the task's own price, or the list price that ships in genai-prices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from coevolve.models.endpoint import is_local
from coevolve.models.spec import ModelSpec, Price


@dataclass(frozen=True, slots=True)
class Tokens:
    """`input` includes what was read from the provider's cache and written to it. `output` includes reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


Tariff: TypeAlias = Callable[[Tokens], float]


def tariff(spec: ModelSpec) -> Tariff | None:
    """None for an unpriced model. List prices are looked up by server, since any server may borrow a famous name."""
    if spec.price is not None:
        return partial(_stated, spec.price)
    if spec.base_url and is_local(spec.base_url):
        return None
    seller = {"provider_api_url": spec.base_url} if spec.base_url else {"provider_id": spec.provider}
    listed = partial(_listed, spec.model, seller)
    try:
        listed(Tokens(1, 1))
    except LookupError:
        return None
    return listed


def _stated(price: Price, tokens: Tokens) -> float:
    cached = price.input if price.cached_input is None else price.cached_input
    fresh = tokens.input - tokens.cache_read
    return (fresh * price.input + tokens.cache_read * cached + tokens.output * price.output) / 1e6


def _listed(model: str, seller: dict[str, Any], tokens: Tokens) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    return float(calc_price(usage, model, **seller).total_price)

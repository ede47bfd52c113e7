"""What tokens cost: the task's own price, or the list price that ships in genai-prices."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from coevolve.models.endpoint import is_local
from coevolve.models.providers import CLOUDS, PROVIDERS, sdk_name
from coevolve.models.spec import ModelSpec, Price

# What Anthropic charges for writing to its cache, for five minutes and for an hour, as multiples of plain input.
CACHE_WRITE, HOURLY_CACHE_WRITE = 1.25, 2.0


@dataclass(frozen=True, slots=True)
class Tokens:
    """`input` includes what was read from the provider's cache and written to it, and `cache_write` what was written
    for an hour. `output` includes reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    hourly_cache_write: int = 0


Tariff: TypeAlias = Callable[[Tokens, Mapping[str, str]], float]
"""Dollars for these tokens in a tier, such as {"service_tier": "priority"}."""


def tariff(spec: ModelSpec) -> Tariff | None:
    """None for an unpriced model. List prices are looked up by server, since any server may borrow a famous name."""
    if spec.price is not None:
        return partial(_stated, spec.price, sdk_name(spec.provider, spec.model) == "anthropic")
    if spec.base_url and is_local(spec.base_url):
        return None
    seller = {"provider_id": PROVIDERS[spec.provider].seller}
    if spec.base_url and spec.provider not in ("azure", *CLOUDS):
        seller = {"provider_api_url": spec.base_url}
    listed = partial(_listed, spec.model if spec.provider == "openrouter" else _bare(spec.model), seller)
    try:
        listed(Tokens(1, 1), {})
    except LookupError:
        return None
    return listed


def _bare(model: str) -> str:
    """Google's APIs put a folder before the name of a model."""
    return re.sub(r"^(google|models)/(?=gemini)", "", model)


def _stated(price: Price, is_anthropic: bool, tokens: Tokens, tier: Mapping[str, str]) -> float:
    cached = price.input if price.cached_input is None else price.cached_input
    written = price.input * (CACHE_WRITE if is_anthropic else 1) if price.cache_write is None else price.cache_write
    millionths = (
        (tokens.input - tokens.cache_read - tokens.cache_write) * price.input
        + tokens.cache_read * cached
        + (tokens.cache_write - tokens.hourly_cache_write) * written
        + tokens.hourly_cache_write * written * HOURLY_CACHE_WRITE / CACHE_WRITE
        + tokens.output * price.output
    )
    return millionths / 1e6


def _listed(model: str, seller: dict[str, Any], tokens: Tokens, tier: Mapping[str, str]) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.hourly_cache_write or None,
    )
    return float(calc_price(usage, model, price_context=dict(tier), **seller).total_price)

"""Content ids and random streams: the two things that make a run repeat exactly."""

import json
from hashlib import blake2b
from random import Random
from typing import Any, TypeAlias

Json: TypeAlias = Any
"""Data that survives `json.dumps` and `json.loads`. Tuples come back as lists, and keys as strings."""


def content_id(*parts: Json) -> str:
    """Sixteen hex digits that depend on the content alone, whatever the order of a mapping's keys."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return blake2b(text.encode(), digest_size=8).hexdigest()


def stream(seed: int, *path: str | int) -> Random:
    """The random stream at one place in a run, such as (seed, track, generation, slot)."""
    return Random(int(content_id(seed, *path), 16))

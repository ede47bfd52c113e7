"""Keys that must not reach a run's record, whatever error, reply or feedback quotes them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self
from urllib.parse import quote

from coevolve.core.errors import CoevolveError
from coevolve.core.identity import Json

HIDDEN = "[key]"
# A shorter key is a dummy for a local server, and hiding it would mangle ordinary words.
SHORTEST = 8
# Text is clipped before it is stored, which can cut a key in two. An end of this length is hidden too.
PIECE = 16


class Secrets:
    """False when there is nothing to hide."""

    def __init__(self, keys: Iterable[str] = ()) -> None:
        forms = {form for key in keys if len(key) >= SHORTEST for form in (key, quote(key, safe=""))}
        self._markers = {end for form in forms for end in (form[:PIECE], form[-PIECE:])}
        ends = {end for form in forms for size in range(PIECE, len(form)) for end in (form[:size], form[-size:])}
        self._pattern = "|".join(map(re.escape, sorted(forms | ends, key=len, reverse=True)))

    @classmethod
    def in_environment(cls, variables: Iterable[str]) -> Self:
        """The keys in these variables, and in any named like OPENAI_API_KEY, which a pipeline's own client may read."""
        named = [os.environ.get(name, "").strip() for name in variables]
        usual = [value.strip() for name, value in os.environ.items() if name.endswith("_API_KEY")]
        return cls([*named, *(key for key in usual if len(key) >= PIECE)])

    def __bool__(self) -> bool:
        return bool(self._markers)

    def hide(self, text: str) -> str:
        return re.sub(self._pattern, HIDDEN, text) if any(marker in text for marker in self._markers) else text

    def hide_within(self, value: Json) -> Json:
        if not self:
            return value
        if isinstance(value, Mapping):
            return {self.hide_within(name): self.hide_within(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_within(each) for each in value]
        return self.hide(value) if isinstance(value, str) else value

    @contextmanager
    def hidden_in_errors(self) -> Iterator[None]:
        try:
            yield
        except CoevolveError as error:
            error.args = tuple(self.hide_within(error.args))
            raise

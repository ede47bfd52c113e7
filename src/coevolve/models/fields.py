"""The fields of a request that differ between servers, and what is learnt of them from refusals."""

import re
from collections.abc import Mapping

from coevolve.core.chat import Meter, Request
from coevolve.core.identity import Json
from coevolve.models.dialects.anthropic_messages import AnthropicMessages
from coevolve.models.dialects.base import Dialect
from coevolve.models.dialects.openai_chat import OpenAIChat
from coevolve.models.dialects.openai_responses import OpenAIResponses
from coevolve.models.prompt_cache import PromptCache
from coevolve.models.providers import sdk_name
from coevolve.models.refusals import Refusal
from coevolve.models.spec import ModelSpec

# A reply is still of use without these, so a server that refuses one is asked again without it.
SAMPLING = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty", "reasoning_effort")
OUT_OF_RANGE = re.compile(
    r"range|between|too (large|high)|(less|greater) than|at (most|least)|above max|below min|[<>]=", re.I
)
RESPONSES_ONLY = re.compile(r"v1/responses|responses (api|endpoint)|not a chat model", re.IGNORECASE)
# These take a temperature without complaint, and do nothing with it.
DEAF_TO_TEMPERATURE = re.compile(r"deepseek-reasoner")


class IgnoredSettings:
    """Warns of settings that have no effect on a model, and again if one is seen to vary: it may be evolving."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._first: dict[str, Json] = {}

    def note(self, meter: Meter, name: str, value: Json, *, only_if_varied: bool = False) -> None:
        if self._first.setdefault(name, value) != value:
            meter.warn(
                f"ignored_varies:{self._model}:{name}",
                f"{name} varies between calls, but {self._model} ignores it. If it is being evolved, any gain from it "
                "is noise: take it out of the search, or choose a model that takes it.",
            )
        elif not only_if_varied:
            meter.warn(f"ignored:{self._model}:{name}", f"{self._model} does not take {name}, so it has no effect.")


class RequestWriter:
    """Writes the bodies of one model's requests. The limit is never dropped, since the budget rests on it."""

    def __init__(self, spec: ModelSpec, name: str) -> None:
        self._spec, self._ignored, self._cache = spec, IgnoredSettings(name), PromptCache()
        self._refused: set[str] = {"temperature"} if DEAF_TO_TEMPERATURE.search(spec.model) else set()
        self.dialect: Dialect = OpenAIResponses() if spec.api == "responses" else OpenAIChat()
        if sdk_name(spec.provider, spec.model) == "anthropic":
            self.dialect = AnthropicMessages()

    def write(self, request: Request, meter: Meter) -> dict[str, Json]:
        """The body, but for its limit."""
        spec = self._spec
        body, unknown = self.dialect.write(request)
        if isinstance(self.dialect, AnthropicMessages) and not {"cache_control"} & {*self._refused, *spec.options}:
            body = self._cache.marked(body)
        temperature = spec.temperature if request.temperature is None else request.temperature
        body = {"model": spec.model, **_merged(self._options(), body), **self.dialect.streaming}
        if temperature is not None:
            body["temperature"] = temperature
        for name in unknown:
            self._ignored.note(meter, name, request.extra[name])
        for name in SAMPLING:
            if name in body and name in self._refused:
                self._ignored.note(meter, name, body[name])
        return {name: value for name, value in body.items() if name not in self._refused}

    def _options(self) -> dict[str, Json]:
        options = dict(self._spec.options)
        if isinstance(self.dialect, OpenAIResponses) and "reasoning_effort" in options:
            options["reasoning"] = {"effort": options.pop("reasoning_effort")}
        return options

    @property
    def limit_field(self) -> str:
        # OpenAI's reasoning models need the newer name, and Ollama silently ignores it.
        spec = self._spec
        newer_first = spec.provider == "azure" or (spec.provider == "openai" and not spec.base_url)
        names = self.dialect.limit_fields[:: -1 if newer_first else 1]
        return next((name for name in names if name not in self._refused), names[-1])

    def adapt(self, refusal: Refusal, body: Mapping[str, Json], dialect: Dialect) -> bool:
        """Learn from a refusal of this body, written in this dialect. True if it would now be written otherwise."""
        if isinstance(dialect, OpenAIChat) and self._spec.api is None and RESPONSES_ONLY.search(refusal.reason):
            self.dialect = OpenAIResponses()
            return True
        if OUT_OF_RANGE.search(refusal.reason):  # The field is known, then, and its value is at fault.
            return False
        named = {name for name in SAMPLING if refusal.names(name)}
        named |= {"stream_options"} if refusal.names("stream_options") else set()
        if refusal.names("stream") or refusal.does_not_know("streaming"):
            named |= {"stream", "stream_options"} if not named & set(body) else set()
        named |= {name for name in dialect.limit_fields if name in body and refusal.does_not_know(name)}
        self._refused |= named & set(body)
        if re.search(r"cache_control|prompt caching", refusal.reason) and "cache_control" in str(body):
            self._refused.add("cache_control")
            return True
        return bool((named & set(body)) - {self.limit_field})


def _merged(options: Mapping[str, Json], body: Mapping[str, Json]) -> dict[str, Json]:
    """A request's own fields win. Where both give a mapping, as for `output_config`, it holds the keys of both."""
    both = {name: options[name] | body[name] for name in ("output_config", "text") if name in options and name in body}
    return {**options, **body, **both}

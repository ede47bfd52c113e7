"""A chat model on a server."""

import re
import time
from dataclasses import replace
from functools import cached_property

from coevolve.core.chat import Reply, Request
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.models.dialects import DIALECTS
from coevolve.models.endpoint import Endpoint, Refusal
from coevolve.models.prices import Tariff, Tokens, tariff
from coevolve.models.reasoning import without_reasoning
from coevolve.models.retry import Throttle, Transient, with_retries
from coevolve.models.spec import ModelSpec

# A token is at least a byte. The server's chat template adds marks around each turn, and may add a preamble.
TOKENS_A_TURN = 16
TOKENS_OF_PREAMBLE = 128
ABOUT_THE_PROMPT = re.compile(
    r"context.(size|length|window|limit)|prompt is too long|input is too long|too many tokens|invalid_prompt"
    r"|content.(filter|policy|management)",
    re.IGNORECASE,
)


class ServedModel:
    """Fits `core.chat.Model`. `key` is the spec's place in the task, for errors."""

    def __init__(self, spec: ModelSpec, throttle: Throttle, *, key: tuple[str | int, ...] = ()) -> None:
        self.spec = spec
        self.name = spec.label or spec.name
        self.endpoint = Endpoint(
            spec.provider, base_url=spec.base_url, api_key_env=spec.api_key_env, timeout=spec.timeout, key=key
        )
        self._throttle = throttle
        self._dialect = DIALECTS[spec.provider]
        # OpenAI's reasoning models need the newer name, and Ollama silently ignores it.
        self._limit_fields = self._dialect.limit_fields[:: 1 if spec.base_url else -1]
        self._refused_fields: set[str] = set()

    @cached_property
    def _tariff(self) -> Tariff | None:
        return tariff(self.spec)

    def ceiling(self, request: Request) -> Usage:
        texts = (request.system, *request.turns)
        read = TOKENS_OF_PREAMBLE + sum(len(text.encode(errors="replace")) + TOKENS_A_TURN for text in texts)
        return self._usage(Tokens(read, self._longest_reply(request)))

    def typical(self, read: int, written: int) -> Usage:
        """The cost of one call with this many tokens in and out."""
        return self._usage(Tokens(read, min(written, self.spec.max_tokens)))

    async def complete(self, request: Request) -> Reply:
        request = replace(request, system=encodable(request.system), turns=tuple(map(encodable, request.turns)))
        return await with_retries(
            lambda: self._try(request), name=self.name, retries=self.spec.retries, throttle=self._throttle
        )

    async def _try(self, request: Request) -> Reply:
        while True:
            tunable, started = self._tunable(request), time.monotonic()
            body = {"model": self.spec.model, **self._dialect.conversation(request), **tunable, **self.spec.options}
            try:
                answer = await self.endpoint.send(self._dialect.path, body)
            except Refusal as refusal:
                if refusal.status == 413 or (refusal.status in (400, 422) and ABOUT_THE_PROMPT.search(refusal.body)):
                    return Reply(str(refusal), "rejected", Usage(calls=1), time.monotonic() - started)
                if refusal.status in (400, 422):
                    self._refused_fields |= {field for field in tunable if _is_unsupported(field, str(refusal))}
                    if self._tunable(request) != tunable:
                        continue
                raise self.endpoint.meaning(refusal, self.name) from None
            return self._reply(answer, time.monotonic() - started)

    def _tunable(self, request: Request) -> dict[str, Json]:
        """The fields that differ between servers. The limit is never dropped, since the budget rests on it."""
        accepted = [field for field in self._limit_fields if field not in self._refused_fields]
        fields: dict[str, Json] = {(accepted or self._limit_fields[-1:])[0]: self._longest_reply(request)}
        temperature = self.spec.temperature if request.temperature is None else request.temperature
        if temperature is not None and "temperature" not in self._refused_fields:
            fields["temperature"] = temperature
        return fields

    def _reply(self, raw: Json, seconds: float) -> Reply:
        try:
            answer = self._dialect.read(raw)
        except (LookupError, TypeError, AttributeError):
            raise Transient(f"the answer is not a chat reply: {self.endpoint.hide_key(str(raw))[:300]}") from None
        return spoken(self.endpoint.hide_key(answer.text), self._usage(answer.tokens), seconds, finish=answer.finish)

    def _longest_reply(self, request: Request) -> int:
        return min(request.max_tokens or self.spec.max_tokens, self.spec.max_tokens)

    def _usage(self, tokens: Tokens | None) -> Usage:
        if tokens is None:
            return Usage(calls=1, tokens=None, dollars=None)
        dollars = self._tariff(tokens) if self._tariff else None
        return Usage(calls=1, tokens=tokens.input + tokens.output, dollars=dollars)


def spoken(text: str, usage: Usage, seconds: float, *, finish: Json = "complete") -> Reply:
    """A reply with its reasoning removed. Reasoning that never ends is a reply cut off, whatever the server says."""
    text = encodable(text)
    answer = without_reasoning(text)
    if answer is None:
        return Reply(text, "cut_off", usage, seconds)
    return Reply(answer, finish, usage, seconds)


def encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _is_unsupported(field: str, reason: str) -> bool:
    """A limit that is merely too high is the user's to lower: under another name it might be ignored."""
    unknown = re.search(r"support|unknown|unrecogni|unexpected|not (permitted|allowed)|extra|deprecated", reason, re.I)
    return field in reason and (field == "temperature" or unknown is not None)

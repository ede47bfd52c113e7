"""A chat model on a server."""

import asyncio
import json
import time
from dataclasses import replace
from functools import cached_property
from math import inf

from coevolve.core.chat import Meter, Reply, Request
from coevolve.core.errors import InputError
from coevolve.core.identity import Json
from coevolve.core.usage import Budget, Usage
from coevolve.models.dialects.base import Answer, Dialect, Unfinished, tier_in
from coevolve.models.endpoint import Endpoint
from coevolve.models.fields import RequestWriter
from coevolve.models.limits import ReplyLimit
from coevolve.models.metering import Unmetered, metered
from coevolve.models.prices import Tariff, Tokens, tariff
from coevolve.models.reasoning import encodable, spoken, without_reasoning
from coevolve.models.refusals import Refusal
from coevolve.models.retry import Throttle, Transient, with_retries
from coevolve.models.spec import ModelSpec
from coevolve.models.truncation import OLLAMA, ollama_context, was_cut

# A token is at least a byte. The server's chat template adds marks around each turn, and may add a preamble.
TOKENS_A_TURN = 16
TOKENS_OF_PREAMBLE = 128
# Providers add instructions of their own to a request with tools or a schema. An image given by its URL is short.
TOKENS_FOR_EXTRAS, TOKENS_AN_IMAGE = 1024, 5000
# What a model that thinks is taken to spend on it in a call, until one has been seen.
USUAL_THINKING = 2000
# A fault of the settings stops the run, unless the model has given this many sound replies for each such fault.
SOUND_REPLIES_A_FAULT = 8


class ServedModel:
    """Fits `core.chat.Model` and `MeteredModel`. `key` is the spec's place in the task, for errors. `thinking` is how
    many tokens estimates allow for it in a call, where that is known."""

    def __init__(
        self, spec: ModelSpec, throttle: Throttle, *, budget: Budget | None = None, key: tuple[str | int, ...] = ()
    ) -> None:
        self.spec, self.name = spec, spec.label or spec.name
        self.fingerprint, self.revised = spec.fingerprint, False
        self.endpoint = Endpoint(spec, key=key)
        self.key, self.retries = key, spec.retries
        self.thinking: int | None = None
        self._throttle, self._budget = throttle, budget or Budget()
        self._writer, self._unmetered = RequestWriter(spec, self.name), Unmetered()
        self._sound = self._faults = self._overrun = 0
        self._billed, self._first_call = False, asyncio.Lock()
        self._ollama_context: int | None = None

    @cached_property
    def _tariff(self) -> Tariff | None:
        return tariff(self.spec)

    @cached_property
    def limit(self) -> ReplyLimit:
        affordable = inf if self._budget.tokens is None else self._budget.tokens
        if self._budget.dollars is not None and (price := self._usage(Tokens(0, 1000)).dollars):
            affordable = min(affordable, 1000 * self._budget.dollars / price)
        return ReplyLimit(self.spec, affordable)

    def ceiling(self, request: Request) -> Usage:
        read = TOKENS_OF_PREAMBLE + _size(request) + TOKENS_A_TURN * (len(request.turns) + 1)
        if request.extra.keys() & {"messages", "tools", "response_format"}:
            read += TOKENS_FOR_EXTRAS + TOKENS_AN_IMAGE * json.dumps(request.extra).count('"type": "image_url"')
        written = self.limit.longest(request.max_tokens) + self._overrun
        hourly = read if "1h" in str(self.spec.options.get("cache_control")) else 0
        plain, stored = (
            self._usage(tokens, tier_in(request.extra))
            for tokens in (Tokens(read, written), Tokens(read, written, 0, read, hourly))
        )
        return stored if (stored.dollars or 0) > (plain.dollars or 0) else plain

    def typical(self, read: int, written: int) -> Usage:
        """The cost of one call with this many tokens in and out, and the thinking before it."""
        thinking = USUAL_THINKING * self.limit.thinks if self.thinking is None else self.thinking
        return self._usage(Tokens(read, min(written + thinking, self.limit.longest(None) + self._overrun)))

    async def complete(self, request: Request) -> Reply:
        return await self.complete_metered(request, self._unmetered)

    async def complete_metered(self, request: Request, meter: Meter) -> Reply:
        request = replace(request, system=encodable(request.system), turns=tuple(map(encodable, request.turns)))
        self.endpoint.connect()
        if self._cost_is_capped and not self._billed:
            # Some servers bill thinking beyond the limit. Only a reply shows that, so the first call goes alone.
            async with self._first_call:
                if not self._billed:
                    return await self._complete(request, meter)
        return await self._complete(request, meter)

    @property
    def _cost_is_capped(self) -> bool:
        return self._budget.tokens is not None or self._budget.dollars is not None

    async def _complete(self, request: Request, meter: Meter) -> Reply:
        return await with_retries(
            lambda: self._try(request, meter), name=self.name, retries=self.retries, throttle=self._throttle
        )

    async def _try(self, request: Request, meter: Meter) -> Reply:
        """One try, in which a request that the server refuses for a field or a limit is mended and sent again."""
        size = _size(request)
        limit, body = self.limit.to_send(request.max_tokens, size), self._writer.write(request, meter)
        while True:
            dialect, sent = self._writer.dialect, body | {self._writer.limit_field: limit}
            try:
                async with metered(meter, self.ceiling(request)):
                    started = time.monotonic()
                    answer = await self._exchange(dialect, sent)
            except Refusal as refusal:
                if self._writer.adapt(refusal, sent, dialect):
                    body = self._writer.write(request, meter)
                elif not refusal.blocks_the_prompt and (lower := self._lower_limit(refusal, request, limit)):
                    limit = lower
                else:
                    return Reply(
                        str(refusal), "rejected", Usage(calls=int(not refusal.billed)), time.monotonic() - started
                    )
                continue
            reply = self._reply(answer, time.monotonic() - started, limit, meter)
            thought_too_long = reply.finish == "cut_off" and (answer.reasoned or not reply.text.strip())
            if not (thought_too_long and request.max_tokens is None and self.limit.grow(limit, size)):
                return self._checked(request, answer, reply, limit, meter)
            meter.write_off(reply.usage)
            meter.warn(f"limit_grew:{self.name}", self._grew(limit))
            limit = self.limit.to_send(None, size)

    def _lower_limit(self, refusal: Refusal, request: Request, limit: int) -> int:
        """The limit to try next, or 0 where this one request is at fault. Raises what any other refusal means."""
        if (lower := self.limit.learn(refusal, limit, _size(request))) is not None:
            return lower
        own = [*request.extra, *["temperature"] * (request.temperature is not None)]
        if any(map(refusal.names, own)):
            return 0
        raise self.endpoint.meaning(refusal, self.name) from None

    async def _exchange(self, dialect: Dialect, body: Json) -> Answer:
        if body.get("stream"):
            raw = await self.endpoint.stream(dialect.path, body)
        else:
            raw = await self.endpoint.send(dialect.path, body)
        try:
            whole = dialect.join(raw) if isinstance(raw, list) else raw
            answer = dialect.read(whole)
        except Unfinished as failure:
            raise self.endpoint.refusal_within(failure.error, billed=True) from None
        except (LookupError, TypeError, AttributeError):
            shown = self.endpoint.hide_key(str(raw))[:300]
            raise Transient(f"the answer is not a chat reply: {shown}", billed=True) from None
        if whole.get("system_fingerprint") == OLLAMA and self._ollama_context is None:
            self.limit.context = self._ollama_context = await ollama_context(self.endpoint)
        return answer

    def _reply(self, answer: Answer, seconds: float, limit: int, meter: Meter) -> Reply:
        self._billed = True
        tokens, usage = answer.tokens, self._usage(answer.tokens, dict(answer.tier))
        if answer.dollars is not None and self.spec.price is None:
            usage = replace(usage, dollars=answer.dollars)
        if tokens and tokens.output > limit:
            # Twice what was seen, since the next reply may think for longer.
            self._overrun = max(self._overrun, 2 * (tokens.output - limit))
            if self._cost_is_capped:
                meter.warn(
                    f"overrun:{self.name}",
                    f"{self.name} billed {tokens.output} tokens for a reply limited to {limit}, so its limit does not "
                    "bound its cost. Calls now reserve more, but only budget.calls is sure to hold.",
                )
        extra = {**answer.extra, **({"prompt_tokens": tokens.input} if tokens else {})}
        reply = spoken(self.endpoint.hide_key(answer.text), usage, seconds, finish=answer.finish)
        ran_out = answer.finish == "cut_off" or (answer.finish == "complete" and tokens and tokens.output >= limit)
        if ran_out and "tool_calls" not in extra and not (without_reasoning(answer.text) or "").strip():
            return Reply("", "cut_off", usage, seconds, extra)
        return replace(reply, extra=extra)

    def _checked(self, request: Request, answer: Answer, reply: Reply, limit: int, meter: Meter) -> Reply:
        """The reply, unless it shows a fault of the settings. That is not journalled, so mending it has its effect."""
        read = answer.tokens.input if answer.tokens else 0
        if was_cut((request.system, *request.turns), read, self._ollama_context):
            fault = (
                f"{self.name} read only {read} tokens of a longer prompt: its server cuts prompts silently. "
                "Raise the server's context, which for Ollama is OLLAMA_CONTEXT_LENGTH, and run again."
            )
            reply = replace(reply, text=fault, finish="rejected")
        elif reply.finish == "cut_off" and not reply.text.strip() and "tool_calls" not in reply.extra:
            fault = (
                f"{self.name} used all of its {limit} tokens before it wrote any text. {self._advice(request, limit)}"
            )
            if limit == request.max_tokens:  # The call's own limit may be evolving, and then only this value is bad.
                meter.warn(f"no_text:{self.name}", fault)
                return reply
        else:
            self._sound += 1
            return reply
        self._faults += 1
        if self._faults * SOUND_REPLIES_A_FAULT > self._sound:
            meter.write_off(reply.usage)
            raise InputError(fault, key=self.key)
        meter.warn(f"settings:{self.name}:{reply.finish}", f"One call was lost: {fault}")
        return reply

    def _advice(self, request: Request, limit: int) -> str:
        less = "or have it think less, with options such as reasoning_effort."
        if limit < self.limit.longest(request.max_tokens):
            return f"Its server allows no larger max_tokens: raise the server's context, {less}"
        return f"Thinking counts toward max_tokens: raise that{' in the call' * (limit == request.max_tokens)}, {less}"

    def _grew(self, limit: int) -> str:
        return (
            f"{self.name} ran out of its {limit} tokens while thinking, so calls now allow {self.limit.longest(None)}, "
            "and reserve that much of the budget. To choose the limit yourself, set max_tokens."
        )

    def _usage(self, tokens: Tokens | None, tier: dict[str, str] | None = None) -> Usage:
        if tokens is None:
            return Usage(calls=1, tokens=None, dollars=None)
        dollars = self._tariff(tokens, tier_in(self.spec.options) | (tier or {})) if self._tariff else None
        return Usage(calls=1, tokens=tokens.input + tokens.output, dollars=dollars)


def _size(request: Request) -> int:
    """The bytes of all that the model reads."""
    texts = () if "messages" in request.extra else (request.system, *request.turns)
    extra = json.dumps(request.extra, ensure_ascii=False) if request.extra else ""
    return sum(len(text.encode(errors="replace")) for text in (*texts, extra))

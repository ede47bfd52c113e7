"""How long a reply may be: the setting or a default, within what the server has said that it allows."""

import re
from math import inf

from coevolve.models.refusals import Refusal
from coevolve.models.spec import ModelSpec

# Enough for any reply that coevolve asks for; and for that after thinking, which counts toward the limit.
FOR_TEXT, FOR_THINKING = 8192, 32_000
# With less room than this for a reply, it is the prompt that is too long.
LEAST = 128
SMALLEST_DEFAULT = 1024
# What to try where a server refuses a limit, and names no other.
USUAL_LIMITS = (8192, 4096)
THINKERS = re.compile(
    r"claude-[a-z]+-([5-9]|\d\d)\b|gpt-([5-9]|oss)|\bo[134]\b|gemini-(2\.5|[3-9])|grok-[3-9]|qwen-?[3-9]|qwq|-r1\b"
    r"|reason|think",
    re.IGNORECASE,
)
PROMPT_TOO_LONG = re.compile(r"exceed_context_size|(prompt|input) is too long|messages resulted in", re.IGNORECASE)
# Each of these bounds the prompt and the reply together. A limit on tokens a minute does, where a request exceeds it.
SHARED_LIMIT = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)?|max_model_len\D*|must be <=|\d \+ \d+ >|\(TPM\): Limit)"
    r" ?\(?(\d+)",
    re.IGNORECASE,
)
ABOUT_SIZE = re.compile(r"context.(size|length|window|limit)|too many tokens|request too large|max_model_len", re.I)
ABOUT_THE_REPLY = re.compile(r"max(imum)?.?(new|output|completion)?.?tokens|(output|completion) tokens", re.IGNORECASE)


class ReplyLimit:
    """`affordable` is how many tokens of output the whole budget would buy.

    A call reserves its limit before it starts, so under a cap the default is no larger than is likely to be needed, and
    `grow` raises it for a model that turns out to think.
    """

    def __init__(self, spec: ModelSpec, affordable: float = inf) -> None:
        self.stated = spec.max_tokens
        self.thinks = bool(THINKERS.search(f"{spec.model} {' '.join(spec.options)}"))
        self.context: int | None = None
        self._allowed = inf
        self._most = int(min(FOR_THINKING, max(SMALLEST_DEFAULT, affordable / 2)))
        wanted = max(FOR_TEXT, affordable / 4) if self.thinks or affordable == inf else FOR_TEXT
        self._default = int(min(self._most, wanted))

    def longest(self, asked: int | None) -> int:
        """What to reserve for a request that asks for this many. Refusals do not change it, so plans stay the same."""
        return min(asked or self.stated or self._default, self.stated or asked or self._default)

    def to_send(self, asked: int | None, prompt_bytes: int) -> int:
        room = max(2 * LEAST, self.context - prompt_bytes // 3) if self.context else inf
        return int(min(self.longest(asked), self._allowed, room))

    def grow(self, sent: int, prompt_bytes: int) -> bool:
        """After thinking ran into the default limit: whether a request would now get a larger one."""
        if self.stated:
            return False
        self._default = self._most
        return self.to_send(None, prompt_bytes) > sent

    def learn(self, refusal: Refusal, sent: int, prompt_bytes: int) -> int | None:
        """After a refusal of a request with the limit `sent`: the limit to try next, 0 where the prompt itself is too
        long, and None where the refusal is about something else, or about a setting that is the user's to lower."""
        said = re.sub(r"(?<=\d),(?=\d{3}\b)", "", refusal.reason)
        if refusal.status not in (400, 402, 413, 422) and not (refusal.status == 429 and "too large" in said):
            return None
        if PROMPT_TOO_LONG.search(refusal.body):
            return 0
        if shared := SHARED_LIMIT.search(said):
            self.context = int(shared[1])
        elif ABOUT_THE_REPLY.search(said) and not ABOUT_SIZE.search(said):
            named = [number for number in map(int, re.findall(r"\d+", said)) if 2 * LEAST <= number < sent]
            guesses = [usual for usual in USUAL_LIMITS if usual < sent and refusal.status != 402]
            if sent == self.stated or not (named or guesses):
                return None
            self._allowed = max(named or guesses)
            return int(self._allowed)
        elif refusal.status != 413 and not ABOUT_SIZE.search(refusal.body):
            return None
        fitted = self.to_send(None, prompt_bytes)
        lower = fitted if fitted < sent else sent // 2
        return lower if lower >= LEAST else 0

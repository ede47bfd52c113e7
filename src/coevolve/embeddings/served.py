"""A model on an OpenAI-compatible server."""

import base64
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from coevolve.core.errors import InputError, Outage
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.embeddings.backend import Encoded, Prefixes, TooLong, Vectors, unit
from coevolve.embeddings.client import SyncClient
from coevolve.embeddings.detection import detect, root_of
from coevolve.embeddings.identity import CANARY
from coevolve.embeddings.settings import Value
from coevolve.embeddings.split import estimate_tokens
from coevolve.models.embedding_spec import EmbeddingSpec
from coevolve.models.prices import Tokens, tariff
from coevolve.models.refusals import OUT_OF_CREDIT, Refusal
from coevolve.models.spec import ModelSpec, Price

OPENAI_BATCH = 2048
# A server of one's own may be a processor, on which a large batch would pass the timeout.
USUAL_BATCH = 64
USUAL_OVERHEAD = 2
TOO_LARGE = re.compile(
    r"too (large|long|many)|context (length|size|window)|batch size|exceed\w*.{0,40}(token|length|size|limit)"
    r"|(less|fewer|more|longer) than|at most|max\w*.{0,40}(token|input|length|item)",
    re.IGNORECASE,
)


class ServedEmbeddings:
    prefixes = Prefixes()

    def __init__(self, spec: EmbeddingSpec, dimension: Value | None) -> None:
        self._client, self.name = SyncClient(spec), spec.model
        self._tokenize_at = f"{root_of(spec.base_url or '')}/tokenize"
        price = None if spec.price is None else Price(input=spec.price, output=0)
        self._tariff = tariff(ModelSpec(name=f"openai:{spec.model}", base_url=spec.base_url, price=price))
        detected = detect(self._client)
        self.report, self._dialect = detected.report, detected.tokenizer
        self.batch_size = spec.batch_size or (USUAL_BATCH if spec.base_url else OPENAI_BATCH)
        self.batch_size = min(self.batch_size, detected.batch_size or self.batch_size)
        bare, marked = (self._tokenize(CANARY, special=special) for special in (False, True))
        self.exact = bool(bare and marked)
        self.overhead = marked - bare if bare and marked else USUAL_OVERHEAD
        self._extra: dict[str, Json] = {}
        if dimension:
            self._ask_for(dimension)

    def _ask_for(self, dimension: Value) -> None:
        """Most servers refuse `dimensions`, so it is sent only where the model's own dimension is another."""
        own = self.encode([CANARY]).vectors.shape[1]
        if own == dimension.value:
            return
        self._extra = {"dimensions": dimension.value}
        try:
            self._client.send("/embeddings", self._body([CANARY]), expected=lambda r: r.status in (400, 422, 500))
        except Refusal as refusal:
            raise InputError(
                f"{dimension.reason} asks for {dimension.value} dimensions, but {self.name} gives {own} and refuses "
                f"another ({refusal}). Remove it, or choose a model of that dimension.",
                key=("models", "embedding", "dimension") if dimension.source == "setting" else (),
            ) from None

    def count(self, text: str) -> int:
        counted = _counted(self, text) if self.exact else None
        return estimate_tokens(text) if counted is None else counted

    def _tokenize(self, text: str, *, special: bool) -> int | None:
        if self._dialect is None:
            return None
        body = {
            "llama.cpp": {"model": self.name, "content": text, "add_special": special},
            "vllm": {"model": self.name, "prompt": text, "add_special_tokens": special},
            "tei": {"inputs": text, "add_special_tokens": special},
        }[self._dialect]
        match self._client.optional(self._tokenize_at, body):
            case {"tokens": list(tokens)} | [list(tokens)]:
                return len(tokens)
        return None

    def _body(self, texts: Sequence[str]) -> Json:
        # Floats are every server's default, and Voyage refuses to be asked for them.
        return {"model": self.name, "input": list(texts), **self._extra}

    def encode(self, texts: Sequence[str]) -> Encoded:
        try:
            answer = self._client.send("/embeddings", self._body(texts), expected=_is_about_size)
        except Refusal as refusal:
            reason = str(refusal).partition(", ")[2]
            raise TooLong(reason, [int(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d{3})*", reason)]) from None
        try:
            vectors = _rows(answer, len(texts))
        except (KeyError, TypeError, ValueError) as error:
            fault = error if type(error) is ValueError else "no list of embeddings"
            raise Outage(
                f"{self.name} gave an answer that cannot be used: {fault}. Check that base_url is that of an embedding "
                "server, with pooling on, and run again."
            ) from None
        tokens = _tokens_read(answer)
        dollars = self._tariff(Tokens(tokens, 0), {}) if self._tariff and tokens else None
        return Encoded(vectors, tokens, Usage(calls=1, tokens=tokens, dollars=dollars))


@lru_cache(maxsize=1 << 14)
def _counted(model: ServedEmbeddings, text: str) -> int | None:
    return model._tokenize(text, special=False)


def _is_about_size(refusal: Refusal) -> bool:
    """llama.cpp answers 500 to a long text, so the body is read before any retry."""
    if refusal.status == 413:
        return True
    said = refusal.body
    return refusal.status in (400, 422, 500) and bool(TOO_LARGE.search(said)) and not OUT_OF_CREDIT.search(said)


def _rows(answer: Json, wanted: int) -> Vectors:
    data = answer["data"]
    if not all(isinstance(row, dict) for row in data):
        raise TypeError
    by_index = {row.get("index", place): row["embedding"] for place, row in enumerate(data)}
    if len(data) != wanted or by_index.keys() != set(range(wanted)):
        raise ValueError(f"{len(data)} rows for {wanted} texts" if len(data) != wanted else "rows with wrong indexes")
    rows = [_numbers(by_index[place]) for place in range(wanted)]
    if any(row.ndim != 1 or row.size == 0 or row.shape != rows[0].shape for row in rows):
        raise ValueError("rows that are not vectors of one length")
    if not all(np.isfinite(row).all() and row.any() for row in rows):
        raise ValueError("a vector that is not finite, or all zeros")
    return unit(np.stack(rows))


def _numbers(embedding: Json) -> np.ndarray:
    if isinstance(embedding, str):
        return np.frombuffer(base64.b64decode(embedding), dtype="<f4")
    return np.asarray(embedding, dtype=np.float64)


def _tokens_read(answer: Json) -> int | None:
    """LM Studio reports 0, which is no count."""
    match answer.get("usage"):
        case {"prompt_tokens": int(tokens)} | {"total_tokens": int(tokens)} if tokens > 0:
            return tokens
    return None

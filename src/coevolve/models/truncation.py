"""Noticing a server that cuts a long prompt and says nothing, as Ollama does. It shows in the tokens that it counts."""

import re
from collections.abc import Sequence
from contextlib import suppress

from coevolve.models.endpoint import Endpoint
from coevolve.models.refusals import Refusal
from coevolve.models.retry import Transient

OLLAMA = "fp_ollama"
# No common tokenizer lets a token span two of these.
PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]+")
# A server may keep a few tokens of its context for the reply.
SLACK = 5


def fewest_tokens(texts: Sequence[str]) -> int:
    """A low estimate, for any tokenizer."""
    return sum(min(len(PIECE.findall(text)), len(text) // 4) for text in texts)


def was_cut(texts: Sequence[str], read: int, ollama_context: int | None) -> bool:
    """Whether a server that says it read `read` tokens was sent more. `texts` are the system prompt and the turns.

    Ollama first drops whole turns, the oldest first, and then cuts what is left to exactly its context. Any other
    server is doubted only where its count is also the size of a usual context.
    """
    if ollama_context is not None:
        return read >= ollama_context or (len(texts) > 2 and read < 0.8 * fewest_tokens(texts))
    usual = read >= 512 - SLACK and 2 ** (read - 1).bit_length() - read <= SLACK
    return usual and read < fewest_tokens(texts)


async def ollama_context(endpoint: Endpoint) -> int | None:
    """The context with which Ollama has loaded the model, which may be far below the model's own."""
    model, root = endpoint.spec.model, (endpoint.spec.base_url or "").removesuffix("/v1")
    with suppress(Refusal, Transient, LookupError, TypeError, ValueError):
        for loaded in (await endpoint.send(f"{root}/api/ps"))["models"]:
            if loaded["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                return int(loaded["context_length"]) or None
    return None

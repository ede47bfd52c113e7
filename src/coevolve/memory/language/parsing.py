"""The spaCy parse that the stages share."""

import re
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from coevolve.core.errors import InputError
from coevolve.embeddings.split import split

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Span

MODEL = "en_core_web_sm"
PIECE_CHARACTERS = 20_000  # The parser's memory grows with the length of a text.
KEPT_TOKENS = 500_000  # About 100 MB.

_SURROGATE = re.compile("[\ud800-\udfff]")
_kept: OrderedDict[str, "Doc"] = OrderedDict()
_kept_tokens = 0
_parsing = threading.Lock()


@cache
def pipeline() -> "Language":
    try:
        import spacy
    except ImportError as error:
        raise InputError("The memory needs spaCy. Install it with: pip install 'coevolve[memory]'") from error
    try:
        return spacy.load(MODEL)
    except OSError as error:
        raise InputError(f"spaCy's English model is missing. Get it with: python -m spacy download {MODEL}") from error


def parse(texts: Sequence[str]) -> list["Doc"]:
    """Recent parses are kept, so that a text is parsed once for all stages. Nobody may change one."""
    global _kept_tokens
    with _parsing:
        new = [text for text in dict.fromkeys(texts) if text not in _kept]
        for text, doc in zip(new, _parsed(new), strict=True):
            _kept[text] = doc
            _kept_tokens += len(doc)
        docs = [_kept[text] for text in texts]
        while _kept_tokens > KEPT_TOKENS:
            _kept_tokens -= len(_kept.popitem(last=False)[1])
        return docs


def _parsed(texts: Sequence[str]) -> list["Doc"]:
    # spaCy cannot hash half of a surrogate pair. A space is one character too, so offsets hold.
    pieces = [split(_SURROGATE.sub(" ", text), PIECE_CHARACTERS, len) or [""] for text in texts]
    stream = pipeline().pipe((_tokenized(piece) for parts in pieces for piece in parts), batch_size=32)
    from spacy.tokens import Doc

    docs = []
    for parts in pieces:
        own = [next(stream) for _ in parts]
        for doc in own:
            doc.tensor = doc.tensor[:0].copy()
        docs.append(own[0] if len(own) == 1 else Doc.from_docs(own, ensure_whitespace=False))
    return docs


def _tokenized(text: str) -> "Doc":
    """No sentence runs across a blank line."""
    doc = pipeline().make_doc(text)
    for token in doc[1:] if "\n\n" in text else ():
        if "\n\n" in token.nbor(-1).text:
            token.is_sent_start = True
    return doc


def sentences(doc: "Doc") -> list["Span"]:
    return [span for span in doc.sents if span.text.strip()]

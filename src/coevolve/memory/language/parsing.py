"""The spaCy parse that the stages share."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from coevolve.core.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MODEL = "en_core_web_sm"


@cache
def _pipeline() -> "Language":
    try:
        import spacy
    except ImportError as error:
        raise InputError("The memory needs spaCy. Install it with: pip install 'coevolve[memory]'") from error
    try:
        return spacy.load(MODEL)
    except OSError as error:
        raise InputError(f"spaCy's English model is missing. Get it with: python -m spacy download {MODEL}") from error


def parse(texts: Sequence[str]) -> list["Doc"]:
    return list(_pipeline().pipe(texts, batch_size=32))

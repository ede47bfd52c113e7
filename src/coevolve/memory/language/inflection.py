"""The forms of English verbs."""

from functools import lru_cache
from typing import Any

from coevolve.core.errors import InputError

BE = {"VBZ": "is", "VBP": "are", "VBD": "was", "VBN": "been", "VBG": "being", "VB": "be"}


@lru_cache(maxsize=1 << 14)
def inflected(lemma: str, tag: str, *, plural: bool = False) -> str:
    """`tag` is a Penn Treebank tag, such as VBD for the past."""
    if lemma == "be":
        return "were" if plural and tag == "VBD" else BE[tag]
    forms = _library().getAllInflections(lemma, "VERB") or _library().getAllInflectionsOOV(lemma, "VERB")
    # A regular participle is listed as the past.
    return str((forms.get(tag) or (tag == "VBN" and forms.get("VBD")) or [lemma])[0])


@lru_cache(maxsize=1 << 14)
def base_form(word: str, part: str = "VERB") -> str | None:
    """None for a word that is no form of a known "VERB", or "NOUN"."""
    return next(iter(_library().getAllLemmas(word, part).get(part, ())), None)


def _library() -> Any:
    try:
        import lemminflect
    except ImportError as error:
        raise InputError("The memory needs more packages. Install them with: pip install 'coevolve[memory]'") from error
    return lemminflect

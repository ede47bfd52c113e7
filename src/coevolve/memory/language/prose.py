"""Which sentences the rules can read: English prose. All others are searched as they are, and give no facts."""

import re
from typing import TYPE_CHECKING

from coevolve.memory.language.wordnet import wordnet
from coevolve.memory.words import STOP_WORDS

if TYPE_CHECKING:
    from spacy.tokens import Span

# Clauses nest, so the claims of a "sentence" such as a log would grow with the square of its length.
LONGEST_SENTENCE = 150
# A sentence may hold a few words that no dictionary does. One in another language holds mostly such words.
FEWEST_UNKNOWN = 2
_MARKUP = re.compile(r"[`|{}=]|\]\(|\*\*|</?\w+>|^\W*!!!|\w\(\)")


def is_english(sentence: "Span") -> bool:
    """Judged by the words that are not capitalised, since names belong to no language."""
    common = [token for token in sentence if token.is_alpha and not token.text[0].isupper()]
    unknown = [
        token
        for token in common
        if not (token.is_stop or token.lower_ in STOP_WORDS)
        and not (wordnet().senses(token.lemma_) or wordnet().senses(token.lower_))
    ]
    is_latin = all(token.text[0] < "\u0250" for token in unknown)
    return 2 * len(unknown) <= len(common) or (is_latin and len(unknown) < FEWEST_UNKNOWN)


def has_markup(sentence: "Span") -> bool:
    """Code, a link or a formula, which the parser would take for words."""
    return bool(_MARKUP.search(sentence.text))

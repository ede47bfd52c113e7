"""Text as keyword search sees it: stems, without the words that carry no topic."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from coevolve.core.errors import InputError

try:
    import Stemmer
except ImportError as error:
    raise InputError("The memory needs more packages. Install them with: pip install 'coevolve[memory]'") from error

_WORD = re.compile(r"[^\W_]+")
# Thai, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2,}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being both but by can could couldn d
did didn do does doesn doing don during each for from had has hasn have haven having he her here hers herself him
himself his how i if in into is isn it its itself just ll m me might more most much my myself no nor not of off on once
only or other our ours out over own re s same she should so some such t than that the their theirs them themselves then
there these they this those through to too until up ve very was wasn we were weren what when where which while who whom
whose why will with would wouldn you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def words(text: str) -> list[str]:
    """In lower case, and without accents. A script with no spaces is cut into overlapping pairs of characters."""
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = _UNSPACED.sub(lambda run: f" {' '.join(map(''.join, pairwise(run[0])))} ", text)
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    # A stemmer may not be shared between threads, and making one is cheap beside a miss of this cache.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    return [stem(word) for word in content_words(text)]


def name_key(name: str) -> str:
    """The form in which two spellings of a name meet: "The Beatles' (band)" and "beatles"."""
    parts = words(re.sub(r"\s*\([^()]*\)\s*$|['’]s$", "", name))
    return " ".join(parts[1:] if parts[:1] == ["the"] else parts)

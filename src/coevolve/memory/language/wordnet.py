"""WordNet 3.0, read in place from Debian's files or from nltk's download.

nltk's own reader takes five seconds to start, and cannot open Debian's copy. Offsets differ between the two copies,
so only sense keys ever leave this module.
"""

import os
import re
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal, TypeAlias

from coevolve.core.errors import InputError

Pos: TypeAlias = Literal["noun", "verb", "adj", "adv"]
Address: TypeAlias = tuple[Pos, int]

PARTS: tuple[Pos, ...] = ("noun", "verb", "adj", "adv")
# Data files mark a part of speech with a letter, and sense keys with a digit. "s" and 5 are satellite adjectives.
POS_OF: dict[str, Pos] = dict(zip("nvars12345", (*PARTS, "adj") * 2, strict=True))
SYSTEM_FOLDER = Path("/usr/share/wordnet")
INSTALL = "Get it with: python -m nltk.downloader wordnet (or: apt install wordnet-base wordnet-sense-index)"

ANTONYM = "!"


class Field(IntEnum):
    """Some of the lexicographer files, by their numbers in lexnames(5WN)."""

    ACT = 4
    ATTRIBUTE = 7
    COGNITION = 9
    EVENT = 11
    FEELING = 12
    GROUP = 14
    LOCATION = 15
    PERSON = 18
    STATE = 26
    TIME = 28
    VERB_OF_CHANGE = 30


@dataclass(frozen=True, slots=True)
class Link:
    symbol: str
    address: Address


@dataclass(frozen=True, slots=True, eq=False)
class Synset:
    """`field` numbers the lexicographer file, such as 18 for people. `frames` are pairs of a verb frame's number and
    the number of the word that it is for, or 0 for all."""

    address: Address
    field: int
    words: tuple[str, ...]
    definition: str
    examples: tuple[str, ...]
    links: tuple[Link, ...]
    frames: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class WordSense:
    """`count` is how often annotators met this sense, and `rank` its place in WordNet's order, from 1."""

    key: str
    address: Address
    rank: int
    count: int

    @property
    def lemma(self) -> str:
        return self.key.partition("%")[0]


class WordNet:
    def __init__(self, folder: Path | zipfile.Path) -> None:
        self._data = {pos: (folder / f"data.{pos}").read_bytes() for pos in PARTS}
        self._index = sorted((folder / "index.sense").read_text(encoding="utf-8").splitlines())
        self._irregular = defaultdict(list)
        for form, *bases in map(str.split, (folder / "verb.exc").read_text(encoding="utf-8").splitlines()):
            self._irregular[bases[0]].append(form)
        if b"WordNet 3.0" not in self._data["noun"][:2000]:
            raise InputError(f"{folder} holds another WordNet than 3.0, whose sense keys differ. {INSTALL}")
        self.synset = lru_cache(maxsize=1 << 17)(self._synset)
        self.name = lru_cache(maxsize=1 << 16)(self._name)
        self.senses = lru_cache(maxsize=1 << 16)(self._senses)

    def _senses(self, lemma: str, pos: Pos | None = None) -> tuple[WordSense, ...]:
        """The senses of a lemma, the commonest first."""
        prefix = f"{lemma.lower().replace(' ', '_')}%"
        lines = self._index[bisect_left(self._index, prefix) : bisect_left(self._index, f"{prefix}~")]
        found = [
            WordSense(key, (POS_OF[key[len(prefix)]], int(offset)), int(rank), int(count))
            for key, offset, rank, count in map(str.split, lines)
        ]
        return tuple(sorted((sense for sense in found if pos in (None, sense.address[0])), key=lambda s: s.rank))

    def sense(self, key: str) -> WordSense | None:
        return next((sense for sense in self.senses(key.partition("%")[0]) if sense.key == key), None)

    def field(self, lemma: str, pos: Pos = "noun") -> int | None:
        """The lexicographer file of a lemma's commonest sense."""
        senses = self.senses(lemma, pos)
        return self.synset(senses[0].address).field if senses else None

    def members(self, address: Address) -> list[WordSense]:
        """The senses of all the synonyms that have this meaning."""
        words = self.synset(address).words
        return [sense for word in words for sense in self.senses(word, address[0]) if sense.address == address]

    def _name(self, address: Address) -> str:
        """The sense key of a meaning's first word: an id that synonyms share."""
        return self.members(address)[0].key

    def glosses(self) -> Iterator[str]:
        for data in self._data.values():
            yield from re.findall(r"\| (.*)", data.decode(errors="replace"))

    def irregular_forms(self, verb: str) -> list[str]:
        return self._irregular.get(verb, [])

    def _synset(self, address: Address) -> Synset:
        data, start = self._data[address[0]], address[1]
        head, _, gloss = data[start : data.index(b"\n", start)].decode(errors="replace").partition("|")
        _, field, _, size, *rest = head.split()
        end = 2 * int(size, 16)
        words = tuple(word.partition("(")[0].replace("_", " ") for word in rest[:end:2])
        stop = end + 1 + 4 * int(rest[end])
        pointers, frames = rest[end + 1 : stop], rest[stop + 1 :]
        links = tuple(
            Link(symbol, (POS_OF[pos], int(offset)))
            for symbol, offset, pos in zip(*(pointers[n::4] for n in range(3)), strict=True)
        )
        return Synset(
            address,
            int(field),
            words,
            re.split(r'[;:] *"', gloss)[0].strip(" ;\r"),
            tuple(re.findall(r'"([^"]+)"', gloss)),
            links,
            tuple((int(frame), int(word, 16)) for frame, word in zip(frames[1::3], frames[2::3], strict=True)),
        )


def wordnet() -> WordNet:
    """The copy in the folder that WNSEARCHDIR names, else the system's, else nltk's."""
    return _opened(os.environ.get("WNSEARCHDIR", "").strip())


@cache
def _opened(chosen: str) -> WordNet:
    for folder in [Path(chosen)] if chosen else _usual_folders():
        with suppress(FileNotFoundError, NotADirectoryError):
            return WordNet(folder)
    where = f"WNSEARCHDIR is {chosen}, which holds no WordNet with its index.sense" if chosen else "WordNet is missing"
    raise InputError(f"{where}. {INSTALL}")


def _usual_folders() -> Iterator[Path | zipfile.Path]:
    yield SYSTEM_FOLDER
    with suppress(ImportError):
        import nltk.data

        for root in map(Path, nltk.data.path):
            yield root / "corpora" / "wordnet"
            if zipfile.is_zipfile(archive := root / "corpora" / "wordnet.zip"):
                yield zipfile.Path(archive, "wordnet/")

"""Variation of text: by character, by word, and by the numbers written in it."""

import re
import string

from coevolve.mutators.inputs.numbers import vary_number
from coevolve.mutators.inputs.sequences import rearrange
from coevolve.mutators.inputs.value_pool import ValuePool

SPACES = (" ", " ", " ", "  ", "\n", "\t")
BEYOND_ASCII = "éÉñß中😀"
CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits, string.punctuation, ".,!?-_'", " ")
_NUMBER = re.compile(r"[0-9]{1,30}")
_TOKEN = re.compile(r"\w+|\W", re.DOTALL)


def vary_text(text: str, pool: ValuePool) -> str:
    rng = pool.rng
    at = rng.choice((0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))))
    if _NUMBER.search(text) and rng.random() < 0.4:
        return _vary_written_number(text, pool)
    match rng.randrange(12):
        case 0 | 1 | 2 | 3:
            alphabet = _alphabet(text, pool)
            return "".join(rearrange(text, lambda: rng.choice(alphabet), pool))
        case 4:
            return "".join(rearrange(_TOKEN.findall(text), lambda: _word(text, pool), pool))
        case 5:
            return text[:at] + rng.choice(SPACES) + text[at:]
        case 6:
            return text[:at] + rng.choice(rng.choice((*CLASSES, BEYOND_ASCII))) + text[at + rng.randint(0, 1) :]
        case 7:
            at = rng.randint(0, max(0, len(text) - 1))
            one = text[:at] + text[at : at + 1].swapcase() + text[at + 1 :]
            return rng.choice((one, one, one, text.upper(), text.lower(), text.title(), text.swapcase()))
        case 8:
            return text[:at] + _word(text, pool) + text[at:]
        case 9:
            gap = rng.choice((*SPACES, ", ", ". "))
            return gap.join(_word(text, pool) for _ in range(1 + pool.length() // 3))
        case 10 if text:
            return text.replace(rng.choice(text), rng.choice((*SPACES, "", *_alphabet(text, pool)[:8])))
    return _word(text, pool)


def _alphabet(text: str, pool: ValuePool) -> str:
    """Characters to draw from. Those of the parents keep to a format that `valid` may insist on."""
    rng = pool.rng
    roll = rng.random()
    if roll < 0.55:
        return text + pool.like(text) or "ab"
    if roll < 0.7 and pool.constants.strings:
        return rng.choice(pool.constants.strings) + text[:4]
    return "".join("".join(rng.choices(kind, k=6)) for kind in rng.sample(CLASSES, rng.randint(1, 4)))


def _word(text: str, pool: ValuePool) -> str:
    rng = pool.rng
    roll = rng.random()
    if roll < 0.25 and pool.constants.strings:
        return rng.choice(pool.constants.strings)
    if roll < 0.75:
        texts = [other for other in pool.nearby if isinstance(other, str)]
        other: str = rng.choice(texts) if texts and roll < 0.45 else pool.like(text)
        start = rng.randint(0, len(other))
        return rng.choice((other, rng.choice(other.split() or [other]), other[start : start + rng.randint(1, 4)]))
    return "".join(rng.choices(_alphabet(text, pool), k=rng.randint(1, 6)))


def _vary_written_number(text: str, pool: ValuePool) -> str:
    rng = pool.rng
    found = rng.choice(list(_NUMBER.finditer(text)))
    number = str(vary_number(int(found.group()), pool))
    width = len(found.group())
    written = rng.choice((number, number, number.zfill(width), number.zfill(width), "0" + found.group()))
    return text[: found.start()] + written + text[found.end() :]

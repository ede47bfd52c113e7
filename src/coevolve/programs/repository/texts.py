"""Variation of the strings in a script, which are mostly in some format: by token, and from the dictionary."""

import re
from collections.abc import Sequence

from coevolve.mutators.inputs.numbers import vary_number
from coevolve.mutators.inputs.patterns import sample
from coevolve.mutators.inputs.strings import vary_text
from coevolve.mutators.inputs.value_pool import ValuePool

SHORT, LONGEST = 80, 5000
# Where the methods of `str`, regular expressions, encodings and terminals part ways with plain ASCII.
ODD_CHARACTERS = "\n\n\r\t\x00\x0b\x1f\x7f\x85\xa0\xad²ßéİıſ\u0301אا٣\u200b\u200c\u200d\u2028\u212a。中５😀"
ODD_WORDS = (
    *("", "", " ", "\r\n", "0", "00", "-0", "-1", "+1", "1.", ".5", "1.0", "1e5", "1E-3", "1,000", "1_000", "0x1f"),
    *("inf", "nan", "None", "True", "false", "a", "A", "a b", "a.b", "a-b", "a_b", "..", "\\", '""', "''", "%20"),
)
PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ "
_TOKEN = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)
_RUN = re.compile(r"(?P<number>[0-9]+)|(?P<word>[^\W\d_]+)|(?P<signs>[^\w\s]{1,3})")
_WORD, _ITEM = re.compile(r"\w+"), re.compile(r"\W{1,3}\w+")
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ('"', '"'), ("'", "'"))
_GROUP = re.compile(r"""\([^()]*\)|\[[^][]*\]|\{[^{}]*\}|"[^"\n]*"|'[^'\n]*'""")


def vary_formatted(text: str, kin: Sequence[str], patterns: Sequence[tuple[str, int]], pool: ValuePool) -> str:
    """`kin` are other strings that the same parameter was given."""
    rng = pool.rng
    if len(text) > SHORT and rng.random() < 0.3:
        return _trimmed(text, pool)
    roll = rng.random()
    if roll < 0.2:
        return vary_text(text, pool)[:LONGEST]
    other = rng.choice(kin) if kin else text
    if rng.random() < 0.3:
        return rng.choice((_like_for_like, _like_for_like, _next_item, _bracketed))(text, other, pool)[:LONGEST]
    if roll < 0.26:
        return _token(other, patterns, pool)
    if roll < 0.29:
        return _stretched(text, pool)
    tokens = _TOKEN.findall(text)
    count = len(tokens)
    start = rng.choice((0, count, max(0, count - 1))) if rng.random() < 0.3 else rng.randint(0, count)
    stop = min(count, start + rng.choice((1, 1, 1, 2, 3, rng.randint(1, count + 1))))
    if roll < 0.55:
        tokens.insert(start, _token(other, patterns, pool))
    elif roll < 0.73:
        tokens[start:stop] = [_token(other, patterns, pool)]
    elif roll < 0.82:
        del tokens[start:stop]
    elif roll < 0.86:
        tokens[start:start] = tokens[start:stop]
    elif roll < 0.89 and start < count:
        return text.replace(tokens[start], _token(other, patterns, pool))[:LONGEST]
    elif roll < 0.95:
        theirs = _TOKEN.findall(other)
        tokens[start:] = theirs[rng.randint(0, len(theirs)) :]
    else:
        return _joined(text, other, pool)
    return "".join(tokens)[:LONGEST]


def without_each_token(text: str) -> list[str]:
    """Nothing, for a long text."""
    spans = [token.span() for token in _TOKEN.finditer(text)] if len(text) <= SHORT else []
    return [text[:start] + text[stop:] for start, stop in spans]


def _token(other: str, patterns: Sequence[tuple[str, int]], pool: ValuePool) -> str:
    rng, words = pool.rng, pool.constants.strings
    roll = rng.random()
    if roll < 0.15 and patterns:
        pattern, flags = rng.choice(patterns)
        return sample(pattern, rng, flags)
    if roll < 0.45 and words:
        return rng.choice(words) + (rng.choice(words) if rng.random() < 0.15 else "")
    if roll < 0.68 and (tokens := _TOKEN.findall(other[:300])):
        start = rng.randrange(len(tokens))
        return "".join(tokens[start : start + rng.choice((1, 1, 2, 3, 5))])
    return rng.choice(PUNCTUATION if roll < 0.8 else ODD_WORDS if roll < 0.91 else ODD_CHARACTERS)


def _trimmed(text: str, pool: ValuePool) -> str:
    """A stretch of its lines or words, or all but that. A short text runs sooner, and a mutation hits what matters."""
    rng = pool.rng
    pieces = text.splitlines(keepends=True) if text.count("\n") > 1 else re.findall(r"\W*\w*", text)
    start = rng.randrange(len(pieces))
    stop = start + rng.choice((1, 2, 4, rng.randint(1, len(pieces))))
    return "".join(pieces[start:stop] if rng.random() < 0.5 else pieces[:start] + pieces[stop:])


def _like_for_like(text: str, other: str, pool: ValuePool) -> str:
    """A number for a number, a word for a word, or signs for signs, which is likely to keep the format."""
    rng, runs = pool.rng, list(_RUN.finditer(text))
    if not runs:
        return other
    old = rng.choice(runs)
    if old.lastgroup == "number" and len(old[0]) < 30:
        number = int(old[0])
        new = str(rng.choice((0, 0, 1, number + 1, max(0, number - 1), abs(vary_number(number, pool)), f"0{number}")))
    else:
        words = " ".join(rng.choices(pool.constants.strings or ("",), k=3))
        found = [run[0] for run in _RUN.finditer(rng.choice((other, other, words))) if run.lastgroup == old.lastgroup]
        new = rng.choice(found) if found and rng.random() < 0.85 else rng.choice((old[0].swapcase(), old[0][:-1]))
    return text[: old.start()] + new + text[old.end() :]


def _next_item(text: str, other: str, pool: ValuePool) -> str:
    """One more or one fewer in a series, such as ".0" after "1.2"."""
    rng = pool.rng
    items = list(_ITEM.finditer(text))
    if items and rng.random() < 0.35:
        old = rng.choice(items)
        return text[: old.start()] + text[old.end() :]
    new = rng.choice(_ITEM.findall(rng.choice((text, other))) or [" a"])
    at = rng.choice([len(text), *(each.end() for each in _WORD.finditer(text))])
    return text[:at] + (re.sub(r"\d+", "0", new) if rng.random() < 0.4 else new) + text[at:]


def _bracketed(text: str, other: str, pool: ValuePool) -> str:
    """Brackets or quotes around some part; or a part in brackets is doubled, emptied, or taken from the other."""
    rng, groups = pool.rng, list(_GROUP.finditer(text))
    if groups and rng.random() < 0.7:
        old = rng.choice(groups)
        opening, closing = old[0][0], old[0][-1]
        theirs = rng.choice(_GROUP.findall(other) or [old[0]])
        inside = rng.choice((old[0], old[0], "", theirs[1:-1], theirs[1:-1], other))
        return (
            text[: old.start()]
            + rng.choice((*[opening + inside + closing] * 5, theirs, old[0][1:-1]))
            + text[old.end() :]
        )
    used = [pair for pair in _BRACKETS if pair[0] in text + other]
    opening, closing = rng.choice(used or _BRACKETS)
    edges = [0, len(text), *(edge for each in _WORD.finditer(text) for edge in each.span())]
    start, stop = sorted(rng.choices(edges, k=2)) if rng.random() < 0.7 else (0, len(text))
    return text[:start] + opening + text[start:stop] + closing + text[stop:]


def _joined(text: str, other: str, pool: ValuePool) -> str:
    """Two examples as one, by line where they have lines."""
    rng = pool.rng
    if "\n" in text:
        lines, theirs = text.splitlines(keepends=True), other.splitlines(keepends=True) or [""]
        at, start = rng.randint(0, len(lines)), rng.randrange(len(theirs))
        lines[at : at + rng.randint(0, 1)] = theirs[start : start + rng.randint(0, 3)]
        return "".join(lines)[:LONGEST]
    marks = [each for each in text + other if not each.isalnum()]
    return (text + rng.choice(marks if marks and rng.random() < 0.6 else ("", " ", ",", ".", "\n")) + other)[:LONGEST]


def _stretched(text: str, pool: ValuePool) -> str:
    """To about a length that the code names, which is often a limit: the whole text, or one run within it."""
    rng = pool.rng
    limits = [int(each) for each in rng.choices(pool.constants.numbers or (0,), k=4) if 3 < each < LONGEST]
    length = rng.choice(limits or (16, 64, 256, 1025, 4400)) + rng.choice((-1, 0, 0, 1, 1, 2))
    at = rng.randint(0, max(0, len(text) - 1))
    unit = text[at : at + rng.choice((1, 1, 2, 5, len(text)))] or "a"
    added = length if rng.random() < 0.3 else max(0, length - len(text))
    return text[:at] + (unit * added)[:added] + text[at:]

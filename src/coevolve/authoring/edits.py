"""SEARCH/REPLACE edits: finding the one place that each means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import lines_of

# From strict to lenient. The first that matches anywhere decides, so a looser match never beats an exact one.
LIKENESS: tuple[Callable[[str], str], ...] = (lambda line: line.rstrip("\r\n"), str.rstrip, str.strip)
LINES_QUOTED = 8


@dataclass(frozen=True, slots=True)
class Edit:
    """Whole lines, each with its end. `label` is the line above the edit, which may name its file.

    `divider` is the line that stood between the two parts. Where `replace` holds it too, it may have been an underline.
    """

    search: str
    replace: str
    label: str = ""
    divider: str = "=======\n"


def apply_edits(files: Mapping[str, str], edits: Sequence[Edit]) -> dict[str, str]:
    """The files after every edit, in order. Raises Unusable, and changes nothing, unless each has exactly one place."""
    changed = dict(files)
    for number, edit in enumerate(edits, 1):
        named = file_named(edit.label, changed)
        targets = changed if named is None else {named: changed[named]}
        try:
            changed |= _apply(targets, _divided(targets, edit))
        except Unusable as fault:
            raise Unusable(fault.cause, f"Edit {number} of {len(edits)}: {fault} No edit was applied.") from None
    return changed


def file_named(label: str, files: Mapping[str, str]) -> str | None:
    """The file that a line such as "**src/main.c**:" names."""
    words = {word.strip("`*#:'\"()<>,").removesuffix(".").rpartition("=")[2].strip("'\"") for word in label.split()}
    named = [name for name in files if name and name in words]
    return named[0] if len(named) == 1 else None


def _divided(files: Mapping[str, str], edit: Edit) -> Edit:
    """The edit, split at the first of its ======= lines that a file does not have in that place."""
    search, rest, divider = lines_of(edit.search), lines_of(edit.replace), edit.divider
    while divider in rest and any(_find(lines_of(text), [*search, divider], str.strip) for text in files.values()):
        at = rest.index(divider)
        search, rest = [*search, divider, *rest[:at]], rest[at + 1 :]
    if rest[-1:] == [divider] and divider not in search:
        raise Unusable("malformed", "it has a second ======= line just before >>>>>>> REPLACE. Leave that one out.")
    return Edit("".join(search), "".join(rest), edit.label, divider)


def _apply(files: Mapping[str, str], edit: Edit) -> dict[str, str]:
    if not edit.search.strip():
        empty = [name for name, text in files.items() if not text.strip()]
        if len(empty) != 1:
            raise Unusable("no_match", "its SEARCH part is empty. To add lines, search for a line beside their place.")
        return {empty[0]: edit.replace}
    wanted, lines = lines_of(edit.search), {name: lines_of(text) for name, text in files.items()}
    for like in LIKENESS:
        if places := [(name, at) for name in files for at in _find(lines[name], wanted, like)]:
            name, at = _only(places)
            return {name: _replaced(lines[name], at, wanted, lines_of(edit.replace))}
    part = edit.search.strip()
    if places := [(name, at) for name, text in files.items() for at in _offsets(text, part)]:
        _only([(name, files[name].count("\n", 0, at)) for name, at in places])
        name, at = places[0]
        return {name: files[name][:at] + edit.replace.strip() + files[name][at + len(part) :]}
    raise Unusable("no_match", _mismatch([line for each in lines.values() for line in each], wanted))


def _find(lines: list[str], wanted: list[str], like: Callable[[str], str]) -> list[int]:
    have, want = [like(line) for line in lines], [like(line) for line in wanted]
    return [at for at, line in enumerate(have) if line == want[0] and have[at : at + len(want)] == want]


def _offsets(text: str, part: str) -> list[int]:
    """Where a part of a line occurs, other than in the middle of a word."""
    found, at = [], text.find(part)
    while at >= 0:
        end = at + len(part)
        if not (_joined(text[at - 1 : at], part[0]) or _joined(part[-1], text[end : end + 1])):
            found.append(at)
        at = text.find(part, at + 1)
    return found


def _joined(left: str, right: str) -> bool:
    return all(side.isalnum() or side == "_" for side in (left, right))


def _only(places: list[tuple[str, int]]) -> tuple[str, int]:
    if len(places) > 1:
        listed = ", ".join(f"{name} line {at + 1}".strip() for name, at in places[:LINES_QUOTED])
        raise Unusable("ambiguous", f"its SEARCH part matches {len(places)} places ({listed}). Include more lines.")
    return places[0]


def _replaced(lines: list[str], at: int, wanted: list[str], new: list[str]) -> str:
    """A model that misjudged the indentation of the search misjudged that of the replacement alike."""
    first = next(index for index, line in enumerate(wanted) if line.strip())
    given, actual = _indent(wanted[first]), _indent(lines[at + first])
    if given != actual:
        new = [actual + line.removeprefix(given) if line.strip() and line.startswith(given) else line for line in new]
    text = "".join(new)
    if lines[0].endswith("\r\n"):
        text = text.replace("\n", "\r\n")
    end = at + len(wanted)
    if not lines[end - 1].endswith("\n"):
        text = text.removesuffix("\n").removesuffix("\r")
    return "".join([*lines[:at], text, *lines[end:]])


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _mismatch(lines: list[str], wanted: list[str]) -> str:
    have = [line.strip() for line in lines]
    absent = next((line.strip() for line in wanted if line.strip() and line.strip() not in have), None)
    if absent is None:
        return "the lines of its SEARCH part all occur, but not together in that order. Copy them exactly."
    near = get_close_matches(absent[:200], [line[:200] for line in have], n=1)
    return f"the line `{absent}` of its SEARCH part does not occur." + (f" The nearest is `{near[0]}`." if near else "")

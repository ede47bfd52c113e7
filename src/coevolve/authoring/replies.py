"""Reading a reply: its edits, its fenced texts, and what it asks for. What lies inside one of these is only text."""

import re
from dataclasses import dataclass, field
from itertools import islice, takewhile

from coevolve.authoring.edits import Edit
from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import lines_of

FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`\n]*?)\s*$")
SEARCH = re.compile(r"[ \t]*<{5,9} ?SEARCH\s*$")
DIVIDER = re.compile(r"[ \t]*={7}\s*$")
REPLACE = re.compile(r"[ \t]*>{5,9} ?REPLACE\s*$")
REQUEST = re.compile(r"""[ \t]*<(lean|subtask)(?:\s+name=["']?([^"'>\n]*)["']?)?\s*>""")
# As in CommonMark, backticks that are indented this much further than a fence are part of its text.
CONTENT_INDENT = 4


@dataclass(frozen=True, slots=True)
class Block:
    """A fenced text. `info` follows its opening fence, and `label` is the line above."""

    text: str
    info: str = ""
    label: str = ""


@dataclass(frozen=True, slots=True)
class Subtask:
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Parts:
    edits: list[Edit] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    subtasks: list[Subtask] = field(default_factory=list)
    snippets: list[str] = field(default_factory=list)


def read_reply(reply: str, *, prose: bool = False) -> Parts:
    """Raises Unusable for a reply that ends inside one of its parts. `prose` is likely to hold fences of its own."""
    lines, parts, at, label = lines_of(reply.replace("\r\n", "\n")), Parts(), 0, ""
    while at < len(lines):
        line = lines[at]
        if SEARCH.match(line):
            at = _read_edit(lines, at, label, parts)
        elif fence := FENCE.match(line):
            if _wraps_edits(lines, at, prose=prose):
                at = _read_fenced_edits(lines, at, f"{label} {fence[3]}", parts)
            else:
                at = _read_block(lines, at, fence, label, parts, prose=prose)
        elif request := REQUEST.match(line):
            at = _read_request(lines, at, request, parts)
        else:
            label, at = line.strip() or label, at + 1
    return parts


def _read_edit(lines: list[str], start: int, label: str, parts: Parts) -> int:
    end = next((at for at in range(start + 1, len(lines)) if REPLACE.match(lines[at]) or SEARCH.match(lines[at])), None)
    if end is None:
        raise Unusable("cut_off", "The reply ends inside an edit, before its >>>>>>> REPLACE line.")
    dividers = [at for at in range(start + 1, end) if DIVIDER.match(lines[at])]
    if not dividers or SEARCH.match(lines[end]):
        raise Unusable("malformed", "An edit needs a ======= line, and ends with a >>>>>>> REPLACE line.")
    # One that is indented further underlines a heading. Among equals, `apply_edits` goes by the text to be edited.
    middle = min(dividers, key=lambda at: lines[at].index("="))
    search, replace = "".join(lines[start + 1 : middle]), "".join(lines[middle + 1 : end])
    parts.edits.append(Edit(search, replace, label, lines[middle]))
    return end + 1


def _wraps_edits(lines: list[str], start: int, *, prose: bool) -> bool:
    """Prose may well quote an edit, so there the edit must come first."""
    inside = (line for line in takewhile(lambda line: not FENCE.match(line), lines[start + 1 :]) if line.strip())
    return any(SEARCH.match(line) for line in islice(inside, 1 if prose else None))


def _read_fenced_edits(lines: list[str], start: int, label: str, parts: Parts) -> int:
    at = start + 1
    while at < len(lines):
        if SEARCH.match(lines[at]):
            at = _read_edit(lines, at, label, parts)
        elif FENCE.match(lines[at]):
            return at + 1
        else:
            label, at = lines[at].strip() or label, at + 1
    raise Unusable("cut_off", "The reply ends inside a fence.")


def _read_block(lines: list[str], start: int, opening: re.Match[str], label: str, parts: Parts, *, prose: bool) -> int:
    indent, ticks, info = opening.groups()
    later = [
        (at, bool(fence[3]))
        for at in range(start + 1, len(lines))
        if (fence := FENCE.match(lines[at]))
        and fence[2].startswith(ticks)
        and len(fence[1]) < len(indent) + CONTENT_INDENT
    ]
    end = _closing(later, prose=prose)
    if end is None:
        raise Unusable("cut_off", "The reply ends inside a fence.")
    parts.blocks.append(Block("".join(line.removeprefix(indent) for line in lines[start + 1 : end]), info, label))
    return end + 1


def _closing(fences: list[tuple[int, bool]], *, prose: bool) -> int | None:
    """Which of the later fences, each with whether it names a language, ends the block.

    Models nest fences of one length. One that names a language can only open. In prose, a bare one opens too if a bare
    one follows it, since otherwise the text would lose its end.
    """
    depth = 1
    for index, (at, named) in enumerate(fences):
        paired = prose and depth == 1 and index + 1 < len(fences) and not fences[index + 1][1]
        depth += 1 if named or paired else -1
        if depth == 0:
            return at
    return None


def _read_request(lines: list[str], start: int, opening: re.Match[str], parts: Parts) -> int:
    """Leaves what follows the closing tag as the next line to read."""
    tag = opening[1]
    body, closed, _ = "".join(lines[start:])[opening.end() :].partition(f"</{tag}>")
    if not closed:
        raise Unusable("cut_off", f"The reply ends inside <{tag}>.")
    if tag == "lean":
        parts.snippets.append("".join(line for line in lines_of(body) if not FENCE.match(line)).strip("\n"))
    else:
        parts.subtasks.append(Subtask((opening[2] or "").strip() or f"part_{len(parts.subtasks) + 1}", body.strip()))
    end = start + body.count("\n")
    lines[end] = lines[end].partition(closed)[2]
    return end

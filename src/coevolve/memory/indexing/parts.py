"""A source's text as Markdown blocks, in parts that are short enough to be read one at a time.

Plain text is Markdown too: it is all paragraphs. Every line but a rule ends up in a block or a heading.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from coevolve.embeddings.split import split
from coevolve.memory.facts import Source

# Reading a part takes about half a second, which is as long as a question waits for an add.
PART_CHARACTERS = 3000
# A paragraph above a line of dashes is a heading to Markdown, but not to its writer.
LONGEST_HEADING = 120
GAP = "\n\n"
_FRONT_MATTER = re.compile(r"\A---\n(?:\w.*:.*\n)(?:.+\n)*?---$", re.MULTILINE)
_UNDERLINED = re.compile(r'(?![`~]{3})(?=.*\w)(?P<title>.+)\n(?P<line>([~`^"+])\3{3,})[ \t]*')
_TILDES_BEFORE_A_GAP = re.compile(r"~{3,}[ \t]*\n[ \t]*")


@dataclass(frozen=True, slots=True)
class TextBlock:
    """Only `prose` is interpreted. `lead` is what the text needs before it: a list item's marker, the header of a
    table's row, or the line that opens a fence."""

    kind: Literal["prose", "code", "row", "verbatim"]
    text: str
    headings: tuple[str, ...] = ()
    lead: str = ""


@dataclass(frozen=True)
class Part:
    """Part `number` of the `count` that a source has. `position` is the source's place in a memory's file."""

    source: Source
    blocks: tuple[TextBlock, ...]
    number: int = 0
    count: int = 1
    position: int = field(default=0, compare=False)

    @classmethod
    def whole(cls, source: Source, position: int = 0) -> "Part":
        """For work on all of a text, as it was given."""
        return cls(source, (TextBlock("prose", source.text),), position=position)

    @cached_property
    def prose(self) -> Source:
        """What the language stages read."""
        return replace(self.source, text=GAP.join(block.text for block in self.blocks if block.kind == "prose"))

    @property
    def size(self) -> int:
        return sum(len(block.text) for block in self.blocks)


def parts_of(source: Source, position: int = 0) -> list[Part]:
    """A part that is half full ends at the next heading."""
    runs: list[list[TextBlock]] = [[]]
    size = 0
    for block in blocks_of(source.text):
        for piece in filter(str.strip, split(block.text, PART_CHARACTERS, len)):
            turns = bool(runs[-1]) and runs[-1][-1].headings != block.headings
            if size + len(piece) > PART_CHARACTERS or (turns and 2 * size > PART_CHARACTERS):
                runs.append([])
                size = 0
            runs[-1].append(replace(block, text=piece.rstrip()))
            size += len(piece)
    return [Part(source, tuple(run), number, len(runs), position) for number, run in enumerate(runs)]


def blocks_of(text: str) -> list[TextBlock]:
    text = textwrap.dedent(text.replace("\r\n", "\n").replace("\r", "\n")).strip()
    lines = text.split("\n")
    # Left in, front matter would be a rule and a heading. Its lines come back as those that nothing covers.
    tokens = _parser().parse(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text))
    blocks, reached = _Blocks(), 0
    for (start, end), found in _leaves(tokens, lines):
        blocks.add_lines(lines[reached:start])
        blocks.add(found)
        reached = end
    blocks.add_lines(lines[reached:])
    blocks.close_headings(0)
    return blocks.found or [TextBlock("verbatim", text)]


@dataclass(frozen=True, slots=True)
class _Heading:
    level: int
    text: str


class _Blocks:
    """Gives each block the headings that it stands under."""

    def __init__(self) -> None:
        self.found: list[TextBlock] = []
        self._open: list[_Heading] = []
        self._bare = False

    def add(self, found: TextBlock | _Heading) -> None:
        if isinstance(found, _Heading):
            self.close_headings(found.level)
            self._open.append(found)
        elif found.text.strip():
            self.found.append(replace(found, headings=tuple(heading.text for heading in self._open)))
        else:
            return
        self._bare = isinstance(found, _Heading)

    def add_lines(self, lines: Sequence[str]) -> None:
        self.add(TextBlock("verbatim", "\n".join(line for line in lines if line.strip(" \t-*_=|:>~"))))

    def close_headings(self, level: int) -> None:
        """A heading with nothing under it would be lost, so it becomes a block."""
        if self._bare and self._open[-1].level >= level:
            self.add(TextBlock("verbatim", self._open.pop().text))
        self._open = [heading for heading in self._open if heading.level < level]


def _leaves(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[tuple[Sequence[int], TextBlock | _Heading]]:
    """Each block that holds text, with the lines that it covers."""
    marker = header = ""
    for place, token in enumerate(tokens):
        covered = token.map or (0, 0)
        match token.type:
            case "list_item_open":
                marker = f"{'  ' * (token.level // 2)}{token.info}{token.markup} "
            case "heading_open" if 0 < len(words := tokens[place + 1].content) <= LONGEST_HEADING:
                yield covered, _Heading(int(token.tag[1]), " ".join(words.split()))
            case "paragraph_open" | "heading_open":
                quoted = "> " if lines[covered[0]].lstrip().startswith(">") else ""
                yield covered, TextBlock("prose", tokens[place + 1].content, lead=marker or quoted)
                marker = ""
            case "fence":
                yield covered, TextBlock("code", token.content, lead=token.markup + token.info.strip())
            case "table_open" if covered[1] - covered[0] > 2:
                header = lines[covered[0]].strip()
                yield (covered[0], covered[0] + 2), TextBlock("row", "")
            case "tr_open" if tokens[place - 1].type != "thead_open":
                yield covered, TextBlock("row", lines[covered[0]].strip(), lead=header)


def _underline_or_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """reStructuredText and plain text draw lines that Markdown takes for a fence, and so what follows for code."""
    pair = state.getLines(start, min(start + 2, end), state.blkIndent, False)
    if (found := _UNDERLINED.fullmatch(pair)) and len(found["line"]) >= len(title := found["title"].strip()):
        state.push("heading_open", "h3" if "~" in found["line"] else "h4", 0).map = [start, start + 2]
        state.push("inline", "", 0).content = title
    elif not _TILDES_BEFORE_A_GAP.fullmatch(pair):
        return False
    state.line = start + 2
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    parser.block.ruler.before("fence", "underline_or_rule", _underline_or_rule)
    return parser

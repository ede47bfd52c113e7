"""Filling a token budget with the best lines, and laying them out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from coevolve.embeddings.split import split
from coevolve.memory.facts import Fact
from coevolve.memory.indexing.passages import Passage
from coevolve.memory.retrieval.context import Context, Excerpt

# With less room than this, hardly a line would fit.
SMALLEST_LINE = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class ContextLine:
    """`text` stands under `heading`. Costs are in tokens, the line's end included.

    Lines of one `thread`, such as a conversation, are shown in their `order`. `whole` says that it shows all of its
    source, and `sources` are the ids of all that say what it does. An `implied` line is nested under the statement
    before it from the same sentence. `past` holds those of its sentences that a later one replaces, or may replace, and
    `note` is the end of `text` that says so.
    """

    passage: Passage
    order: tuple[int, ...]
    text: str
    cost: int
    sources: tuple[str, ...]
    heading: str = ""
    heading_cost: int = 0
    thread: int = 0
    facts: tuple[Fact, ...] = ()
    whole: bool = False
    implied: bool = False
    past: tuple[str, ...] = ()
    note: str = ""
    replaced_by: str | None = None


@dataclass(slots=True)
class Packed:
    """The lines that were chosen, best first, and their scores."""

    lines: list[ContextLine] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    tokens: int = 0

    @property
    def text(self) -> str:
        groups: dict[str, list[ContextLine]] = {"": []}  # Below a heading, a line with none would seem to belong to it.
        threads: dict[int, int] = {}
        for line in self.lines:
            threads.setdefault(line.thread, len(threads))
            groups.setdefault(line.heading, []).append(line)
        shown = []
        for heading, lines in groups.items():
            shown += [heading] if heading else []
            stated = set()
            for line in sorted(
                lines,
                key=lambda line: (bool(line.note) and line is not self.lines[0], threads[line.thread], line.order),
            ):
                shown.append(f"  {line.text}" if line.implied and line.order[:2] in stated else line.text)
                stated |= set() if line.implied else {line.order[:2]}
        return "\n".join(shown)

    def context(self) -> Context:
        excerpts = tuple(
            Excerpt(
                text=line.text,
                sources=line.sources,
                facts=line.facts,
                score=score,
                place=line.passage.place,
                replaced_by=line.replaced_by,
            )
            for line, score in zip(self.lines, self.scores, strict=True)
        )
        return Context(text=self.text, tokens=self.tokens, excerpts=excerpts)


def line_cost(count_tokens: Callable[[str], int]) -> Callable[[str], int]:
    """What a line costs with its end, which some tokenizers count and others do not."""
    end = max(0, count_tokens("a\nb") - count_tokens("a b"))
    return lambda text: count_tokens(text) + end if text else 0


def pack(offered: Iterable[tuple[ContextLine, float]], budget: int, most: int, cost: Callable[[str], int]) -> Packed:
    """Take each line that fits, and the same line once. The best line is cut short rather than left out."""
    packed = Packed()
    headings: set[str] = set()
    texts: dict[tuple[str, str], int] = {}
    for line, score in offered:
        if (place := texts.get((line.heading, line.text))) is not None:
            first = packed.lines[place]
            packed.lines[place] = replace(first, sources=tuple(dict.fromkeys(first.sources + line.sources)))
            continue
        room = budget - packed.tokens - (0 if line.heading in headings else line.heading_cost)
        if line.cost > room:
            if not packed.lines and room < budget / 2:  # A long title must not crowd out the text.
                line, room = replace(line, heading="", heading_cost=0), budget
            if packed.lines or room < SMALLEST_LINE:
                continue
            text = split(line.text, room, cost)[0].rstrip()
            line = replace(line, text=text, cost=cost(text), whole=line.whole and text == line.text)
        packed.lines.append(line)
        packed.scores.append(score)
        packed.tokens = budget - room + line.cost
        headings.add(line.heading)
        texts[line.heading, line.text] = len(packed.lines) - 1
        if len(packed.lines) == most or budget - packed.tokens < SMALLEST_LINE:
            break
    return packed

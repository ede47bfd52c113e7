"""Filling a token budget with the best lines, and laying them out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from coevolve.embeddings.split import split
from coevolve.memory.facts import Fact
from coevolve.memory.indexing.claims import Claim
from coevolve.memory.indexing.passages import Passage
from coevolve.memory.retrieval.context import Context, Excerpt

# With less room than this, hardly a line would fit.
SMALLEST_LINE = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    """`text` stands under `heading`, in the `order` of storing. Costs are in tokens, the line's end included.

    `whole` says that it shows all of its source. A line whose `claims` have all been shown adds nothing; one with no
    claims always may. An `implied` line is nested under the statement before it from the same sentence.
    """

    passage: Passage
    order: tuple[int, ...]
    text: str
    cost: int
    heading: str = ""
    heading_cost: int = 0
    facts: tuple[Fact, ...] = ()
    claims: frozenset[Claim] = frozenset()
    whole: bool = False
    implied: bool = False


@dataclass(slots=True)
class Packed:
    """The lines that were chosen, best first, and their scores."""

    lines: list[Line] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    tokens: int = 0

    @property
    def text(self) -> str:
        groups: dict[str, list[Line]] = {"": []}  # Below a heading, a line with none would seem to belong to it.
        for line in self.lines:
            groups.setdefault(line.heading, []).append(line)
        shown = []
        for heading, lines in groups.items():
            shown += [heading] if heading else []
            stated = set()
            for line in sorted(lines, key=lambda line: line.order):
                shown.append(f"  {line.text}" if line.implied and line.order[:2] in stated else line.text)
                stated |= set() if line.implied else {line.order[:2]}
        return "\n".join(shown)

    def context(self) -> Context:
        excerpts = tuple(
            Excerpt(text=line.text, sources=line.passage.origins, facts=line.facts, score=score)
            for line, score in zip(self.lines, self.scores, strict=True)
        )
        return Context(text=self.text, tokens=self.tokens, excerpts=excerpts)


def line_cost(count_tokens: Callable[[str], int]) -> Callable[[str], int]:
    """What a line costs with its end, which some tokenizers count and others do not."""
    end = max(0, count_tokens("a\nb") - count_tokens("a b"))
    return lambda text: count_tokens(text) + end if text else 0


def pack(offered: Iterable[tuple[Line, float]], budget: int, most: int, cost: Callable[[str], int]) -> Packed:
    """Take each line that fits and says something new. The best line is cut short rather than left out."""
    packed = Packed()
    headings: set[str] = set()
    shown: set[Claim] = set()
    texts: set[tuple[str, str]] = set()
    for line, score in offered:
        if (line.claims and line.claims <= shown) or (line.heading, line.text) in texts:
            continue
        room = budget - packed.tokens - (0 if line.heading in headings else line.heading_cost)
        if line.cost > room:
            if packed.lines or room < SMALLEST_LINE:
                continue
            text = split(line.text, room, cost)[0].rstrip()
            line = replace(line, text=text, cost=cost(text), whole=False)
        packed.lines.append(line)
        packed.scores.append(score)
        packed.tokens = budget - room + line.cost
        headings.add(line.heading)
        shown |= line.claims
        texts.add((line.heading, line.text))
        if len(packed.lines) == most or budget - packed.tokens < SMALLEST_LINE:
            break
    return packed

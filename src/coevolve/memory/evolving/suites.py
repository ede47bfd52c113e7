"""The suites that ship with the memory, and what a suite of questions should cover."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from coevolve.memory.evolving.questions import KnowledgeBase
from coevolve.memory.language.stage_metrics import STAGE_METRICS

FOLDER = Path(__file__).with_name("suite")
LANGUAGE_FOLDER = Path(__file__).parents[1] / "language" / "suites"
# A run keeps the edition that it began with, because its cases may not change. Each later one adds a file.
EDITION = 2

LARGE, LARGE_FACTS = "large", 100
WANTED = {
    "simple_retrieval": 20,
    "multi_entity": 15,
    "multi_hop": 15,
    "ambiguous": 10,
    "temporal": 10,
    "conflicting": 10,
    LARGE: 10,
}
_ALIASES = {"simple": "simple_retrieval", "single_hop": "simple_retrieval", "conflict": "conflicting"}
_SENTENCE = re.compile(r"\w[^.!?\n]*")


def shipped_cases(component: str | None) -> Path:
    """The cases for one language stage alone, or with None the questions."""
    return LANGUAGE_FOLDER / f"{component}.jsonl" if component else FOLDER / "cases.jsonl"


def shipped_files(named: set[str], edition: int = EDITION) -> tuple[list[Path], dict[str, Path]]:
    """The files of cases and the knowledge bases for a task that gives no cases, and evolves these components."""
    if len(named) == 1 and named <= STAGE_METRICS.keys():
        return [shipped_cases(next(iter(named)))], {}
    cases = [shipped_cases(None), *(FOLDER / f"cases_{number}.jsonl" for number in range(2, edition + 1))]
    return cases, {path.stem: path for path in sorted((FOLDER / "knowledge").glob("*.jsonl"))}


def shortfall(cases: Iterable[tuple[str, KnowledgeBase]]) -> dict[str, int]:
    """How many more cases each category needs. A case is large by the size of its knowledge base, not by its label."""
    counts: Counter[str] = Counter()
    sizes: dict[str, int] = {}
    for category, base in cases:
        name = re.sub(r"\W+", "_", category.strip().lower())
        counts[_ALIASES.get(name, name)] += name != LARGE
        if base.id not in sizes:
            sizes[base.id] = sum(len(_SENTENCE.findall(source.text)) for source in base.sources)
        counts[LARGE] += sizes[base.id] >= LARGE_FACTS
    return {name: wanted - counts[name] for name, wanted in WANTED.items() if counts[name] < wanted}


def described(missing: dict[str, int]) -> str:
    names = {LARGE: f"with {LARGE_FACTS} facts or more"}
    return ", ".join(f"{count} {names.get(name, name)} (of {WANTED[name]})" for name, count in missing.items())

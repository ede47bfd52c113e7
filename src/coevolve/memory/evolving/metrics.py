"""How good a context is. Only what was really packed counts."""

from collections.abc import Sequence
from functools import lru_cache

from coevolve.memory.evolving.questions import QuestionCase, key_terms
from coevolve.memory.retrieval.packing import ContextLine, Packed
from coevolve.memory.words import terms, words

RETRIEVAL_METRICS = ("retrieval_recall", "retrieval_precision", "context_efficiency", "context_tokens")


def retrieval_metrics(case: QuestionCase, packed: Packed) -> tuple[dict[str, float], str]:
    """The metrics, and a line of feedback. Where the case names its evidence, that alone decides."""
    missing, useful, count = _by_evidence(case, packed.lines) if case.evidence else _by_wording(case, packed.lines)
    recall = 1 - len(missing) / count
    metrics = {
        "retrieval_recall": recall,
        "retrieval_precision": useful / len(packed.lines) if packed.lines else 0.0,
        "context_efficiency": 1000 * recall / packed.tokens if packed.tokens else 0.0,
        "context_tokens": packed.tokens,
    }
    return metrics, f"Not in the context: {'; '.join(missing)}." if missing else ""


def forbidden_in(case: QuestionCase, packed: Packed) -> list[str]:
    """What a line marks as past or earlier would mislead no reader, and so does not count."""
    said = f" {' '.join(words(' '.join(map(_current, packed.lines))))} " if case.forbidden else ""
    return [phrase for phrase in case.forbidden if f" {' '.join(words(phrase))} " in said]


def _current(line: ContextLine) -> str:
    if line.note and len(line.past) == len(line.passage.spans):
        return ""
    text = line.text.removesuffix(line.note)
    for sentence in line.past:
        text = text.replace(sentence, "")
    return f"{line.heading} {text}"


def _by_evidence(case: QuestionCase, lines: Sequence[ContextLine]) -> tuple[list[str], int, int]:
    """A source counts if it is shown whole. Triples or a part of it count only where they keep its words of the
    answer, so for a source that holds none, they never do."""
    drawn = [line for line in lines if not case.evidence.keys().isdisjoint(line.sources)]
    missing = []
    for source, answer in case.evidence.items():
        own = [line for line in drawn if source in line.sources]
        if not any(line.whole for line in own) and not (answer and answer <= {t for line in own for t in _terms(line)}):
            missing.append(source)
    return missing, len(drawn), len(case.evidence)


def _by_wording(case: QuestionCase, lines: Sequence[ContextLine]) -> tuple[list[str], int, int]:
    """A needed phrase is there when the lines from one passage hold all its words."""
    by_passage: dict[int, set[str]] = {}
    for line in lines:
        by_passage.setdefault(line.order[0], set()).update(_terms(line))
    missing, useful = [], set()
    for wordings in case.needed:
        wanted = [key_terms(wording) for wording in wordings]
        holders = {passage for passage, held in by_passage.items() if any(each <= held for each in wanted)}
        useful |= holders
        missing += [] if holders else [wordings[0]]
    return missing, sum(line.order[0] in useful for line in lines), len(case.needed)


def _terms(line: ContextLine) -> frozenset[str]:
    return _terms_of(f"{line.heading} {line.text.removesuffix(line.note)}")


@lru_cache(maxsize=1 << 14)
def _terms_of(text: str) -> frozenset[str]:
    return frozenset([*terms(text), *words(text)])

"""Leakage: a rewrite that copies from the training cases would raise the training score, and no other."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from coevolve.tuning.cases import EXPECTATION, DataCase
from coevolve.tuning.evidence import fields_of

# This many words in a row, shared with a case, are no coincidence.
COPIED_WORDS = 8
# Shorter texts are common phrases, unless they are what the case expects.
FEWEST_WORDS = 4
# A field holds class labels if at least this share of the cases have the same value as another.
REPEATED_SHARE = 0.1
IDENTIFIER = re.compile(r"[^\W_]+(_[^\W_]+)+")


class Passages:
    """The texts that belong to just one training case. A class label belongs to none, however rare its class is."""

    def __init__(self, train: Sequence[DataCase]) -> None:
        self._label_fields = _label_fields(train)
        self._owners = Counter(passage for case in train for passage in self._of(case))

    def copied(self, rewrite: str, parent: str, shown: Sequence[DataCase]) -> str | None:
        """A passage of the cases `shown` that the rewrite has and its parent had not."""
        new, old = (f" {' '.join(_words(text))} " for text in (rewrite, parent))
        own = sorted(passage for case in shown for passage in self._of(case) if self._owners[passage] == 1)
        return next((passage for passage in own if f" {passage} " in new and f" {passage} " not in old), None)

    def _of(self, case: DataCase) -> set[str]:
        """The case's short texts whole, and every run of words from its long ones."""
        found = set()
        for name, text in fields_of(case).items():
            words = _words(text)
            if len(words) < COPIED_WORDS and (name in self._label_fields or IDENTIFIER.fullmatch(text)):
                continue
            expected = name in EXPECTATION or name == "answer"
            if len(words) >= FEWEST_WORDS or (expected and len(" ".join(words)) >= 4):
                starts = range(max(1, len(words) - COPIED_WORDS + 1))
                found |= {" ".join(words[start : start + COPIED_WORDS]) for start in starts}
        return found


def _label_fields(train: Sequence[DataCase]) -> set[str]:
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for case in {case.original: case for case in train}.values():
        for name, text in fields_of(case).items():
            values[name][text] += 1
    repeated = {name: sum(count for count in counts.values() if count > 1) for name, counts in values.items()}
    return {name for name, counts in values.items() if repeated[name] >= REPEATED_SHARE * counts.total()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())

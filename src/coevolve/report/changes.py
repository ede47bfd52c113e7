"""What a run changed: from its start to its best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coevolve.core.candidate import Candidate
from coevolve.report.candidates import changed_values, diff, text_of, unified

# Values that are longer than this read better as a diff than side by side.
SHORT = 60
# What a repository task leaves in best/. Its reader wants that, and not the candidate that it was made from.
PATCH, TESTS = "change.patch", "test_evolved.py"


@dataclass(frozen=True)
class Changes:
    """`values` are parameters with their values before and after, and `diffs` are unified diffs by what they are of.
    `text` is shown whole, and `note` says what it is, or why there is nothing to show."""

    values: Sequence[tuple[str, str, str]] = ()
    diffs: Sequence[tuple[str, str]] = ()
    text: str = ""
    note: str = ""


def delivered(files: Mapping[str, str]) -> Changes | None:
    """A repository task's patch or tests, from the files of best/."""
    if PATCH in files:
        return Changes(diffs=[("", files[PATCH].rstrip("\n"))], note=f"The patch is best/{PATCH}.")
    if TESTS in files:
        return Changes(text=files[TESTS].rstrip("\n"), note=f"These tests are best/{TESTS}.")
    return None


def changes(start: Candidate | None, best: Candidate | None, *, finished: bool) -> Changes:
    if best is None:
        return Changes(note="Nothing: no candidate was valid." if finished else "Nothing yet: no candidate is valid.")
    if start is None:
        return Changes(text=text_of(best), note=f"There was no seed. This is the best {best.track}.")
    if start == best:
        return Changes(note="Nothing: the start is still the best." if finished else "Nothing yet: the start leads.")
    if best.normalised is not None:
        return Changes(diffs=[("", diff(start, best))])
    values, diffs = [], []
    for name, before, after in changed_values(start, best):
        if max(len(before), len(after)) > SHORT or "\n" in before + after:
            diffs.append((name, unified(before, after, "start", "best", context=3)))
        else:
            values.append((name, before, after))
    return Changes(values, diffs)

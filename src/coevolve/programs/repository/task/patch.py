"""A changed source as its file would be saved, and as a patch for `git apply`."""

import re
from difflib import SequenceMatcher, unified_diff

from coevolve.authoring.markers import lines_of
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.task.target import BOM, Target

NO_LINE_END = "\n\\ No newline at end of file\n"


def as_saved(target: Target, source: str) -> str:
    """Unchanged lines keep their own ends, and the others get the file's usual one."""
    saved = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", target.saved.removeprefix(BOM))
    usual = "\r\n" if 2 * target.saved.count("\r\n") > len(saved) else "\n"
    new, parts = lines_of(source), [BOM] if target.saved.startswith(BOM) else []
    for kind, start, stop, low, high in _opcodes(target.source, source):
        parts += saved[start:stop] if kind == "equal" else [line.replace("\n", usual) for line in new[low:high]]
    return "".join(parts)


def with_source(project: Project, target: Target, source: str) -> Project:
    """The project with this version of the target's file."""
    return project.with_files({target.path: as_saved(target, source).encode()})


def patch(target: Target, source: str) -> str:
    """Empty where nothing changed."""
    old, new = lines_of(target.saved), lines_of(as_saved(target, source))
    end = "\t" if " " in target.path else ""  # As git marks the end of such a name.
    lines = unified_diff(old, new, f"a/{target.path}{end}", f"b/{target.path}{end}")
    return "".join(line if line.endswith("\n") else line + NO_LINE_END for line in lines)


def changed_lines(old: str, new: str) -> tuple[list[int], list[int]]:
    """The lines that went, and those that came, counted from 1."""
    changes = [each for each in _opcodes(old, new) if each[0] != "equal"]
    went = [line + 1 for _, start, stop, _, _ in changes for line in range(start, stop)]
    return went, [line + 1 for *_, low, high in changes for line in range(low, high)]


def _in_common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


def _opcodes(old: str, new: str) -> list[tuple[str, int, int, int, int]]:
    """The common head and tail are taken off first: they are most of a long file, and matching is quadratic."""
    before, after = lines_of(old), lines_of(new)
    head = _in_common(before, after)
    tail = _in_common(before[head:][::-1], after[head:][::-1])
    ends = len(before) - tail, len(after) - tail
    middle = SequenceMatcher(None, before[head : ends[0]], after[head : ends[1]], autojunk=False).get_opcodes()
    moved = [(kind, a + head, b + head, c + head, d + head) for kind, a, b, c, d in middle]
    return [("equal", 0, head, 0, head), *moved, ("equal", ends[0], len(before), ends[1], len(after))]

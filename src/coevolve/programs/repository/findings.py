"""From scripts that differ to findings: replayed, shrunk, traced to their cause, and one of each kind."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from coevolve.programs.repository.arguments import Arguments
from coevolve.programs.repository.comparison import HANGS, HASH_SEEDS, REPLAY_SECONDS, Difference, difference, replays
from coevolve.programs.repository.expressions import Call, Member, Name
from coevolve.programs.repository.focus import Aim
from coevolve.programs.repository.script import Script, Step
from coevolve.programs.repository.shrinking import shrink
from coevolve.programs.repository.sides import Meeting, Sides

PRIVATE = "it goes round the public API"
BOTH_RAISE = "both sides raise"
NEW_API = "it uses what the base does not have"
UNUSUAL = "no test or hint uses such a value"
MOST_OF_A_CAUSE, MOST_SUSPECTS, MOST_SORTED = 3, 8, 150
SLOWDOWN = 100  # The working tree "does not finish" only if it is at least this many times slower.
_STATE = ("state",)
_MISSING = re.compile(
    r"raises (ImportError|ModuleNotFoundError|TypeError: .*(unexpected keyword|positional argument|takes no arg))"
)

Look = tuple[str, frozenset[Aim], tuple[str, ...]]
"""A difference before it is examined: why it would be apart, the changes run, and how each side ends."""


@dataclass(frozen=True, slots=True)
class Finding:
    """`functions` are the labels of the changes that cause it. `apart` is "" if a maintainer would care, and
    otherwise why it fails no build."""

    script: Script
    difference: Difference
    functions: tuple[str, ...]
    apart: str = ""


class Findings:
    """Examining a difference costs as much as a thousand inputs, so those that look alike are examined ever more
    rarely. `causes` are the changes behind the findings that count."""

    def __init__(self, sides: Sides, arguments: Arguments) -> None:
        self.sides, self.arguments = sides, arguments
        self.found: list[Finding] = []
        self.causes: set[Aim] = set()
        self._groups: set[Hashable] = set()
        self._examined: Counter[Hashable] = Counter()
        self._offered: Counter[Hashable] = Counter()

    def examine(self, meetings: Sequence[Meeting], seconds: float) -> Iterator[Finding]:
        """The new findings among meetings that differ. `seconds` is what each script was allowed."""
        alike: dict[Look, list[Meeting]] = {}
        differing = [(meeting, found) for meeting in meetings if (found := meeting.difference)]
        differing.sort(key=lambda each: _priority(*each))
        for meeting, found in differing[:MOST_SORTED]:
            if meeting.after.finished or meeting.before.seconds * SLOWDOWN < REPLAY_SECONDS:
                apart = self.why_apart(meeting.script, found)
                look: Look = (apart, meeting.ran or meeting.entered, () if apart else _broadly(found))
                alike.setdefault(look, []).append(meeting)
        for look, group in sorted(alike.items(), key=lambda each: (bool(each[0][0]), each[0][2] == _STATE)):
            self._offered[look] += 1
            is_minor = bool(look[0]) or look[2] == _STATE
            is_settled = bool(look[1]) and look[1] <= self.causes and (is_minor or self._examined[look])
            if not is_settled and self._offered[look] >= (8 if look[0] else 2) ** self._examined[look]:
                yield from self._examine(look, group[:6], seconds)

    def why_apart(self, script: Script, found: Difference) -> str:
        if not script.public:
            return PRIVATE
        if not found.one_returns:
            return BOTH_RAISE
        if _MISSING.match(found.outcomes[0]) or self._is_new_member(found):
            return NEW_API
        misused = not {"TypeError", "AttributeError"}.isdisjoint(found.kinds)
        return UNUSUAL if self.arguments.is_unusual(script, misused=misused) else ""

    def _is_new_member(self, found: Difference) -> bool:
        missing = re.match(r"raises AttributeError: .* has no attribute \\?'(\w+)", found.outcomes[0])
        return bool(missing and f".{missing[1]}" in found.call)

    def _examine(self, look: Look, group: list[Meeting], seconds: float) -> Iterator[Finding]:
        apart, suspects, kinds = look
        if not suspects <= self.causes or apart:
            for cause in sorted(suspects & self.causes, key=lambda aim: aim.change.label):
                explained = self.sides.explains(cause, group, seconds) if group else []
                group = [meeting for meeting, known in zip(group, explained, strict=True) if not known]
        if not group:
            return
        self._examined[look] += 1
        replayed = self._replayed([meeting.script for meeting in group[: 1 if HANGS in kinds else None]], ())
        if not replayed:
            return
        small = self._shrunk(replayed[0], apart, seconds)
        for meeting in self._replayed([self._plainest(small, seconds).script, replayed[0].script])[:1]:
            if finding := self._finding(meeting):
                yield finding

    def _replayed(self, scripts: Sequence[Script], hash_seeds: Sequence[int] = HASH_SEEDS) -> list[Meeting]:
        """Those that differ in fresh processes too, in an outcome that the base gives alike each time."""
        meetings = [each for each in self.sides.meet(scripts, REPLAY_SECONDS, fresh=True) if each.difference]
        runs = replays(self.sides.base, [each.script for each in meetings], hash_seeds)
        steady = []
        for meeting, (again, varying) in zip(meetings, runs, strict=True):
            outcomes = enumerate(zip(meeting.before.outcomes, again.outcomes, strict=False))
            kept = tuple(old if old == new and at not in varying else "" for at, (old, new) in outcomes)
            if meeting.after.finished or not varying:
                steady.append(replace(meeting, before=replace(meeting.before, outcomes=kept)))
        return [each for each in steady if each.difference]

    def _shrunk(self, meeting: Meeting, apart: str, seconds: float) -> Meeting:
        first = meeting.difference
        assert first
        smallest = meeting

        def first_failing(scripts: Sequence[Script]) -> int | None:
            nonlocal smallest
            for at, each in enumerate(self.sides.meet(scripts, seconds)):
                found = each.difference
                if (
                    found
                    and _broadly(found) == _broadly(first)
                    and found.kinds == first.kinds
                    and self.why_apart(each.script, found) in ("", apart)
                ):
                    smallest = each
                    return at
            return None

        shrink(meeting.script, first_failing, rounds=3 if HANGS in first.kinds else 10 if apart else 30)
        return smallest

    def _plainest(self, meeting: Meeting, seconds: float) -> Meeting:
        """Where two objects differ, a reading of them that is plain data, and differs too."""
        found, script = meeting.difference, meeting.script
        if not found or not found.at or found.kinds != ("returns", "returns") or is_literal(found.outcomes[0]):
            return meeting
        at = found.at - 1
        value = script.steps[at].value if at < len(script.steps) else Name(found.call)
        readings: list[Call | Member] = [Call(Name(function), (value,)) for function in ("repr", "str")]
        readings += [Member(value, name) for name in dict.fromkeys(re.findall(r" ([a-zA-Z]\w*)=", found.outcomes[0]))]
        scripts = [Script((*script.steps[:at], Step(reading))) for reading in readings[:20]]
        for each in self.sides.meet(scripts, seconds):
            if (plain := each.difference) and all(map(is_literal, plain.outcomes)) and " at 0x" not in plain.before:
                return each
        return meeting

    def _finding(self, meeting: Meeting) -> Finding | None:
        found = difference(meeting.script, meeting.before, meeting.after)
        assert found
        causes, apart = self._blamed(meeting), self.why_apart(meeting.script, found)
        labels = tuple(sorted(aim.change.label for aim in causes))
        group = labels, apart, () if apart else (*found.kinds, _is_in_state(found))
        is_full = sum(each.functions == labels and not each.apart for each in self.found) >= MOST_OF_A_CAUSE
        if group in self._groups or is_full or (apart and set(causes) <= self.causes):
            return None
        self._groups.add(group)
        self.causes.update(() if apart else causes)
        self.found.append(Finding(meeting.script, found, labels, apart))
        return self.found[-1]

    def _blamed(self, meeting: Meeting) -> list[Aim]:
        """The changes without any one of which the difference goes. Failing that, all that ran."""
        aims = self.sides.focus.aims
        ran = [aim for aim in aims if aim in (meeting.ran or meeting.entered)]
        untraced = [aim for aim in aims if aim not in ran and (aim in meeting.entered or not aim.change.is_function)]
        suspects = [aim for aim in (*ran, *untraced) if not aim.is_added] or ran or list(aims)
        if len(suspects) == 1:
            return suspects
        needed = [aim for aim in suspects[:MOST_SUSPECTS] if self.sides.explains(aim, [meeting], REPLAY_SECONDS)[0]]
        return needed or [aim for aim in ran if aim.is_listed and not aim.is_added] or ran or suspects


def is_literal(outcome: str) -> bool:
    """Whether it is plain data, or an iterator over that."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        ast.literal_eval(outcome[5:-1] if outcome.startswith("iter([") else outcome)
        return True
    return False


def _priority(meeting: Meeting, found: Difference) -> tuple[bool, bool, bool, int]:
    return not meeting.script.public, not found.one_returns, _is_in_state(found), len(meeting.script.text)


def _broadly(found: Difference) -> tuple[str, ...]:
    if _is_in_state(found):
        return _STATE
    return tuple(kind if kind in ("returns", HANGS) else "raises" for kind in found.kinds)


def _is_in_state(found: Difference) -> bool:
    """Whether it lies within an object. A result that is plain data shows better what a user would notice."""
    return all(outcome.startswith("<") for outcome in found.outcomes)

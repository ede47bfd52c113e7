"""Mutation of whole scripts: their data and options, and which calls they make in which order."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import Any

from coevolve.programs.repository.arguments import Arguments, standing_alone
from coevolve.programs.repository.dictionary import Dictionary
from coevolve.programs.repository.expressions import Call, Member, Name, children, rebuilt, substituted, walk
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.recording import Recording
from coevolve.programs.repository.script import Script, Step
from coevolve.programs.repository.surface import Parameter, Signature
from coevolve.programs.repository.synthesis import USES
from coevolve.programs.repository.texts import without_each_token
from coevolve.programs.repository.values import ValueMutator

MOST_STEPS, LONGEST_TEXT, MOST_USES = 14, 6000, 2000
_OBJECT = Name("_object")
_NEARNESS = (40, 12, 5, 2, 2)  # The weight of a function, by its distance from the change.
_CALL = Signature("__call__", (Parameter("x", "VAR_POSITIONAL", "", ""),), ("", 0), kind="method")
_WORD = re.compile(r"\w+")


class ScriptMutator:
    """All its randomness comes from `rng`."""

    def __init__(self, recording: Recording, focus: Focus, rng: Random) -> None:
        self.rng, self.api = rng, recording.api
        self.arguments = Arguments(self.api, (case.script for case in recording.cases))
        self._distances = {(each.path, line): far for each, far in focus.callers.items() for line in each.lines}
        members = [member for cls in self.api.classes.values() for member in cls.members]
        self._entries = [each for each in (*self.api.functions, *members) if each.place in self._distances]
        near = [each for each in self._entries if self._distances[each.place] <= 1]
        keywords = [each for signature in near for each in signature.parameters if each.default]
        self.values = ValueMutator(self.arguments, Dictionary.of(focus, self.api), keywords, rng)
        self.synthesis = self.values.synthesis
        self._members: dict[str, tuple[list[Signature], list[int]]] = {}
        self._uses: dict[str, list[Step]] = {}

    def learn_uses(self, script: Script, types: Sequence[str], *, near: bool) -> None:
        """How a recorded script uses its objects, so that other scripts can do the same with theirs."""
        for at, (step, kind) in enumerate(zip(script.steps, types, strict=False)):
            users = [
                n
                for n, each in enumerate(script.steps)
                if n > at and any(name.id == step.target for name in each.names)
            ]
            if users and len(uses := self._uses.setdefault(kind, [])) < MOST_USES:
                alone = standing_alone(script.with_steps(at, Step(_OBJECT, step.target)))
                uses += [Step(alone[n], is_statement=script.steps[n].is_statement) for n in users] * (4 if near else 1)

    def learn_witness(self, script: Script) -> None:
        """Values that show a difference which does not count, as in a private helper, may show one that does."""
        for leaf in _leaves(script):
            self.values.witnesses.setdefault(type(leaf), deque(maxlen=100)).append(leaf)

    def vary(self, script: Script, types: Sequence[str] = ()) -> Script:
        """`types` are those of its steps' values, as an observation gives them."""
        rng = self.rng
        self.values.pool.nearby[:] = _leaves(script)
        child, roll = script, rng.random()
        objects = [
            (at, name)
            for at, name in enumerate(types)
            if name in self.api.classes or name in self._uses or name == "function"
        ]
        if objects and roll < 0.22:
            child = self._with_use(script, *rng.choice(objects))
        elif len(script.steps) > 1 and roll < 0.32:
            child = self._reordered(script)
        elif roll > 0.97:
            child = self._redirected(script)
        elif roll > 0.94:
            child = self._all_alike(script)
        for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 4)) - (child is not script)):
            child = self._with_other_data(child)
        return child if len(child.steps) <= MOST_STEPS and len(child.text) <= LONGEST_TEXT else script

    def fresh(self) -> Script | None:
        """A call of something near the change, public if there is such a thing."""
        if not self._entries:
            return None
        [entry] = self.rng.choices(
            self._entries, [self._weight(each) * (9 if each.public else 1) for each in self._entries]
        )
        if not entry.owner:
            return Script((Step(self.synthesis.call(Name(entry.name, (entry.need,)), entry)),))
        made = self.synthesis.instance(entry.owner)
        if not _is_usable(entry):
            return Script((Step(made),))
        name = _variable(entry.owner)
        like = self.synthesis.instance(entry.owner)
        return Script((Step(made, name + "1"), self.synthesis.use(Name(name + "1"), entry, like)))

    def _weight(self, signature: Signature) -> int:
        return _NEARNESS[self._distances[signature.place]] if signature.place in self._distances else 1

    def _with_other_data(self, script: Script) -> Script:
        steps = script.steps
        [at] = self.rng.choices(range(len(steps)), [_worth(step) for step in steps]) if len(steps) > 1 else [0]
        return script.with_steps(at, self._varied(steps[at]))

    def _varied(self, step: Step) -> Step:
        return Step(self.values.nearby(step.value, ("", "")), step.target, step.is_statement)

    def _with_use(self, script: Script, at: int, cls: str) -> Script:
        """One more step on the object that a step gives: a use of one of its members, or one that a test makes."""
        rng, step = self.rng, script.steps[at]
        name = step.target or script.unused_name(_variable(cls))
        members, weights = self._members_of(cls)
        if cls in self._uses and (not members or rng.random() < 0.5):
            use = rng.choice(self._uses[cls])
            use = Step(substituted(use.value, {_OBJECT.id: Name(name)}), is_statement=use.is_statement)
        elif members:
            [member] = rng.choices(members, weights)
            like = self.values.nearby(standing_alone(script)[at], ("", "")) if member.name in USES else None
            use = self.synthesis.use(Name(name), member, like)
        else:
            return script
        place = rng.choice((len(script.steps), rng.randint(at + 1, len(script.steps))))
        return script.with_steps(at, Step(step.value, name)).with_steps(place, use, replacing=0)

    def _members_of(self, cls: str) -> tuple[list[Signature], list[int]]:
        if cls not in self._members:
            offered = [_CALL] if cls == "function" else self.api.members(cls)
            usable = [each for each in offered if each.public and _is_usable(each)]
            self._members[cls] = usable, [self._weight(each) for each in usable]
        return self._members[cls]

    def _reordered(self, script: Script) -> Script:
        """A step is dropped, or repeated or moved to a later place."""
        rng, steps = self.rng, script.steps
        at, roll = rng.randrange(len(steps)), rng.random()
        if roll < 0.35 or steps[at].target:
            shorter = script.without([at])
            return shorter if shorter.steps else script
        again = self._varied(steps[at]) if roll < 0.6 else steps[at]
        longer = script.with_steps(rng.randint(at + 1, len(steps)), again, replacing=0)
        return longer.without([at]) if roll > 0.8 else longer

    def _redirected(self, script: Script) -> Script:
        """The same arguments for a function near the change, or for a related class."""
        at = self.rng.randrange(len(script.steps))
        call = script.steps[at].value
        if not isinstance(call, Call) or not isinstance(call.function, Name):
            return script
        if cls := self.api.classes.get(call.name):
            others = [(each.name, each.need) for each in self.api.subclasses(self.rng.choice(cls.bases))]
        else:
            others = [(each.name, each.need) for each in self._entries if each.need and each.public]
        name, need = self.rng.choice(others) if others else (call.name, "")
        return script.with_part(at, (0,), Name(name, (need,))) if need else script

    def _all_alike(self, script: Script) -> Script:
        """One value is changed wherever it stands, which keeps a key or a name in step with its uses."""
        if not self.values.pool.nearby:
            return script
        old = self.rng.choice(self.values.pool.nearby)
        new = self.values.nearby(old, ("", ""))
        return Script(tuple(Step(_swapped(s.value, old, new), s.target, s.is_statement) for s in script.steps))


def watching_arguments(script: Script) -> Script:
    """With a name for each list, set or dictionary that a call is given, so that a change to it is observed."""
    for at in reversed(range(len(script.steps))):
        call = script.steps[at].value
        for place, argument in enumerate(call.arguments if isinstance(call, Call) else (), 1):
            if type(argument) in (list, dict, set):
                name = script.unused_name("data")
                script = script.with_steps(at, Step(argument, name), script.steps[at].with_part((place,), Name(name)))
                at += 1
    return script


def deletions(script: Script) -> Iterator[Script]:
    """Each script that lacks one token of one string: the deterministic stage of a fuzzer."""
    for at, step in enumerate(script.steps):
        for path, part in walk(step.value):
            if type(part) is str:
                yield from (script.with_part(at, path, text) for text in without_each_token(part))


def _is_usable(member: Signature) -> bool:
    return not member.name.startswith("__") or member.name in (*USES, "__call__")


def _variable(cls: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls).strip("_").lower()


def _worth(step: Step) -> float:
    """A step with no data of its own has little to vary."""
    return 0.05 if isinstance(step.value, Member | Name) else 0.3 if step.source.endswith("()") else 1.0


@lru_cache(maxsize=4096)
def _leaves(script: Script) -> list[Any]:
    """Its first numbers and strings, their words, and the lengths of its collections."""
    found: list[Any] = []
    for step in script.steps:
        for _, (_, part) in zip(range(20), walk(step.value), strict=False):
            if type(part) in (int, float, str):
                found += [part, *_WORD.findall(part[:200])[:4]] if type(part) is str else [part]
            if type(part) in (list, tuple, str):
                found.append(len(part))
    return found


def _swapped(value: Any, old: Any, new: Any) -> Any:
    if type(value) is type(old):
        return value.replace(old, new) if type(old) is str and old else new if value == old else value
    parts = children(value)
    return rebuilt(value, [_swapped(part, old, new) for part in parts]) if parts else value

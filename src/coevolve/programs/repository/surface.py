"""What the package offers its users: functions, classes and their signatures, as a recording found them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from coevolve.programs.repository.expressions import Call, Member, Name
from coevolve.programs.repository.script import PRIVATE_MARK


@dataclass(frozen=True, slots=True)
class Parameter:
    """`kind` is as `inspect` names it. `default` is a script that ends with the value, and "" where there is none."""

    name: str
    kind: str
    default: str
    hint: str

    @property
    def is_variadic(self) -> bool:
        return self.kind.startswith("VAR_")


@dataclass(frozen=True, slots=True)
class Signature:
    """Of a function or a class, which `need` imports; or of a member of the class `owner`, whose `kind` is "method",
    "class", "static", "get" or "set". Its code begins at `place`, a path and a line."""

    name: str
    parameters: tuple[Parameter, ...]
    place: tuple[str, int]
    need: str = ""
    kind: str = "function"
    owner: str = ""

    @property
    def public(self) -> bool:
        return not self.need.endswith(PRIVATE_MARK) and (not self.name.startswith("_") or self.name.endswith("__"))

    def names(self, call: Call) -> list[str]:
        """The parameter that each argument goes to."""
        named = [each.name for each in self.parameters if each.kind.startswith("POSITIONAL")]
        rest = next((each.name for each in self.parameters if each.kind == "VAR_POSITIONAL"), "*")
        return [*(named[at] if at < len(named) else rest for at in range(call.positional)), *call.keywords]


@dataclass(frozen=True, slots=True)
class Class:
    """`bases` are the package's own, itself first. `choices` are the members of an enumeration."""

    name: str
    need: str
    bases: tuple[str, ...]
    members: tuple[Signature, ...]
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Api:
    """`constants` and `patterns`, with their flags, are from the tables that the code in focus reads."""

    functions: tuple[Signature, ...] = ()
    classes: Mapping[str, Class] = field(default_factory=dict)
    constants: tuple[str | int | float, ...] = ()
    patterns: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, survey: Mapping[str, Any]) -> "Api":
        classes = {}
        for each in survey["classes"]:
            members = tuple(_signature(member, each["name"]) for member in each["members"])
            classes[each["name"]] = Class(
                each["name"], each["need"], tuple(each["bases"]), members, tuple(each["choices"])
            )
        functions = tuple(_signature(each, "") for each in survey["functions"])
        return cls(functions, classes, tuple(survey["constants"]), survey["patterns"])

    def signature(self, call: Call) -> Signature | None:
        """A method is known by its name alone. Of several, it is the first that takes the call's keywords."""
        if isinstance(call.function, Name):
            options = self._by_need.get(call.function.needs[-1], []) if call.function.needs else []
        else:
            options = self._by_name.get(call.name, []) if isinstance(call.function, Member) else []
        if len(options) > 1:
            wanted = set(call.keywords)
            for each in options:
                if len(each.parameters) >= len(call.arguments) and wanted <= {p.name for p in each.parameters}:
                    return each
        return options[0] if options else None

    def members(self, name: str) -> Iterator[Signature]:
        """Of a class, with those that it inherits."""
        for base in self.classes[name].bases if name in self.classes else ():
            yield from self.classes[base].members if base in self.classes else ()

    def subclasses(self, name: str) -> list[Class]:
        return [each for each in self.classes.values() if name in each.bases]

    def constructor(self, name: str) -> Signature | None:
        return self._by_need.get(self.classes[name].need, [None])[0] if name in self.classes else None

    @cached_property
    def _by_need(self) -> dict[str, list[Signature]]:
        return {each.need: [each] for each in self.functions}

    @cached_property
    def _by_name(self) -> dict[str, list[Signature]]:
        found: dict[str, list[Signature]] = {}
        for each in (*(member for cls in self.classes.values() for member in cls.members), *self.functions):
            found.setdefault(each.name, []).append(each)
        return found


def _signature(found: Mapping[str, Any], owner: str) -> Signature:
    parameters = tuple(Parameter(*each) for each in found["parameters"])
    path, line = found["place"]
    return Signature(
        found["name"], parameters, (path, line), found.get("need", ""), found.get("kind", "function"), owner
    )

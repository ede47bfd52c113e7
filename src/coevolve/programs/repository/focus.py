"""What a search aims at: each change with the lines that show it has run, and the code around it."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from coevolve.programs.repository.changes import Change, Definition, Region
from coevolve.programs.repository.neighbours import callees, callers, users
from coevolve.programs.repository.project import Project

MOST_GUIDES = 30  # Of callers, and of callees. Each traced line takes about as long again as it does untraced.
_HOPS = 3  # From a constant, through those that are built from it, to a function.


@dataclass(frozen=True, eq=False)
class Aim:
    """A change, and its regions on each side. Those of a constant are the functions that read it."""

    change: Change
    before: tuple[Region, ...]
    after: tuple[Region, ...]

    @property
    def is_added(self) -> bool:
        return self.change.old is None and self.change.new is not None

    @property
    def is_listed(self) -> bool:
        """Imports, and new or dropped constants, are listed only if they cause a difference."""
        old, new = self.change.old, self.change.new
        is_import = new is not None and all(isinstance(node, ast.Import | ast.ImportFrom) for node in new.nodes)
        return self.change.is_function or ((old is None) == (new is None) and not is_import)


@dataclass(frozen=True, slots=True)
class Focus:
    """`callers` has the distance of each definition of the base that leads to a change. `guides` are those and the
    callees, as regions whose coverage only steers."""

    aims: tuple[Aim, ...]
    callers: dict[Definition, int]
    callees: tuple[Definition, ...]

    @classmethod
    def of(cls, base: Project, head: Project, changes: Sequence[Change]) -> "Focus":
        aims = tuple(
            Aim(each, _regions(base, each.old, each.before), _regions(head, each.new, each.after)) for each in changes
        )
        return cls.around(base, [region for aim in aims for region in (*aim.before, aim.change.before)], aims)

    @classmethod
    def around(cls, project: Project, regions: Sequence[Region], aims: tuple[Aim, ...] = ()) -> "Focus":
        distances = callers(project, regions)
        used = callees(project, [each for each, distance in distances.items() if not distance])
        return cls(aims, distances, tuple(used))

    @property
    def is_traced(self) -> bool:
        """Whether a script has to enter a traced function of the base to meet a change."""
        return all(
            aim.before
            or (aim.is_added and "." not in aim.change.name)
            or (not aim.change.is_function and not aim.is_listed)
            for aim in self.aims
        )

    @property
    def before(self) -> list[Region]:
        """For a change that no function shows, its file is still to be imported."""
        own = [region for aim in self.aims for region in aim.before]
        files = [Region(aim.change.path, aim.change.name, frozenset(), frozenset({0})) for aim in self.aims]
        return [*own, *files]

    @property
    def after(self) -> list[Region]:
        own = [region for aim in self.aims for region in aim.after]
        return [*own, *(region for region in self.before if not region.lines)]

    @property
    def guides(self) -> list[Region]:
        near = [each for each, distance in self.callers.items() if 0 < distance <= 2 and each.is_function]
        used = [each for each in self.callees if each.is_function]
        chosen = (*near[:MOST_GUIDES], *used[:MOST_GUIDES])
        return [Region(each.path, each.name, each.lines, frozenset()) for each in chosen]


def _regions(project: Project, definition: Definition | None, own: Region) -> tuple[Region, ...]:
    if definition is None or (definition.is_function and not _is_computed_once(definition)):
        return (own,) if definition else ()
    names, readers = {definition.bare_name}, list[Definition]()
    for _ in range(_HOPS):
        readers = users(project, names)
        names |= {each.bare_name for each in readers if not each.is_function}
    regions = [own] if definition.is_function else []
    for each in [each for each in readers if each.is_function and each is not definition][:MOST_GUIDES]:
        reading = {line for name in names for line in each.mentions.get(name, ())}
        changed = frozenset(lines[0] for _, lines in each.statements if not reading.isdisjoint(lines))
        regions.append(Region(each.path, each.name, each.lines, changed or each.region().changed))
    return tuple(regions)


def _is_computed_once(function: Definition) -> bool:
    """A cached function with no parameters is entered once in a process, and is then read as a constant is."""
    return any(
        isinstance(node, ast.FunctionDef)
        and not ast.unparse(node.args)
        and any("cache" in ast.unparse(each) for each in node.decorator_list)
        for node in function.nodes
    )

"""Which definitions lead to the code in focus, and which it uses. A static call graph by name: it only guides."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from coevolve.core.errors import InputError
from coevolve.programs.repository.changes import Definition, Region, definitions
from coevolve.programs.repository.project import Project

FARTHEST = 4
MOST_USERS = 60  # Of one step outwards. A name such as `get` would otherwise draw in the whole package.


def callers(project: Project, regions: Iterable[Region]) -> dict[Definition, int]:
    """The definitions of the regions at distance 0, their users at 1, and so on. Nearest first."""
    frontier = [each for r in regions if (each := _readable(project, r.path).get(r.name))]
    distances = dict.fromkeys(frontier, 0)
    for distance in range(1, FARTHEST + 1):
        home = {each.path for each in frontier}
        found = [each for each in users(project, {called_as(each) for each in frontier}) if each not in distances]
        frontier = sorted(found, key=lambda each: each.path not in home)[:MOST_USERS]
        distances |= dict.fromkeys(frontier, distance)
    return distances


def callees(project: Project, used_by: Collection[Definition]) -> list[Definition]:
    """Those of their own files first."""
    names = {name for each in used_by for name in each.mentions}
    home = {each.path for each in used_by}
    paths = sorted(project.layout.sources, key=lambda path: path not in home)
    wanted = [path for path in paths if any(f"def {name}(".encode() in project.files[path] for name in names)]
    found = [each for path in dict.fromkeys([*sorted(home), *wanted[:8]]) for each in _readable(project, path).values()]
    return [each for each in found if each.bare_name in names and each not in used_by]


def users(project: Project, names: Collection[str]) -> list[Definition]:
    paths = [path for path in project.layout.sources if any(name.encode() in project.files[path] for name in names)]
    found = [each for path in paths for each in _readable(project, path).values()]
    near = [each for each in found if any(name in each.text for name in names)]
    return [each for each in near if not each.mentions.keys().isdisjoint(names)]


def called_as(definition: Definition) -> str:
    """A special method is reached through the name of its class."""
    *owners, name = definition.name.split(".")
    return owners[-1] if owners and name.startswith(("__", "<")) and name.endswith(("__", ">")) else name


def _readable(project: Project, path: str) -> dict[str, Definition]:
    with suppress(InputError):
        return definitions(project, path) if path.endswith(".py") else {}
    return {}

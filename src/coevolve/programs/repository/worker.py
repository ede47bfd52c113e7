"""A process in the sandbox that has one snapshot of the package imported, and observes scripts."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from coevolve.core.errors import InputError
from coevolve.core.text import clipped
from coevolve.programs.repository.changes import Region
from coevolve.programs.repository.guests.describing import MOST_ITEMS
from coevolve.programs.repository.guests.observing import LINE_BITS
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.script import Script
from coevolve.sandbox.pool import session_here
from coevolve.sandbox.session import Session, SessionEnded

IMPORT_SECONDS = 60.0
_LIFE_SECONDS = 1e6
_LINE = (1 << LINE_BITS) - 1


@dataclass(frozen=True, slots=True)
class Observation:
    """All that a caller can see of a script's run, as texts to compare.

    `outcomes` has one for the preamble, one for each step, and one for each variable at the end. An outcome is the
    value as `guests.describing` gives it, or "raises TYPE: MESSAGE", or "" for a step that was not run. Further lines
    say what it "warns" or "prints". There are none if the script passed a limit on time or memory.
    `types` names the type of each step's value. `arcs` are the moves between traced lines, and `returned` is a checksum
    of what the regions' functions returned. `reached` says that a region with changed lines was entered.
    """

    outcomes: tuple[str, ...] = ()
    types: Sequence[str] = ()
    arcs: frozenset[int] = frozenset()
    returned: int = 0
    seconds: float = 0.0
    reached: bool = False

    @property
    def finished(self) -> bool:
        return bool(self.outcomes)


class Worker:
    """`ignored` names attributes that observations leave out. `seconds` is the CPU time used so far. `problems`
    says why a module does not import, where others do.

    Raises InputError unless the regions' modules import, and do so from the copy.
    """

    def __init__(self, project: Project, regions: Sequence[Region] = (), ignored: Collection[str] = ()) -> None:
        self.project, self.seconds = project, 0.0
        self._paths = list(dict.fromkeys(region.path for region in regions))
        files = []
        for path in self._paths:
            own = [region for region in regions if region.path == path]
            focus = sorted({line for region in own if region.changed for line in region.lines})
            files.append((path, sorted({line for region in own for line in region.lines}), focus))
        # Every call of a function ends with an arc from one of its lines to line 0.
        self._exits = {
            (number << LINE_BITS | line) << LINE_BITS for number, each in enumerate(files) for line in each[2]
        }
        self._plan: dict[str, Any] = {
            "modules": modules_of(project, regions),
            "files": files,
            "ignored": sorted(ignored),
        }
        self._session: Session | None = None
        self._earlier = 0.0
        self.problems: Mapping[str, str] = {}
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(
        self,
        scripts: Sequence[Script],
        *,
        seconds: float = 0.1,
        fresh: bool = False,
        hash_seed: int | None = None,
        seeds: Sequence[int] = (),
        items: int = MOST_ITEMS,
    ) -> list[Observation]:
        """Each script may use so many CPU `seconds`. They share a process, unless `fresh`. `seeds` are those of the
        global random streams, by default 0 for each. Under another `hash_seed`, nothing is traced. An iterator is run
        for so many `items`."""
        if not scripts:
            return []
        cases = [
            ("\n".join(script.preamble), [(step.target, step.source, step.is_statement) for step in script.steps], seed)
            for script, seed in zip(scripts, seeds or [0] * len(scripts), strict=True)
        ]
        request = {"scripts": cases, "seconds": seconds, "fresh": fresh, "hash_seed": hash_seed, "items": items}
        if self._session is None:
            self._start()
        try:
            answer = self._ask(request, IMPORT_SECONDS + len(scripts) * (2 * seconds + 0.2))
            return [self._observation(*each) for each, _ in zip(answer, scripts, strict=True)]
        except (SessionEnded, ValueError, TypeError):
            self.close()
            return [Observation()] * len(scripts)

    def lines(self, observed: Collection[int], path: str) -> set[int]:
        """The lines of a file that these arcs ran."""
        number = self._paths.index(path) if path in self._paths else -1
        return {arc & _LINE for arc in observed if arc >> 2 * LINE_BITS == number} - {0}

    def place(self, arc: int) -> tuple[str, int]:
        """The path and the line that an arc enters. The line is 0 if it leaves a function."""
        return self._paths[arc >> 2 * LINE_BITS], arc & _LINE

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session, self._earlier = None, self.seconds

    def _start(self) -> None:
        self._session = session_here(self.project.command(["-m", "_coevolve.worker"], seconds=_LIFE_SECONDS))
        try:
            try:
                problems = self._ask(self._plan, IMPORT_SECONDS)
            except (SessionEnded, ValueError) as error:
                problems = {name: str(error) for name, _ in self._plan["modules"]}
            refuse_import(self.project, problems, len(self._plan["modules"]))
            self.problems = problems
        except BaseException:
            self.close()
            raise

    def _ask(self, request: Mapping[str, Any], seconds: float) -> Any:
        assert self._session
        used, answer = json.loads(self._session.ask(json.dumps(request).encode(), seconds))
        self.seconds = self._earlier + float(used)
        return answer

    def _observation(self, outcomes: Any, types: Any, arcs: Any, returned: int, microseconds: int) -> Observation:
        reached = not self._exits.isdisjoint(arcs)
        return Observation(tuple(outcomes or ()), types, frozenset(arcs), returned, microseconds / 1e6, reached)


def modules_of(project: Project, regions: Sequence[Region]) -> list[tuple[str, str]]:
    """The name and path of each module that holds a region with changed lines; or with none, of the top-level ones."""
    layout = project.layout
    paths = [region.path for region in regions if region.changed and region.path in layout.sources]
    paths = paths or [path for path in layout.sources if "." not in layout.module(path)]
    return [(layout.module(path), path) for path in dict.fromkeys(paths)]


def refuse_import(project: Project, problems: Mapping[str, str], modules: int) -> None:
    """A module among others may need an optional package. If none imports, nothing can be tried."""
    if problems and len(problems) == modules:
        name, problem = next(iter(problems.items()))
        raise InputError(
            f"{name} does not import from {project.revision} with {project.python.path}: {clipped(problem, 600)}. "
            "Fix that, install what it needs, or give --python the project's interpreter."
        )

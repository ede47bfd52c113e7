"""What a task is about: a function of a repository, with the calls and the tests that reach it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from random import Random

from pydantic import TypeAdapter

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json, content_id
from coevolve.programs.repository.changes import Region, region
from coevolve.programs.repository.comparison import kind_of, steady
from coevolve.programs.repository.focus import Focus
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.recording import Recorded, Recording, record
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import triage
from coevolve.programs.repository.surface import Api
from coevolve.programs.repository.task.target import Target
from coevolve.programs.repository.variation import ScriptMutator
from coevolve.programs.repository.worker import Worker

SURVEY_FORMAT = 1
SAMPLING_SECONDS, WHOLE_SECONDS = 10.0, 120.0
MOST_SCRIPTS, MOST_TESTS, INVENTED = 120, 300, 200


@dataclass(frozen=True)
class Survey:
    """What running the project showed. `scripts` reach the function, and give the same in every run. `tests` reach it,
    always pass, and take `test_seconds`. `key` changes with all that the survey depends on."""

    key: str
    scripts: list[str]
    recorded: list[tuple[str, str, bool]]
    api: Api
    tests: list[str]
    test_seconds: float
    set_aside: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Subject:
    project: Project
    target: Target
    workload: str
    survey: Survey

    @classmethod
    def open(cls, project: Project, place: str, workload: str, known: Sequence[Json] = ()) -> "Subject":
        """`place` is FILE:NAME. The project is run only if none of the `known` surveys fits it. Raises InputError."""
        target = find_target(project, place)
        files = {path: content.decode("latin-1") for path, content in project.files.items() if _bears(project, path)}
        key = content_id(SURVEY_FORMAT, files, project.python.path, project.tests, target.path, target.name, workload)
        for each in known:
            if isinstance(each, Mapping) and each.get("key") == key:
                return cls(project, target, workload, TypeAdapter(Survey).validate_python(each))
        return cls(project, target, workload, _survey(project, target, workload, key))

    def saved(self) -> Json:
        return asdict(self.survey)

    @cached_property
    def regions(self) -> list[Region]:
        return _regions(self.project, self.target)

    @cached_property
    def recording(self) -> Recording:
        cases = [Recorded(Script.parse(text), origin, reaches) for text, origin, reaches in self.survey.recorded]
        return Recording(cases, tuple(self.survey.tests), self.survey.set_aside, self.survey.api)

    @cached_property
    def focus(self) -> Focus:
        return Focus.around(self.project, self.regions[:1])


def find_target(project: Project, place: str) -> Target:
    path, colon, name = place.rpartition(":")
    path = path.removeprefix("./").removeprefix(f"{project.root}/")
    if not colon or not path or not name:
        raise InputError(f"{place} is not FILE:NAME. Write it like pkg/text.py:Document.keywords.", key=["target"])
    if path not in project.layout.sources:
        why = (
            "is a file of tests or tools, not of the package" if path in project.files else f"is not in {project.root}"
        )
        alike = [each for each in project.layout.sources if each.endswith(f"/{path}")]
        raise InputError(f"{path} {why}. {did_you_mean(path, alike or project.layout.sources)}", key=["target"])
    return Target.find(path, name, project.files[path])


def _bears(project: Project, path: str) -> bool:
    """Notes, logs and the like come and go in a working tree without changing what the package does."""
    layout = project.layout
    inside = any(path.startswith(f"{folder}/") for folder in layout.folders)
    return inside or path in layout.sources or path in layout.tests


def _regions(project: Project, target: Target) -> list[Region]:
    """The target's comes first. Its helpers are traced too, but entering one is not reaching the target."""
    own, *helpers = (region(project, target.path, name) for name in target.names)
    return [own, *(Region(each.path, each.name, each.lines, frozenset()) for each in helpers)]


def _survey(project: Project, target: Target, workload: str, key: str) -> Survey:
    """The tests that look nearest are recorded first, and all of them only if those do not reach the target."""
    regions = _regions(project, target)
    recording = record(project, regions[:1], workload=workload, seconds=SAMPLING_SECONDS)
    if not recording.reaching and not any(case.reaches for case in recording.cases):
        recording = record(project, regions[:1], workload=workload, seconds=WHOLE_SECONDS, whole=True)
    with Worker(project, regions) as worker:
        reaching = [case.script for case in recording.cases if case.reaches]
        scripts = _usable(worker, reaching) or _usable(worker, _invented(project, regions, recording), returning=True)
    functions = list(dict.fromkeys(test.partition("[")[0] for test in recording.reaching))
    suite = triage(project, _spread(functions, MOST_TESTS // 3)) if functions else None
    return Survey(
        key=key,
        scripts=[script.text for script in scripts],
        recorded=[(case.script.text, case.origin, case.reaches) for case in recording.cases],
        api=recording.api,
        tests=_spread(suite.passing, MOST_TESTS) if suite else [],
        test_seconds=suite.seconds if suite else 0.0,
        set_aside={**recording.set_aside, **(suite.set_aside if suite else {})},
        notes=list(recording.notes),
    )


def _usable(worker: Worker, scripts: Sequence[Script], *, returning: bool = False) -> list[Script]:
    """Those through the public API, where there are any."""
    public = [script for script in scripts if script.public]
    for group in (public[:MOST_SCRIPTS], [script for script in scripts if script not in public][:MOST_SCRIPTS]):
        usable = [
            script
            for script, seen in zip(group, steady(worker, group, (1,)) if group else (), strict=True)
            if seen and seen.reached and not (returning and any(kind_of(each) != "returns" for each in seen.outcomes))
        ]
        if usable:
            return usable
    return []


def _invented(project: Project, regions: Sequence[Region], recording: Recording) -> list[Script]:
    """Calls made up from signatures and type hints."""
    mutator = ScriptMutator(recording, Focus.around(project, regions[:1]), Random(0))
    return list({script.text: script for _ in range(INVENTED) if (script := mutator.fresh())}.values())


def _spread(items: Sequence[str], most: int) -> list[str]:
    return list(items[:: 1 + len(items) // (most + 1)])

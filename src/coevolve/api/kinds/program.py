"""The program task: a function, something trusted to check it by, and the tests that evolve against it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

from coevolve.api.files.program_sources import (
    SourceFile,
    anchor_file,
    declared_files,
    matching,
    read_examples,
    read_source,
    require_synchronous,
)
from coevolve.api.task import TUNING_ONLY, Resources, Task
from coevolve.authoring.templating import Templates
from coevolve.core.errors import InputError
from coevolve.core.execution import Limits
from coevolve.core.fitness import Descriptor
from coevolve.engine.job import Job
from coevolve.programs.cases import distinct
from coevolve.programs.function.input_space import listing
from coevolve.programs.function.problem import FunctionProblem
from coevolve.programs.goals import goal_named
from coevolve.programs.options import TrackSpec, WriterOptions
from coevolve.programs.problem import EVALUATOR, PROGRAM, candidate_of
from coevolve.programs.statement import PYTHON
from coevolve.programs.tracks import Setup

# Built-in edits cost no money, so a run without a model searches wider and waits longer.
WITHOUT_A_MODEL = {"population_size": 16, "max_generations": 100, "patience": 20}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TracksSpec(Section):
    prompt: TrackSpec = TrackSpec()
    program: TrackSpec = TrackSpec()
    evaluator: TrackSpec = TrackSpec()


class LimitsSpec(Section):
    """For one call of the function."""

    seconds: float = Field(2.0, gt=0, le=86_400, description="CPU time.")
    memory_mb: int = Field(512, ge=16, description="Memory.")
    steps: int | None = Field(None, ge=1, description="Lines run. Unlike time it is exact, but it slows the code.")


class ProgramTask(Task):
    """Evolve a function together with its tests. A source is a file's name, or the text itself on several lines."""

    description: str = Field("", description="What the function must do. Models are told this.")
    function: str = Field(pattern=r"^[^\W\d]\w*$", description="The name of the function that evolves.")
    program: str | Path | None = Field(None, description="The seed. A model can start from the description alone.")
    anchor: str | Path | None = Field(None, description="Trusted code: valid, reference or score, and same.")
    evaluator: str | Path | None = Field(None, description="The seed evaluator: cases(rng), and optionally check.")
    prompt: str | Path | None = Field(None, description="The seed prompt for the program model.")
    goal: Literal["correct", "fast", "score"] = Field("correct", description="What makes a program better.")
    examples: str | Path | list[dict[str, Any]] | None = Field(
        None, description="JSON Lines of args with the expected output: the only truth where there is no anchor."
    )
    files: list[str] = Field([], description="Patterns of the modules and data that a program may import and read.")
    show_evaluator: bool = Field(False, description="Whether the program model may read the best evaluator's source.")
    opponents: list[str] = Field([], description="Patterns of more programs for the evaluators to expose.")
    tracks: TracksSpec = Field(TracksSpec(), description="The operators and the population of each track.")
    limits: LimitsSpec = Field(LimitsSpec(), description="What one call of the function may use.")
    max_cases: int | None = Field(
        None, ge=1, le=500, description="Cases of one evolved evaluator: 16, or 32 where a model writes them."
    )
    fresh_cases: bool | None = Field(
        None, description="Whether to draw the seed evaluator's cases again in each generation. Goal fast does."
    )
    descriptors: dict[str, list[float]] = Field(
        {},
        max_length=2,
        description="Axes of the programs' grid, with their bin edges. The anchor's describe gives them.",
    )
    authoring: WriterOptions = Field(WriterOptions(), description="Self-correction, delegation and Lean.")
    allow_weak_isolation: bool = Field(False, description="Run model-written code where it cannot be fully confined.")

    def _search_defaults(self) -> Mapping[str, Any]:
        roles = (self.models.default, self.models.program, self.models.evaluator)
        return {} if any(roles) else WITHOUT_A_MODEL

    def _ignored_keys(self) -> Sequence[str]:
        return TUNING_ONLY

    async def _build(self, resources: Resources) -> Job:
        from coevolve.programs.function.build import build

        folder, setup = resources.folder, setup_of(self, resources)
        keys = [key for key in (PROGRAM, "anchor", EVALUATOR) if getattr(self, key)]
        sources = {key: read_source(folder, getattr(self, key), key) for key in keys}
        if PROGRAM in sources:
            require_synchronous(sources[PROGRAM], self.function)
        paths = matching(folder, self.opponents, "opponents")
        opponents = [read_source(folder, path.relative_to(folder), "opponents") for path in paths]
        problem = self._problem(resources, setup, sources, opponents)
        names = {each.id: source.name for each, source in zip(problem.opponents, opponents, strict=True)}
        names |= {candidate_of(key, source.text).id: source.name for key, source in sources.items()}
        return await build(setup, problem, anchor_file(sources.get("anchor"), folder), names)

    def _problem(
        self, resources: Resources, setup: Setup, sources: Mapping[str, SourceFile], opponents: Sequence[SourceFile]
    ) -> FunctionProblem:
        if not self.evaluator and not self.examples:
            raise InputError(
                "The task has no cases. Give an evaluator, whose cases(rng) yields tuples of arguments, or examples.",
                key=["evaluator"],
            )
        folder, seed = resources.folder, sources.get(PROGRAM)
        examples = distinct(read_examples(folder, self.examples)) if self.examples else []
        evaluator = sources[EVALUATOR].text if EVALUATOR in sources else listing(case.values for case in examples)
        hidden = [source.path for source in sources.values()]
        if self.examples and not isinstance(self.examples, list):
            hidden.append(folder / self.examples)
        programs = PYTHON.seeds({seed.name: seed.text} if seed else {}, resources.seeds)
        goal = goal_named(self.goal, programs[0].id if programs else None)
        return FunctionProblem(
            description=self.description,
            function=self.function,
            goal=goal,
            programs=programs,
            evaluator=candidate_of(EVALUATOR, evaluator),
            limits=Limits(**self.limits.model_dump()),
            examples=tuple(examples),
            opponents=tuple(candidate_of(PROGRAM, source.text) for source in opponents),
            files=declared_files(folder, self.files, hidden),
            descriptors=tuple(Descriptor(name, tuple(edges)) for name, edges in self.descriptors.items()),
            show_evaluator=self.show_evaluator,
            max_cases=self.max_cases or setup.usual_max_cases,
            fresh_cases=goal.timed if self.fresh_cases is None else self.fresh_cases,
        )


class ProgramKeys(Protocol):
    """What the tasks that evolve programs have in common."""

    @property
    def tracks(self) -> BaseModel: ...

    prompt: str | Path | None
    templates: Path | None
    authoring: WriterOptions
    allow_weak_isolation: bool


def setup_of(task: ProgramKeys, resources: Resources) -> Setup:
    folder = resources.folder
    return Setup(
        settings=resources.settings,
        budget=resources.budget,
        roles=resources.roles,
        sandbox=resources.sandbox,
        templates=Templates(folder / task.templates if task.templates else None),
        authoring=task.authoring,
        tracks=dict(task.tracks),
        seed_prompt=read_source(folder, task.prompt, "prompt", python=False).text if task.prompt else None,
        allow_weak_isolation=task.allow_weak_isolation,
    )

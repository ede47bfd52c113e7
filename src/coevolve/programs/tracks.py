"""The prompt track and the program track, composed from what a task says. Any harness will do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from coevolve.authoring.author import Author
from coevolve.authoring.templating import Templates
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Table
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.execution import Sandbox
from coevolve.core.fitness import Objective
from coevolve.core.generation import TrackInfo
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.models.roles import Roles
from coevolve.programs.assessor import ProgramAssessor
from coevolve.programs.distance import distance
from coevolve.programs.options import Slots, TrackSpec, WriterOptions
from coevolve.programs.problem import EVALUATOR, PROGRAM, PROMPT
from coevolve.programs.prompts import PromptAssessor, Prompts, PromptWriter
from coevolve.programs.statement import Statement
from coevolve.programs.writer import ProgramWriter
from coevolve.sandbox.lean import Lean
from coevolve.search.archives import Archive
from coevolve.search.lines import Lines
from coevolve.search.parts import Observer, Operator
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.share import Share
from coevolve.search.track import Track

EVALUATORS_KEPT = 6


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a task of programs says about its search. A track that `tracks` leaves out has no operators."""

    settings: Settings
    budget: Budget
    roles: Roles
    sandbox: Sandbox
    templates: Templates
    authoring: WriterOptions
    tracks: Mapping[str, TrackSpec]
    seed_prompt: str | None
    allow_weak_isolation: bool

    @cached_property
    def programs(self) -> Slots:
        return self._slots(PROGRAM, self.settings.population_size)

    @cached_property
    def evaluators(self) -> Slots:
        slots = self._slots(EVALUATOR, max(2, self.settings.population_size // 5))
        return replace(slots, population=max(EVALUATORS_KEPT, slots.population))

    @property
    def usual_max_cases(self) -> int:
        return 32 if self.evaluators.model else 16

    def uses_model(self, track: str) -> bool:
        """A list that names the model beside built-in operators runs without one too. The model alone cannot."""
        operators = self._spec(track).operators
        if operators == ["model"] and not self.roles.chat(track):
            raise InputError(
                f"tracks.{track}.operators is [model], but no model is set. Set models.{track} or models.default.",
                key=["tracks", track, "operators"],
            )
        return (operators is None or "model" in operators) and bool(self.roles.chat(track))

    def share(self, track: str, slots: int) -> Share:
        """A track whose size the task sets keeps that size."""
        return Share(slots, fixed=self.is_sized(track))

    def is_sized(self, track: str) -> bool:
        return self.settings.generational or self._spec(track).population is not None

    def author(self, track: str) -> Author:
        """Raises InputError where the track is to consult Lean, and there is none."""
        prover = Lean(self.sandbox) if self.authoring.consults_lean(track) else None
        return Author(self.templates, self.authoring.allowance(track), prover)

    def require_isolation(self) -> None:
        isolation = self.sandbox.isolation
        if (
            (self.programs.model or self.evaluators.model)
            and not self.allow_weak_isolation
            and isolation.level != "full"
        ):
            raise InputError(
                f"Model-written code cannot be fully confined here. {isolation.description} "
                "To run it all the same, set allow_weak_isolation: true.",
                key=["models"],
            )

    def warn_of_isolation(self, context: Context) -> None:
        if (isolation := self.sandbox.isolation).level != "full":
            context.warn("weak_isolation", f"Programs run with weak isolation here. {isolation.description}")

    def _spec(self, track: str) -> TrackSpec:
        return self.tracks.get(track) or TrackSpec(operators=[])

    def _slots(self, track: str, default: int) -> Slots:
        """Where a model and built-in operators both propose, each has half."""
        spec = self._spec(track)
        count = spec.population or default
        builtin = spec.operators is None or "builtin" in spec.operators
        model = 0
        if self.uses_model(track):
            model = (count + 1) // 2 if builtin else count
        return Slots(max(count, self.settings.elite_count), model, max(1, count - model) if builtin else 0)


def prompt_track(setup: Setup, statement: Statement) -> Prompts:
    options, seed = setup.authoring.prompt, setup.seed_prompt
    if seed is None:
        seed = setup.templates.render("seed_prompt", statement=statement)
    assessor, writer, idle = PromptAssessor(options.min_tries), None, None
    if not setup.uses_model(PROMPT):
        idle = "no model writes prompts, so the seed prompt is used throughout"
    if not setup.programs.model:
        idle = "no model writes programs, so there is nobody to prompt"
    if idle is None:
        writer = PromptWriter(
            setup.author(PROMPT),
            setup.roles.chat(PROMPT),
            statement,
            assessor,
            share=setup.share(PROMPT, setup.tracks[PROMPT].population or 1),
            max_chars=max(options.max_chars, len(seed)),
        )
    return Prompts(seed, assessor, writer, setup.settings, idle)


def program_track(
    setup: Setup,
    statement: Statement,
    prompts: Prompts,
    *,
    seeds: Sequence[Candidate],
    assessor: ProgramAssessor,
    editor: Operator,
    archive: Archive,
    lexicase_share: float = 0.0,
    observers: Sequence[Observer] = (),
    shown_evaluator: Candidate | None = None,
) -> Track:
    """`editor` is the harness's built-in operator."""
    settings, slots = setup.settings, setup.programs
    operators, lines = [editor], None
    if slots.model:
        author, models = setup.author(PROGRAM), setup.roles.chat(PROGRAM)
        writer = ProgramWriter(
            author,
            models,
            statement,
            assessor,
            prompts,
            slots=slots.model,
            fixed=setup.is_sized(PROGRAM),
            shown_evaluator=shown_evaluator,
        )
        operators.insert(0, writer)
        if not settings.generational:
            # A tenth, since the threshold is what a whole generation should gain.
            lines = Lines(
                distance,
                lambda best: assessor.goal.repairs and best.fitness.passed == 1,
                settings.convergence_threshold / 10,
            )
    return Track(
        TrackInfo(
            name=PROGRAM,
            objectives=tuple(map(Objective, assessor.goal.objectives)),
            descriptors=tuple(assessor.axes),
            syntax=statement.layout.language,
            idle="it has no operators" if slots.frozen else None,
        ),
        seeds=seeds,
        operators=operators,
        assessor=assessor,
        population=Population(archive, settings.islands, settings.migration_interval),
        selection=Selection.of(settings, lexicase_share=lexicase_share),
        observers=observers,
        width=1,
        lines=lines,
    )


def model_tables(prompts: Prompts, *tracks: Track) -> list[Table]:
    """For the conclusion: how each prompt and each model did, with unusable replies by cause."""
    tables = prompts.tables()
    for track in tracks:
        writers = [operator for operator in track.operators if isinstance(operator, Writer)]
        tables += [writer.table(f"Models of the {track.info.name} track") for writer in writers]
    return tables

"""From a program task to its job. Whatever would stop the run is found here, before anything is spent."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from coevolve.api.files.program_sources import (
    SourceFile,
    declared_files,
    matching,
    neighbours,
    read_examples,
    read_source,
    require_synchronous,
)
from coevolve.api.kinds.operators import require_full_isolation, slots_of, uses_model
from coevolve.api.kinds.program import ProgramTask
from coevolve.api.task import Workshop
from coevolve.arena.anchor import Anchor, AnchorFile
from coevolve.arena.briefs import Statement
from coevolve.arena.cases import Case, distinct, smallest_first
from coevolve.arena.evaluators.breeding import listing
from coevolve.arena.evaluators.registry import Registry
from coevolve.arena.job import Lineup, ProgramJob
from coevolve.arena.judging import judge
from coevolve.arena.problem import EVALUATOR, PROGRAM, Problem, Slots, candidate_of, definition
from coevolve.arena.referee import Referee
from coevolve.arena.rounding import holds
from coevolve.arena.running import NotLoaded
from coevolve.arena.writers.cast import cast
from coevolve.authoring import markers
from coevolve.authoring.fault import Unusable
from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.core.execution import Limits, Outcome
from coevolve.core.fitness import Descriptor
from coevolve.core.identity import content_id
from coevolve.core.job import Fingerprint

EVALUATORS_KEPT = 6
EXAMPLES_SHOWN = 4
TRIAL_INPUTS = ("anchor", "files", "limits", "descriptors", "comparison")
COMPARISON = "2"  # Raise it when the default comparison changes, so that a resume trusts no older trial or case.


async def build(task: ProgramTask, workshop: Workshop) -> ProgramJob:
    folder, settings = workshop.folder, workshop.settings
    sources = {
        key: read_source(folder, given, key) for key in (PROGRAM, "anchor", EVALUATOR) if (given := getattr(task, key))
    }
    if PROGRAM in sources:
        require_synchronous(sources[PROGRAM], task.function)
    programs = slots_of(task.tracks.program, PROGRAM, workshop, settings.population_size)
    evaluators = slots_of(task.tracks.evaluator, EVALUATOR, workshop, max(2, settings.population_size // 5))
    evaluators = replace(evaluators, population=max(EVALUATORS_KEPT, settings.elite_count, evaluators.population))
    _require_possible(task, workshop, programs, evaluators)
    opponents = [
        read_source(folder, path.relative_to(folder), "opponents")
        for path in matching(folder, task.opponents, "opponents")
    ]
    problem = _problem(task, workshop, sources, opponents, evaluators)
    anchor = await Anchor.load(problem, workshop.sandbox, _anchor_file(sources.get("anchor"), workshop))
    _require_parts(anchor)
    anchor = await _with_examples_answered(anchor)
    fingerprint = _fingerprint(anchor, settings.repeats)
    name = sources[EVALUATOR].name if EVALUATOR in sources else "The examples"
    registry = await Registry.open(_referee(anchor, fingerprint, settings.repeats), settings.seed, evaluator_name=name)
    if any(case.effects is not None or holds(case.answer) for case in registry.scout.home):
        # Effects and floats are what the comparison's version bears on. Other runs keep their trials.
        fingerprint = replace(fingerprint, scoring={**fingerprint.scoring, "comparison": COMPARISON})
        referee = _referee(anchor, fingerprint, settings.repeats)
        registry = Registry(referee, registry.scout, registry.first, settings.seed)
    if PROGRAM in sources:
        await _require_loads(registry, sources[PROGRAM], PROGRAM)
    for source in opponents:
        await _require_loads(registry, source, "opponents")
    statement = _statement(registry)
    lineup = Lineup(
        statement=statement,
        cast=cast(
            statement,
            roles=workshop.roles,
            settings=settings,
            sandbox=workshop.sandbox,
            seed_prompt=read_source(folder, task.prompt, "prompt", python=False).text if task.prompt else None,
            prompt_models=uses_model(task.tracks.prompt, "prompt", workshop),
            program_models=bool(programs.model),
            evaluator_models=bool(evaluators.model),
            templates=folder / task.templates if task.templates else None,
            options=task.authoring,
            files=problem.files,
            prompt_population=task.tracks.prompt.population,
        ),
        programs=programs,
        evaluators=evaluators,
        names={each.id: source.name for each, source in zip(problem.opponents, opponents, strict=True)},
    )
    return ProgramJob(registry, lineup, settings, workshop.budget, fingerprint)


def _require_possible(task: ProgramTask, workshop: Workshop, programs: Slots, evaluators: Slots) -> None:
    if not task.evaluator and not task.examples:
        raise InputError(
            "The task has no cases. Give an evaluator, whose cases(rng) yields tuples of arguments, or examples.",
            key=["evaluator"],
        )
    if not task.program and (task.goal == "fast" or not programs.model):
        why = "goal fast measures speed against it" if task.goal == "fast" else "no model is set that could write one"
        raise InputError(f"program is missing, and {why}. Name the file of a seed program.", key=["program"])
    if not task.program and not task.description:
        raise InputError("With no program, a model has only the description to go by. Write one.", key=["description"])
    if (programs.model or evaluators.model) and not task.allow_weak_isolation:
        require_full_isolation(workshop)
    for name, edges in task.descriptors.items():
        if not edges or sorted(set(edges)) != edges:
            raise InputError(
                f"descriptors.{name} is {edges}. List bin edges in rising order.", key=["descriptors", name]
            )


def _problem(
    task: ProgramTask,
    workshop: Workshop,
    sources: Mapping[str, SourceFile],
    opponents: Sequence[SourceFile],
    evaluators: Slots,
) -> Problem:
    folder = workshop.folder
    examples = distinct(read_examples(folder, task.examples)) if task.examples else []
    evaluator = sources[EVALUATOR].text if EVALUATOR in sources else listing(case.values for case in examples)
    hidden = [source.path for source in sources.values()]
    if task.examples and not isinstance(task.examples, list):
        hidden.append(folder / task.examples)
    return Problem(
        description=task.description,
        function=task.function,
        goal=task.goal,
        programs=_seeds(sources.get(PROGRAM), workshop.seeds),
        evaluator=candidate_of(EVALUATOR, evaluator),
        limits=Limits(**task.limits.model_dump()),
        examples=tuple(examples),
        opponents=tuple(candidate_of(PROGRAM, source.text) for source in opponents),
        files=declared_files(folder, task.files, hidden),
        descriptors=tuple(Descriptor(name, tuple(edges)) for name, edges in task.descriptors.items()),
        show_evaluator=task.show_evaluator,
        max_cases=task.max_cases or (32 if evaluators.model else 16),
        fresh_cases=task.goal == "fast" if task.fresh_cases is None else task.fresh_cases,
    )


def _seeds(seed: SourceFile | None, others: Sequence[Mapping[str, Any]]) -> tuple[Candidate, ...]:
    """The task's own seed, and then programs from an earlier run."""
    if not all(isinstance(other.get("text"), str) for other in others):
        raise InputError("The seeds of a program task are programs of an earlier run, each with its source as text.")
    if seed:
        try:
            markers.regions(seed.text)
        except Unusable as error:
            raise InputError(f"{seed.name}: {error}", key=["program"]) from None
    texts = [*([seed.text] if seed else []), *(other["text"] for other in others)]
    return tuple(dict.fromkeys(candidate_of(PROGRAM, text) for text in texts))


def _anchor_file(source: SourceFile | None, workshop: Workshop) -> AnchorFile | None:
    if source is None:
        return None
    beside = neighbours(source.text, source.path.parent if source.path else workshop.folder)
    beside.pop("anchor.py", None)
    return AnchorFile(source.text, source.name, beside, str(source.path or ""))


def _require_parts(anchor: Anchor) -> None:
    problem = anchor.problem
    lacks = f"{anchor.name} does not define" if anchor.file else "there is no anchor to define"
    if problem.goal == "score" and not anchor.scores:
        raise InputError(f"goal is score, but {lacks} score(output, *args). Add it.", key=["goal"])
    if not anchor.decides and not problem.examples:
        raise InputError(
            f"Nothing says what is right: {lacks} reference or score, and there are no examples. Add one of them.",
            key=["anchor"],
        )
    if problem.descriptors and "describe" not in anchor.parts:
        raise InputError(
            f"descriptors are set, but {lacks} describe(output, *args), which gives their values by name.",
            key=["descriptors"],
        )


async def _with_examples_answered(anchor: Anchor) -> Anchor:
    """Where an anchor decides, it must agree with the examples, which then become ordinary cases."""
    examples, function = anchor.problem.examples, anchor.problem.function
    if not anchor.decides or not examples:
        return anchor
    admitted = []
    for example, admission in zip(examples, await anchor.admit([each.args for each in examples]), strict=True):
        if admission.case is None:
            raise InputError(
                f"The example {example.call(function)} cannot be asked: {admission.refusal}.", key=["examples"]
            )
        admitted.append(admission.case)
    if anchor.answers:
        given = [
            Outcome("raised", exception=case.raises) if case.raises else Outcome(value=case.answer) for case in admitted
        ]
        plain = replace(anchor, problem=replace(anchor.problem, descriptors=()))
        by_default = await judge(replace(plain, parts=plain.parts - {"same"}), examples, given)
        for example, case, *trials in zip(
            examples, admitted, by_default, await judge(plain, examples, given), strict=True
        ):
            if not any(trial.ok for trial in trials):
                raise InputError(
                    f"For {example.call(function)} the example expects {example.wanted()}, but the reference gives "
                    f"{case.wanted()}. Mend whichever is wrong.",
                    key=["examples"],
                )
    return replace(anchor, problem=replace(anchor.problem, examples=tuple(distinct(admitted))))


async def _require_loads(registry: Registry, source: SourceFile, key: str) -> None:
    try:
        await registry.referee.outcomes(source.text, smallest_first(registry.scout.home)[:1])
    except NotLoaded as error:
        missing = error.outcome.exception in ("ModuleNotFoundError", "FileNotFoundError")
        advice = " A program sees only the interpreter's packages and what the task lists under files." * missing
        raise InputError(f"{source.name} does not load: {error}{advice}", key=[key]) from None


def _referee(anchor: Anchor, fingerprint: Fingerprint, repeats: int) -> Referee:
    trial_inputs = {key: value for key, value in fingerprint.scoring.items() if key in TRIAL_INPUTS}
    return Referee(anchor, content_id(fingerprint.fixed, trial_inputs), repeats)


def _fingerprint(anchor: Anchor, repeats: int) -> Fingerprint:
    problem, file = anchor.problem, anchor.file

    def of_files(files: Mapping[str, bytes]) -> str:
        return content_id({name: content.decode("latin-1") for name, content in files.items()})

    return Fingerprint(
        fixed={
            "function": problem.function,
            "goal": problem.goal,
            "seed program": problem.start.id if problem.start else "",
        },
        scoring={
            "anchor": content_id(candidate_of("anchor", file.source).id, of_files(file.neighbours)) if file else "",
            "files": of_files(problem.files),
            "limits": content_id(asdict(problem.limits)),
            "descriptors": content_id([axis.name for axis in problem.descriptors]),
            "seed evaluator": problem.evaluator.id,
            "examples": content_id([example.id for example in problem.examples]),
            "opponents": content_id([opponent.id for opponent in problem.opponents]),
            "max_cases": str(problem.max_cases),
            "search.repeats": str(repeats),
        },
    )


def _statement(registry: Registry) -> Statement:
    problem, anchor = registry.problem, registry.referee.anchor
    defined = [definition(program.text, problem.function) for program in problem.programs[:1]]
    defined += [definition(anchor.file.source, name) for name in ("reference", "valid") if anchor.file]
    first = next((each for each in defined if each), None)
    parameters = ast.unparse(first.args) if first else "..."
    known = problem.examples or registry.scout.home
    return Statement(
        description=problem.description
        or (ast.get_docstring(defined[0]) if problem.start and defined[0] else "")
        or "",
        function=problem.function,
        signature=f"{problem.function}({parameters})",
        goal=problem.goal,
        seconds=problem.limits.seconds,
        memory_mb=problem.limits.memory_mb,
        anchored=anchor.decides,
        files=tuple(problem.files),
        examples=tuple(_told(case, problem.function) for case in smallest_first(known)[:EXAMPLES_SHOWN]),
    )


def _told(case: Case, function: str) -> str:
    if not case.answered:
        return case.call(function)
    return f"{case.call(function)} {'' if case.raises else 'returns '}{case.wanted()}"

"""From a program task to its job. Whatever would stop the run is found here, before anything is spent."""

import ast
from collections.abc import Mapping
from dataclasses import asdict, replace

from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.core.execution import Outcome
from coevolve.core.identity import content_id
from coevolve.engine.job import Fingerprint
from coevolve.programs.cases import Case, distinct, smallest_first
from coevolve.programs.evaluators.draws import Draws, draw_seed
from coevolve.programs.function.agreement import Agreement
from coevolve.programs.function.anchor import Anchor, AnchorFile
from coevolve.programs.function.calls import NotLoaded
from coevolve.programs.function.grading import judge
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_space import FunctionInputs
from coevolve.programs.function.job import ProgramJob
from coevolve.programs.function.problem import FunctionProblem, definition
from coevolve.programs.function.rounding import holds
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.problem import PROGRAM, candidate_of
from coevolve.programs.statement import Statement
from coevolve.programs.tracks import Setup

EXAMPLES_SHOWN = 4
TRIAL_INPUTS = ("anchor", "files", "limits", "descriptors", "comparison")
COMPARISON = "2"  # Raise it when the default comparison changes, so that a resume trusts no older trial or case.


async def build(
    setup: Setup, problem: FunctionProblem, file: AnchorFile | None, names: Mapping[str, str]
) -> ProgramJob:
    """`names` are the files that the task's own programs and evaluator came from, by candidate id."""
    settings = setup.settings
    _require_possible(problem, setup, has_seed=bool(problem.start and problem.start.id in names))
    anchor = await Anchor.load(problem, setup.sandbox, file)
    _require_parts(anchor)
    if not anchor.decides and problem.goal.repairs:
        anchor = replace(anchor, problem=replace(problem, goal=Agreement()))
    harness = FunctionHarness(await _with_examples_answered(anchor))
    name = names.get(problem.evaluator.id, "The examples")
    inputs, first = await FunctionInputs.open(harness, draw_seed(settings.seed, 0), evaluator_name=name)
    for key, programs in ((PROGRAM, problem.programs[:1]), ("opponents", problem.opponents)):
        for program in programs:
            if program.id in names:
                await _require_loads(inputs, program, names[program.id], key)
    fingerprint = _fingerprint(inputs, settings.repeats)
    trial_inputs = {key: value for key, value in fingerprint.scoring.items() if key in TRIAL_INPUTS}
    matrix = TrialMatrix(harness, content_id(fingerprint.fixed, trial_inputs), settings.repeats)
    draws = Draws(harness.problem, inputs, first, matrix.scorer, settings.seed)
    opponents = {each.id: names[each.id] for each in problem.opponents}
    return ProgramJob(setup, _statement(inputs), inputs, matrix, draws, fingerprint=fingerprint, opponents=opponents)


def _require_possible(problem: FunctionProblem, setup: Setup, *, has_seed: bool) -> None:
    if not has_seed and (problem.goal.timed or not setup.programs.model):
        why = "goal fast measures speed against it" if problem.goal.timed else "no model is set that could write one"
        raise InputError(f"program is missing, and {why}. Name the file of a seed program.", key=["program"])
    if not has_seed and not problem.description:
        raise InputError("With no program, a model has only the description to go by. Write one.", key=["description"])
    setup.require_isolation()
    for axis in problem.descriptors:
        if not (edges := list(axis.edges)) or sorted(set(edges)) != edges:
            raise InputError(
                f"descriptors.{axis.name} is {edges}. List bin edges in rising order.", key=["descriptors", axis.name]
            )


def _require_parts(anchor: Anchor) -> None:
    problem = anchor.problem
    lacks = f"{anchor.name} does not define" if anchor.file else "there is no anchor to define"
    if problem.goal.scored and not anchor.scores:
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


async def _require_loads(inputs: FunctionInputs, program: Candidate, name: str, key: str) -> None:
    try:
        await inputs.harness.outcomes(program.text, smallest_first(inputs.home)[:1])
    except NotLoaded as error:
        missing = error.outcome.exception in ("ModuleNotFoundError", "FileNotFoundError")
        advice = " A program sees only the interpreter's packages and what the task lists under files." * missing
        raise InputError(f"{name} does not load: {error}{advice}", key=[key]) from None


def _fingerprint(inputs: FunctionInputs, repeats: int) -> Fingerprint:
    problem, file = inputs.harness.problem, inputs.harness.anchor.file
    # Effects and floats are what the comparison's version bears on. Other runs keep their trials.
    compares = any(case.effects is not None or holds(case.answer) for case in inputs.home)

    def of_files(files: Mapping[str, bytes]) -> str:
        return content_id({name: content.decode("latin-1") for name, content in files.items()})

    return Fingerprint(
        fixed={
            "function": problem.function,
            "goal": problem.goal.name,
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
            **({"comparison": COMPARISON} if compares else {}),
        },
    )


def _statement(inputs: FunctionInputs) -> Statement:
    problem, anchor = inputs.harness.problem, inputs.harness.anchor
    defined = [definition(program.text, problem.function) for program in problem.programs[:1]]
    defined += [definition(anchor.file.source, name) for name in ("reference", "valid") if anchor.file]
    first = next((each for each in defined if each), None)
    parameters = ast.unparse(first.args) if first else "..."
    known = problem.examples or inputs.home
    return Statement(
        description=problem.description
        or (ast.get_docstring(defined[0]) if problem.start and defined[0] else "")
        or "",
        function=problem.function,
        signature=f"{problem.function}({parameters})",
        goal=problem.goal.name,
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

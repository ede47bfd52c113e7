"""A program task's parts with no run around them."""

from coevolve.core.execution import Limits
from coevolve.programs.function.anchor import Anchor, AnchorFile
from coevolve.programs.function.harness import FunctionHarness
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.function.problem import FunctionProblem
from coevolve.programs.goals import goal_named
from coevolve.programs.problem import EVALUATOR, PROGRAM, candidate_of
from coevolve.sandbox import codec


async def mutator_of(sandbox, program, anchor, inputs, *, goal="correct"):
    """For the function `f`, with `inputs` as the user's own cases."""
    problem = FunctionProblem(
        description="",
        function="f",
        goal=goal_named(goal, None),
        programs=(candidate_of(PROGRAM, program),),
        evaluator=candidate_of(EVALUATOR, f"def cases(rng):\n    yield from {inputs!r}\n"),
        limits=Limits(),
    )
    loaded = await Anchor.load(problem, sandbox, AnchorFile(anchor))
    return await InputMutator.of(loaded, await admitted(loaded, inputs))


async def admitted(anchor, inputs):
    return [each.case for each in await anchor.admit([codec.dumps(args) for args in inputs])]


def harness_of(mutator):
    return FunctionHarness(mutator.anchor)

"""A program task's parts with no run around them."""

from coevolve.arena.anchor import Anchor, AnchorFile
from coevolve.arena.function_problem import FunctionProblem
from coevolve.arena.goals import goal_named
from coevolve.arena.problem import EVALUATOR, PROGRAM, candidate_of
from coevolve.arena.referee import Referee
from coevolve.arena.scouting import Scout
from coevolve.core.execution import Limits
from coevolve.sandbox import codec


async def scout_of(sandbox, program, anchor, inputs, *, goal="correct"):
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
    return await Scout.of(loaded, await admitted(loaded, inputs))


async def admitted(anchor, inputs):
    return [each.case for each in await anchor.admit([codec.dumps(args) for args in inputs])]


def referee_of(scout):
    return Referee(scout.anchor)

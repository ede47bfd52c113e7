"""The space that a memory task searches."""

from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.errors import InputError
from coevolve.core.space import Space, Values
from coevolve.embeddings.evolution import CAPABILITY, COMPONENT
from coevolve.memory.components import memory_components
from coevolve.memory.evolving.questions import QuestionCase, longest_input
from coevolve.memory.evolving.scorers import Stages
from coevolve.memory.interpreter import LANGUAGE

_ASKING = ("encode.temperature", "encode.max_output_tokens", "encode.batch_size")


def memory_space(
    stages: Stages,
    start: Values,
    *,
    evolve: Sequence[str] | None,
    constraints: Sequence[str],
    questions: Sequence[QuestionCase],
) -> Space:
    """`start` replaces defaults. The capacity, and what changes nothing here, is held unless `evolve` names it."""
    components = memory_components([model.name for model in stages.models]) | {COMPONENT: stages.embedding.component()}
    space = Space(components, ceilings=stages.embedding.capabilities)
    started = {}
    for name, value in start.items():
        parameter = replace(space.parameters[name], default=value)
        if parameter.type == "prompt":
            parameter = replace(parameter, max_chars=max(len(value), parameter.max_chars or 0))
        elif name.startswith(f"{COMPONENT}."):
            parameter = replace(parameter, choices=sorted({*parameter.choices, value}))
        started[name] = parameter
    if questions:
        # Of the lengths that cut nothing, only one is worth trying: the start's if it is one of them.
        length = started.get(CAPABILITY, space.parameters[CAPABILITY])
        longest = longest_input(questions, stages.embedding.embedder)
        roomy = length.default if length.default >= longest else max(length.choices)
        choices = sorted({roomy, *(choice for choice in length.choices if choice < longest)})
        started[CAPABILITY] = replace(length, choices=choices) if len(choices) > 1 else length
    experiences = any(question.base.has_experience for question in questions)
    space = Space(space.replacing(started).components, constraints=constraints, evolve=evolve, ceilings=space.ceilings)
    idle = _idle(space, chat=bool(stages.models), experiences=experiences).difference(evolve or ())
    if space.free and idle.issuperset(space.free):
        raise InputError(
            "encode distils only from experiences, and the cases hold none. Mark a source with `experience: true`.",
            key=("evolve",),
        )
    return space.freeing([name for name in space.free if name not in idle])


def _idle(space: Space, *, chat: bool, experiences: bool) -> set[str]:
    # A capacity that drifted down unnoticed on small cases would make a larger memory forget.
    idle = {"storage.capacity", *(() if chat else _ASKING)}
    for stage in (LANGUAGE.wsd, LANGUAGE.decomposition):
        settings = {name: each.default for name, each in space.components[stage.name].parameters.items()}
        idle |= {f"{stage.name}.{name}" for name in settings.keys() - stage.relevant(settings, chat=chat).keys()}
    return idle if experiences else idle | {name for name in space.parameters if name.startswith("encode.")}

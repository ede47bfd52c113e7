"""The parameters that change nothing on a task's cases. Left free, they would drift, and be saved as if evolved."""

from collections.abc import Sequence

from coevolve.core.identity import Json
from coevolve.core.parameter import ParameterDef
from coevolve.core.space import Space, Values, nested
from coevolve.embeddings.evolution import CAPABILITY
from coevolve.memory.evolving.questions import QuestionCase, longest_input
from coevolve.memory.evolving.scorers import Stages
from coevolve.memory.evolving.trial_cache import TrialMemory
from coevolve.memory.interpreter import Interpreter

# A parameter may matter only under other settings than the start's, so each is also tried with these. They show all
# that is found, and all that was drawn from it.
REVEALING: list[dict[str, Json]] = [
    {},
    {
        "retrieval.context_packing_strategy": "triple_only",
        "retrieval.search_method": "hybrid",
        "retrieval.min_relevance": 0.0,
        "retrieval.max_triples": 50,
        "retrieval.max_hops": 4,
        "retrieval.hop_weight": 0.5,
        "retrieval.dialogue_hops": True,
    },
    {"retrieval.context_packing_strategy": "sentence_context", "retrieval.token_budget": 96},
]
STRICTNESS = "retrieval.synset_filter_strictness"
MOST_QUESTIONS = 200


async def inert_parameters(space: Space, stages: Stages, questions: Sequence[QuestionCase]) -> list[str]:
    """The free parameters whose extreme values give every training question the same context.

    It asks no chat model, so where one is set, only the parameters of retrieval are tried.
    """
    sample = questions[:: len(questions) // MOST_QUESTIONS + 1]
    heeds_senses = STRICTNESS in space.free or space.defaults[STRICTNESS]
    # Weighting also chooses senses, which take too long to try here.
    without_model = ("storage.", "decomposition.", *(() if heeds_senses else ("weighting.",)))
    tried = ("retrieval.", *(() if stages.models else without_model))
    inert = []
    for name in space.free:
        if name.startswith("wsd."):
            matters = bool(heeds_senses)
        elif name == CAPABILITY:
            matters = min(space.parameters[name].choices) < longest_input(questions, stages.embedding.embedder)
        elif name.startswith(tried) and name != STRICTNESS:
            matters = await _matters(name, space, stages, sample)
        else:
            matters = True
        inert += [] if matters else [name]
    return inert


async def _matters(name: str, space: Space, stages: Stages, questions: Sequence[QuestionCase]) -> bool:
    for settings in REVEALING:
        free = {other: value for other, value in settings.items() if other in space.free}
        start = {**space.defaults, **free, STRICTNESS: 0.0}
        first, *others = (_memory(start | {name: value}, stages) for value in _extremes(space.parameters[name]))
        for question in questions if free or not settings else ():
            context = (await first.retrieve(question)).context()
            for other in others:
                if (await other.retrieve(question)).context() != context:
                    return True
    return False


def _extremes(parameter: ParameterDef) -> Sequence[Json]:
    if parameter.numeric:
        return [parameter.min, parameter.max]
    return parameter.choices if parameter.type == "choice" else [False, True]


def _memory(values: Values, stages: Stages) -> TrialMemory:
    config = nested(values)
    interpreter = Interpreter(
        config=config,
        embedder=stages.embedding.embedder_for(config),
        chat={},
        stage_cache=stages.trial_cache.stage_cache,
        templates=stages.templates,
        warn=lambda message: None,
    )
    return TrialMemory(interpreter, stages.trial_cache)

"""The parameters of every stage of the memory."""

from collections.abc import Mapping, Sequence

from coevolve.core.component import CrossoverStrategy, EvolvableComponent, MutationStrategy
from coevolve.core.parameter import ParameterDef
from coevolve.memory.language.components import COMPONENTS as LANGUAGE

FIRST_MODEL = "default"
STRATEGIES = ("lesson", "skill", "tool", "abstraction")

_HYBRID = {"search_method": "hybrid"}
_BY_WORD = {"search_method": ["keyword", "hybrid"]}
_BY_MEANING = {"search_method": ["semantic", "hybrid"]}


def _share(default: float, description: str, when: Mapping[str, object] | None = None) -> ParameterDef:
    return ParameterDef(type="float", min=0.0, max=1.0, default=default, description=description, when=when or {})


def _count(low: int, high: int, default: int, description: str, *, log: bool = False) -> ParameterDef:
    return ParameterDef(type="int", min=low, max=high, default=default, log=log, description=description)


def _choice(choices: Sequence[str], description: str) -> ParameterDef:
    return ParameterDef(type="choice", choices=list(choices), default=choices[0], description=description)


# The defaults come from `benchmarks.weights`.
SIGNAL_WEIGHTS = {
    "keyword_weight": _share(0.2, "BM25.", _BY_WORD),
    "semantic_weight": _share(0.4, "The nearness of the passage's embedding to the question's.", _BY_MEANING),
    "sentence_weight": _share(0.7, "The same, for the passage's nearest statement.", _BY_MEANING),
    "reply_weight": _share(0.2, "The same, for a question that the passage before it asks.", _BY_MEANING),
    "coverage_weight": _share(0.5, "The share of the question's words, or near words, in the passage.", _HYBRID),
    "neighbour_weight": _share(0.5, "The further share that its neighbours hold.", _HYBRID),
    "section_weight": _share(0.5, "The best match anywhere in its section.", _HYBRID),
    "subject_weight": _share(0.8, "It is about something that the question names."),
    "author_weight": _share(0.4, "The question names its author."),
    "role_weight": _share(1.0, "A person wrote it, or an assistant did and the question asks what that said."),
    "time_weight": _share(0.8, "It was written at, or speaks of, a time that the question names."),
    "date_weight": _share(0.3, "It holds a date, and the question asks for one."),
    "detail_weight": _share(0.2, "It holds names, and does not end by asking."),
    "opening_weight": _share(0.2, "It comes early in its section."),
    "brevity_weight": _share(0.2, "It costs few tokens."),
}

RETRIEVAL = EvolvableComponent(
    description="Finds what bears on a question, and packs it.",
    parameters={
        "context_packing_strategy": _choice(
            ("sentence_context", "triple_only", "hierarchical"), "Sentences, their triples, or triples by entity."
        ),
        "max_triples": _count(5, 50, 30, "The most lines in a context: triples, or excerpts of sentences."),
        "token_budget": _count(32, 8192, 512, "The most tokens in a context.", log=True),
        "excerpt_tokens": _count(16, 1024, 256, "The most tokens taken from one passage.", log=True),
        "sentence_focus": _share(0.3, "How far a passage's weaker sentences give way to the best of the next passage."),
        "min_relevance": _share(0.3, "What scores below this share of the best score is left out."),
        "synset_filter_strictness": _share(0.0, "0 matches the word, and 1 only the exact sense.", _BY_WORD),
        "search_method": _choice(("hybrid", "keyword", "semantic"), "Which signals of matching are used."),
        **SIGNAL_WEIGHTS,
        "max_hops": _count(0, 8, 4, "How many of the best passages have their entities followed."),
        "hop_weight": _share(0.5, "How much a passage gains from sharing an entity with one of those."),
        "dialogue_hops": ParameterDef(type="bool", default=False, description="Hop from a conversation's turns too."),
        "hop_carry": _share(0.5, "How far a passage that a hop found is trusted to lead on."),
    },
    mutation=MutationStrategy.CATEGORICAL | MutationStrategy.GAUSSIAN_NUMERIC,
    crossover=CrossoverStrategy.UNIFORM,
    metrics={"retrieval_recall": "max", "retrieval_precision": "max", "context_efficiency": "max"},
)

STORAGE = EvolvableComponent(
    description="Merges duplicates, settles conflicts and keeps to a capacity.",
    parameters={
        "merge_threshold": ParameterDef(
            type="float", min=0.5, max=1.0, default=0.9, description="Facts that share this much of their words merge."
        ),
        "on_conflict": _choice(("latest_wins", "keep_both", "weigh"), "What becomes of facts that cannot both hold."),
        "capacity": _count(1, 10**7, 10**7, "The most facts that can be recalled.", log=True),
        "forget_first": _choice(("oldest", "weakest", "least_connected"), "What gives way above the capacity."),
    },
    metrics={"retrieval_recall": "max", "retrieval_precision": "max"},
)


def encode_component(models: Sequence[str]) -> EvolvableComponent:
    """`models` are the names of the chat models that `llm_model` may choose from."""
    return EvolvableComponent(
        description="Distils reusable units from experiences.",
        parameters={
            "encoding_strategies": ParameterDef(
                type="subset", choices=STRATEGIES, min=0, default=list(STRATEGIES), description="The kinds of unit."
            ),
            "llm_model": _choice((FIRST_MODEL, *models[1:]), "Which of the chat models distils; the first by default."),
            "temperature": _share(0.7, "Sent where the model allows one."),
            "max_output_tokens": _count(128, 2048, 512, "The longest reply to one request.", log=True),
            "batch_size": _count(1, 50, 10, "The experiences in one request."),
            "enable_abstractions": ParameterDef(type="bool", default=True, description="Generalise related units."),
            "min_abstraction_units": _count(2, 10, 3, "How many related units make an abstraction."),
        },
        metrics={"retrieval_recall": "max", "context_efficiency": "max"},
    )


def memory_components(models: Sequence[str] = ()) -> dict[str, EvolvableComponent]:
    """Every stage but the embedder, in the order in which a text passes through them."""
    return {**LANGUAGE, "encode": encode_component(models), "storage": STORAGE, "retrieval": RETRIEVAL}

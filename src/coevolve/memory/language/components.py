"""The parameters of the wsd, decomposition and weighting stages."""

from coevolve.core.component import CrossoverStrategy, EvolvableComponent, MutationStrategy
from coevolve.core.parameter import ParameterDef, ParameterType
from coevolve.memory.language.prompts import shipped

NUMBERS_AND_PROMPTS = MutationStrategy.GAUSSIAN_NUMERIC | MutationStrategy.LLM_PROMPT
PROMPT_CHARACTERS = 2000


def _number(low: float, high: float, default: float, description: str) -> ParameterDef:
    kind: ParameterType = "int" if isinstance(default, int) else "float"
    return ParameterDef(type=kind, min=low, max=high, default=default, description=description)


def _prompt(name: str, description: str) -> ParameterDef:
    return ParameterDef(type="prompt", default=shipped(name), max_chars=PROMPT_CHARACTERS, description=description)


WSD = EvolvableComponent(
    description="Chooses the sense of each word.",
    parameters={
        "lesk_context_window": _number(1, 20, 5, "The words on each side that are compared with the glosses."),
        "lesk_high_confidence": _number(0.5, 1.0, 0.8, "From this confidence on, Lesk's answer stands."),
        "llm_fallback_threshold": _number(0.3, 0.9, 0.5, "Below this confidence, the chat model chooses."),
        "wsd_prompt": _prompt("wsd_prompt", "Asks the chat model which of the numbered senses a word has."),
        "prior_weight": _number(0.0, 2.0, 1.0, "How much a sense's frequency counts."),
        "overlap_weight": _number(0.0, 3.0, 1.0, "How much gloss words in the window count."),
        "topic_weight": _number(0.0, 3.0, 1.0, "How much gloss words and related senses in the whole text count."),
        "grammar_weight": _number(0.0, 3.0, 1.0, "How much verb frames, adjacent words and capitals count."),
        "gloss_weight": _number(
            0.0, 3.0, 1.0, "How much the second opinion of gloss embeddings counts. At 0, nothing is embedded."
        ),
        "discourse_weight": _number(0.0, 1.0, 0.4, "How far a doubtful word follows its other uses in the text."),
    },
    constraints=("llm_fallback_threshold <= lesk_high_confidence",),
    mutation=NUMBERS_AND_PROMPTS,
    crossover=CrossoverStrategy.UNIFORM,
    metrics={"wsd_accuracy": "max", "llm_call_rate": "min", "latency": "min"},
)

DECOMPOSITION = EvolvableComponent(
    description="Draws out what each sentence states, takes for granted and implies.",
    parameters={
        "presupposition_prompt": _prompt("presupposition_prompt", "Asks what numbered sentences take for granted."),
        "inference_prompt": _prompt("inference_prompt", "Asks what numbered sentences imply."),
        "max_presuppositions": _number(1, 20, 5, "The most presuppositions kept of one sentence."),
        "min_confidence": _number(0.1, 0.9, 0.3, "A fact of lower confidence is dropped."),
    },
    mutation=NUMBERS_AND_PROMPTS,
    crossover=CrossoverStrategy.SINGLE_POINT,
    # Either of the last two alone is won by keeping everything, or only what is surest.
    metrics={"decomposition_f1": "max", "decomposition_completeness": "max", "decomposition_precision": "max"},
)

WEIGHTING = EvolvableComponent(
    description="Weighs the rival readings of an ambiguous sentence.",
    parameters={
        "recency_weight": _number(0.0, 0.5, 0.2, "The share of recent mention."),
        "memory_weight": _number(0.0, 0.5, 0.2, "The share of support from stored facts."),
        "belief_weight": _number(0.0, 0.5, 0.15, "The share of agreement with held beliefs."),
        "commonsense_weight": _number(0.0, 0.5, 0.1, "The share of commonsense fit."),
    },
    constraints=("recency_weight + memory_weight + belief_weight + commonsense_weight <= 1",),
    mutation=MutationStrategy.GAUSSIAN_NUMERIC,
    crossover=CrossoverStrategy.BLEND,
    metrics={"branch_prediction_accuracy": "max"},
)

COMPONENTS = {"wsd": WSD, "decomposition": DECOMPOSITION, "weighting": WEIGHTING}

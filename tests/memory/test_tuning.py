"""What a memory task reports and saves is true."""

import json

import pytest

from coevolve import EvolutionEngine, MemoryTask
from coevolve.core.chat import Reply
from coevolve.core.usage import Usage
from coevolve.memory import Memory
from coevolve.memory.components import memory_components
from coevolve.memory.config import SINCE_0_1
from tests.support.scripted import Scripted, verdict

pytestmark = pytest.mark.downloads
NOTES = ["Ana lives in Porto.", "Ben plays the cello.", "The shed key is under the mat."]
CASES = [
    {"query": "Where does Ana live?", "gold_answer": "Porto"},
    {"query": "What does Ben play?", "gold_answer": "cello"},
]


def run(out, notes=NOTES, generations=0, **keys):
    task = MemoryTask(cases=CASES, knowledge_bases={"notes": notes}, holdout=0, **keys)
    return EvolutionEngine(max_generations=generations, population_size=2, elite_count=1).run(task, out=out)


def priced(text, dollars, seconds):
    usage = Usage(calls=1, tokens=10, dollars=dollars)
    return Scripted(Reply(text, "complete", usage, seconds=seconds), name=str(dollars), usage=usage)


def test_cost_and_latency_hold_the_answer_and_a_share_of_storing_for_every_configuration(tmp_path):
    reader, answerer = priced("NONE", 0.5, 100.0), priced("Porto", 0.01, 1000.0)
    result = run(
        tmp_path,
        generations=1,
        evolve=["retrieval.token_budget", "retrieval.min_relevance"],
        objectives=["quality", "cost", "latency"],
        models={"default": [reader], "answer": answerer, "judge": priced(verdict(), 70.0, 9000.0)},
    )
    share = len(reader.requests) / len(CASES)
    assert share
    assert len(result.final_population) == 2
    for config in result.final_population:
        assert config.fitness_scores["cost"] == pytest.approx(0.01 + 0.5 * share)
        assert 1000 + 100 * share <= config.fitness_scores["latency"] < 1100 + 100 * share


@pytest.mark.parametrize(("padding", "is_saved"), [(0, False), (12, True)])
def test_max_tokens_is_saved_only_if_it_cuts_a_source(tmp_path, padding, is_saved):
    notes = [*NOTES, "The harbour was quiet. " * padding + "It rained."]
    best = run(tmp_path, notes, evolve=["embedding", "retrieval.min_relevance"]).folder / "best"
    state = json.loads((best / "evolution_state.json").read_text())
    assert (state.get("evolution_embedding_max_tokens") is not None) == is_saved
    assert ("embedding" in json.loads((best / "config.json").read_text())) == is_saved


def test_a_parameter_that_changes_no_context_is_not_evolved(tmp_path):
    result = run(tmp_path, generations=2, evolve=["retrieval.time_weight", "retrieval.keyword_weight"])
    values = [config.config["retrieval"] for config in result.final_population]
    assert {each["time_weight"] for each in values} == {Memory().config["retrieval"]["time_weight"]}
    assert len({each["keyword_weight"] for each in values}) > 1


def test_a_configuration_that_release_0_1_saved_is_ranked_without_the_later_signals():
    parameters = memory_components()["retrieval"].parameters
    saved = {name: each.default for name, each in parameters.items() if f"retrieval.{name}" not in SINCE_0_1}
    with Memory(config={"retrieval": saved | {"context_packing_strategy": "triple_only"}}) as memory:
        found = memory.config["retrieval"]
    assert (found["context_packing_strategy"], found["role_weight"], found["dialogue_hops"]) == ("triple_only", 0, True)

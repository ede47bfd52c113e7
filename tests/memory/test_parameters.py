"""Each parameter of each stage changes what the memory does."""

import json

import pytest

from coevolve.memory import Memory
from coevolve.memory.components import memory_components
from coevolve.memory.evolving.suites import shipped_cases
from coevolve.memory.language.english import English
from tests.support.language import Bench
from tests.support.memory import scores
from tests.support.scripted import Scripted

pytestmark = [pytest.mark.downloads, pytest.mark.xdist_group("memory")]
COMPONENTS = memory_components(["first", "second"])


def values(component, name):
    parameter = COMPONENTS[component].parameters[name]
    if parameter.type == "subset":
        return [[], parameter.choices]
    if parameter.type == "prompt":
        return [parameter.default, parameter.default + " Be brief."]
    return {"bool": [False, True], "choice": parameter.choices}.get(parameter.type, [parameter.min, parameter.max])


def assert_each_differs(behaviour, component, name):
    seen = [repr(behaviour({name: value})) for value in values(component, name)]
    assert len(set(seen)) == len(seen)


def cases_of(component):
    return [json.loads(line) for line in shipped_cases(component).read_text().splitlines()]


@pytest.mark.parametrize("name", COMPONENTS["wsd"].parameters)
def test_each_parameter_changes_word_senses(name):
    def behaviour(changed):
        bench = Bench((lambda request: "2") if name in ("wsd_prompt", "llm_fallback_threshold") else None, **changed)
        [senses] = bench.run(English().wsd, " ".join(case["text"] for case in cases_of("wsd")[:8]))
        return senses.words, bench.requests

    assert_each_differs(behaviour, "wsd", name)


@pytest.mark.parametrize("name", COMPONENTS["decomposition"].parameters)
def test_each_parameter_changes_decomposition(name):
    def behaviour(changed):
        bench = Bench(lambda request: "NONE", **changed)
        return bench.read("Ana regrets that Ben's sister stopped cycling again.").facts, bench.requests

    assert_each_differs(behaviour, "decomposition", name)


@pytest.mark.parametrize("name", COMPONENTS["weighting"].parameters)
def test_each_parameter_changes_weighting(name):
    def behaviour(changed):
        texts = (
            "Maria plays the cello.",
            "Anna does not play the cello.",
            "Anna met the surgeon. She plays the cello.",
        )
        return Bench(**changed).read(*texts), Bench(**changed).read(*texts[:2], "Anna met Maria. She plays the cello.")

    assert_each_differs(behaviour, "weighting", name)


DIARY = [
    {"text": "Where did you buy the violin?", "author": "Ben", "section": "a", "time": "2024-03-02"},
    {
        "text": "I bought it in Porto yesterday. The shop was tiny, and its owner talked for hours.",
        "author": "Ana",
        "section": "a",
        "time": "2024-03-02",
    },
    {
        "text": "Porto lies on the Douro. We sat on the bank of the river.",
        "author": "Ana",
        "section": "b",
        "time": "2024-05-01",
    },
    {"text": "The Douro rises in Spain.", "section": "c"},
    {"text": "The shop is in Porto. It sells strings and bows. The street is steep. Trams pass it all day."},
    {"text": "Porto has a river. Its wine is sweet. Its bridges are tall. " * 4 + "A violin is played there."},
    {"role": "assistant", "content": "A violin is a fine thing to buy."},
    {"text": "The bank gave Ana a loan for the violin.", "author": "Cara", "section": "d"},
    *(
        {"text": f"Ana played the violin in {town}.", "section": town}
        for town in ("Oslo", "Rome", "Graz", "Lyon", "Cork")
    ),
]
QUESTIONS = ["When did Ana buy the violin in March 2024?", "Which bank gave a loan?", "Which river is by the shop?"]


@pytest.fixture(scope="module")
def diary(tmp_path_factory):
    with Memory(path := tmp_path_factory.mktemp("diary") / "memory.db") as memory:
        memory.add(DIARY)
    return path


def test_hop_carry_lets_a_second_hop_reach_the_end_of_a_chain():
    chain = ["Quill was written by Mara Voss.", "Mara Voss married Edo Lind.", "Edo Lind comes from Tartu."]
    others = [f"The {thing} was painted grey in spring." for thing in ("shed", "gate", "boat", "wall", "roof", "door")]

    def end_of_chain(carry):
        return scores(chain + others, "Who is the spouse of the writer of Quill?", hop_carry=carry, min_relevance=0.1)[
            2
        ]

    assert end_of_chain(1.0) > end_of_chain(0.0) + 0.05


@pytest.mark.parametrize("name", sorted(COMPONENTS["retrieval"].parameters.keys() - {"hop_carry", "sentence_focus"}))
def test_each_parameter_changes_retrieval(diary, name):
    def behaviour(changed):
        with Memory(diary, config={"retrieval": {"token_budget": 96} | changed}) as memory:
            return [memory.retrieve(question) for question in QUESTIONS]

    assert_each_differs(behaviour, "retrieval", name)


@pytest.mark.parametrize("name", COMPONENTS["storage"].parameters)
def test_each_parameter_changes_storage(name):
    texts = ["Ana lives in Porto.", "Ana lives in Porto now.", "Ana lives in Oslo.", "Ben owns a red bicycle."]
    texts += ["Ben owns a small red bicycle.", "Ben might visit Ana.", "Ben knows Ana.", "Zed collects stamps."]
    texts += ["Yuki may like tea.", "Omar repairs clocks."]

    def behaviour(changed):
        with Memory(config={"storage": ({"capacity": 4} if name == "forget_first" else {}) | changed}) as memory:
            memory.add(texts)
            return memory.facts(), memory.retrieve("Where does Ana live?").text

    assert_each_differs(behaviour, "storage", name)


@pytest.mark.parametrize("name", COMPONENTS["encode"].parameters)
def test_each_parameter_changes_encoding(name):
    def behaviour(changed):
        models = [
            Scripted("1. lesson: Test the backup first.\n2. lesson: Test each backup.", name=n)
            for n in ("first", "second")
        ]
        settings = {"batch_size": 2, "min_abstraction_units": 2} | changed
        with Memory(config={"encode": settings}, models={"default": models}) as memory:
            memory.add(["The restore failed.", "The restore failed again."], experience=True)
        return [model.requests for model in models]

    assert_each_differs(behaviour, "encode", name)

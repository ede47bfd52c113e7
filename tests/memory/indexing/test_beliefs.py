import pytest

from coevolve.memory import Memory
from tests.support.memory import SENTENCES, recalled

pytestmark = pytest.mark.downloads
WHERE = "Where does Ana live?"


def facts_of(texts, **storage):
    with Memory(config={"storage": storage}) as memory:
        memory.add(texts)
        return [f"{fact.subject} {fact.relation} {fact.object}" for fact in memory.facts() if fact.kind == "stated"]


def test_of_two_homes_the_one_written_later_comes_first_whatever_the_order_of_storing():
    notes = [
        {"text": "Ana lives in Oslo.", "time": "2024-01-01"},
        {"text": "Ana lives in Porto.", "time": "2020-01-01"},
    ]
    for stored in (notes, notes[::-1]):
        assert "Oslo" in recalled(stored, WHERE, **SENTENCES).excerpts[0].text
        assert facts_of(stored) == ["Ana lives in Oslo"]


def test_a_denial_outdates_what_it_denies():
    with Memory() as memory:
        memory.add(["Ana plays the cello.", "Ana does not play the cello."])
        assert [fact.negated for fact in memory.facts()] == [True]


@pytest.mark.parametrize(
    "texts",
    [
        ["Ana plays the cello.", "Ana plays the tuba."],
        ["Ana lives in Porto.", "Ben lives in Oslo."],
        ["Ana lives in Porto.", "Ana might live in Oslo."],
        ["Ana lived in Porto in 2001.", "Ana lived in Oslo in 2010."],
    ],
)
def test_facts_that_can_both_hold_both_stay(texts):
    assert len(facts_of(texts)) == 2


def test_keep_both_settles_no_conflict():
    assert len(facts_of(["Ana lives in Porto.", "Ana lives in Oslo."], on_conflict="keep_both")) == 2


def test_under_weigh_what_was_said_more_often_wins_and_the_other_is_marked():
    notes = ["Ana lives in Porto.", "Ana lives in Porto now.", "Ana lives in Oslo."]
    first, *_, last = recalled(notes, WHERE, storage={"on_conflict": "weigh"}, **SENTENCES).excerpts
    assert "Porto" in first.text
    assert "Oslo" in last.text
    assert "(disputed)" in last.text


def test_near_duplicates_merge_unless_their_numbers_differ():
    assert len(facts_of(["Ben owns a red bicycle.", "Ben owns a small red bicycle."], merge_threshold=0.7)) == 1
    assert len(facts_of(["Ben owns 2 old red bicycles.", "Ben owns 3 old red bicycles."], merge_threshold=0.5)) == 2


@pytest.mark.parametrize(
    ("policy", "dropped"), [("oldest", "Ana knows Ben"), ("weakest", "Ben like"), ("least_connected", "Zed")]
)
def test_above_the_capacity_the_policy_says_what_gives_way(policy, dropped):
    texts = ["Ana knows Ben.", "If Ben likes Ana, fine.", "Zed collects stamps.", "Ana trusts Ben."]
    kept = facts_of(texts, capacity=3, forget_first=policy)
    assert len(kept) == 3
    assert not any(dropped in fact for fact in kept)

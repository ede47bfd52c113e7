"""Interpretation may rank and annotate, but whatever was stored can be recalled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coevolve.memory import Memory
from tests.support.scripted import Scripted

pytestmark = pytest.mark.downloads
STRATEGIES = ["sentence_context", "triple_only", "hierarchical"]
MOVE = ["I live in Berlin.", "I moved to Lisbon."]


def told(*notes, models=None, **retrieval):
    memory = Memory(config={"retrieval": retrieval}, models=models)
    for note in notes:
        memory.add(note, author="Ana")
    return memory


def lines(notes, question, **options):
    with told(*notes, **options) as memory:
        return memory.retrieve(question, author="Ana").excerpts


def test_a_second_place_of_work_outdates_nothing():
    found = lines(["I work at Siemens.", "I work at home on Fridays."], "Where do I work?")
    assert sorted(each.text for each in found) == ["Ana: I work at Siemens.", "Ana: I work at home on Fridays."]


@pytest.mark.parametrize("later", ["I live in a small flat.", "Write a story where I live in Mordor."])
def test_neither_a_detail_nor_a_story_displaces_a_home(later):
    assert lines(["I live in Lisbon.", later], "Where do I live?")[0].text == "Ana: I live in Lisbon."


def test_each_author_has_their_own_mother():
    notes = [{"text": "Mom lives in Lyon.", "author": "Ana"}, {"text": "Mom lives in Leeds.", "author": "Ben"}]
    with told(*notes) as memory:
        assert memory.ask("Where does my mom live?", author="Ana").text == "Ana: Mom lives in Lyon."
        assert memory.ask("Where does my mom live?", author="Ben").text == "Ben: Mom lives in Leeds."


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_sentence_stands_in_for_triples_that_lose_its_content(strategy):
    [found] = lines(["Never put peanuts in my meals."], "What goes in my meals?", context_packing_strategy=strategy)
    assert found.text == "Ana: Never put peanuts in my meals."


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_unsure_update_comes_first_and_the_earlier_note_is_not_called_past(strategy):
    notes = ["My email is a@old.example.", "Please use a@new.example as my email from now on."]
    new, old, *_ = lines(notes, "What is my email?", context_packing_strategy=strategy)
    assert "a@new.example" in new.text
    assert "a@old.example" in old.text
    assert (old.text.endswith("(said earlier)"), old.replaced_by) == (True, None)


def test_an_outdated_fact_ranks_low_for_now_and_answers_a_question_about_the_past():
    notes = [{"id": "a", "text": MOVE[0], "time": "2020-01-05"}, {"id": "b", "text": MOVE[1], "time": "2024-03-09"}]
    with told(*notes) as memory:
        assert memory.retrieve("Where do I live?", author="Ana").sources == ("b", "a")
        past = memory.retrieve("Where did I live before?", author="Ana").excerpts[0]
        assert past.text == 'Ana: I live in Berlin. (past: replaced on 9 March 2024 by "I moved to Lisbon.")'
        assert memory.retrieve("Where did I live in January 2020?", author="Ana").sources[0] == "a"
        history = memory.history("Where do I live?", author="Ana")
        assert [(each.source, each.time.year, each.replaced_by) for each in history] == [
            ("a", 2020, "b"),
            ("b", 2024, None),
        ]


def test_a_note_with_no_time_is_the_latest_when_it_is_told_again():
    first, second = lines(["I live in Berlin.", "I live in Porto.", "I live in Berlin."], "Where do I live?")
    assert (first.text, second.replaced_by) == ("Ana: I live in Berlin.", first.sources[0])


def test_what_was_started_comes_before_what_was_stopped():
    notes = ["Maya is drinking cocoa.", "Maya stopped drinking cocoa.", "Maya started drinking cider."]
    assert "cider" in lines(notes, "What is Maya drinking now?")[0].text


def test_a_pronoun_does_not_bind_to_another_note():
    with told("I fly to Tokyo next Friday.", "I can't eat gluten unless it is sourdough.") as memory:
        about_bread = [str(fact) for fact in memory.facts() if "sourdough" in fact.object]
    assert about_bread
    assert "Tokyo" not in "".join(about_bread)


def test_half_of_a_surrogate_pair_does_not_cost_the_fact():
    with told("I play the cello \ud83d.") as memory:
        assert [fact.object for fact in memory.facts()] == ["the cello"]


@pytest.mark.parametrize(
    ("note", "question"),
    [("Der Schlüssel liegt unter der Matte.", "Wo liegt der Schlüssel?"), ("钥匙在花盆下面。", "钥匙")],
)
def test_text_that_is_not_english_is_searched_whole_with_a_note(note, question, caplog):
    with told(note, "The ferry leaves at noon.") as memory:
        assert note in memory.ask(question).text
        assert [fact.subject for fact in memory.facts()] == ["the ferry"]
    assert "not English" in caplog.text


@pytest.mark.parametrize(
    ("notes", "reply", "is_replaced"),
    [
        (["I commute by bus.", "I cycle to the office."], "1", True),
        (["I live in Berlin.", "I live in Porto."], "NONE", False),
        (["I live in Berlin.", "I live in Porto."], "Perhaps.", True),
    ],
)
def test_a_model_decides_a_conflict_and_the_rules_do_if_its_reply_cannot_be_read(notes, reply, is_replaced):
    model = Scripted(lambda request: reply if "<earlier>" in request.turns[0] else "NONE")
    [old] = [each for each in lines(notes, notes[0], models={"default": [model]}) if notes[0] in each.text]
    assert (old.replaced_by is not None) == is_replaced


def test_an_answer_can_be_not_known():
    with told(*MOVE) as memory:
        answers = [memory.ask(each) for each in ("What is my cat called?", "Where does Zed live?")]
        assert [(each.known, each.text) for each in answers] == [(False, "")] * 2
        assert memory.ask("Where does Ana live?").known
    with told(*MOVE, models={"answer": lambda messages: "I do not know."}) as memory:
        assert not memory.ask("Where does Ana live in summer?").known


SENTENCES = st.builds(
    "{} {} {}.".format,
    st.sampled_from(["I", "We", "Mom", "My sister"]),
    st.sampled_from(["live in", "moved to", "do not live in", "work at", "never visit", "left"]),
    st.sampled_from(["Lisbon", "Porto", "a small flat", "it"]),
)
ODD = st.sampled_from(["?", "No.", "the", "# Title", "`x = 1`", "| a |", "钥匙", "🙂", "1", "Is it so?"])
NOTES = st.lists(st.tuples(SENTENCES | ODD, st.sampled_from(["", "Ana", "Ben"]), st.sampled_from([None, "a", "b"])))


@settings(max_examples=15)
@given(NOTES, st.sampled_from(STRATEGIES))
def test_each_note_is_recalled_by_its_own_words_and_no_other_scope_changes_a_context(notes, strategy):
    config = {"retrieval": {"context_packing_strategy": strategy}}
    with Memory(config=config) as shared, Memory(config=config) as alone:
        ids = [shared.add(text, author=author, scope=scope)[0] for text, author, scope in notes]
        for text, author, scope in notes:
            if scope == "a":
                alone.add(text, author=author, scope=scope)
        for own, (text, _, scope) in zip(ids, notes, strict=True):
            for asked in (None, "a", "b"):
                assert (own in shared.retrieve(text, scope=asked).sources) == (asked == scope)
            assert shared.retrieve(text, scope="a") == alone.retrieve(text, scope="a")
        assert shared.facts(scope="a") == alone.facts(scope="a")

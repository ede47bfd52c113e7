import pytest

from coevolve.memory.retrieval.context import Context
from tests.support.language import embedder
from tests.support.memory import SENTENCES, recalled

pytestmark = pytest.mark.downloads
STRATEGIES = ["sentence_context", "triple_only", "hierarchical"]
CROPS = [f"Ana grows {crop} in the garden." for crop in ("beans", "leeks", "kale", "plums", "figs", "mint", "rye")]
STORY = "The ferry was late. The tickets were dear. The cafe had closed. Rain fell all evening. Ana bought a violin."


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_context_keeps_to_its_budget_and_counts_its_tokens_truly(strategy):
    context = recalled(CROPS, "What does Ana grow?", context_packing_strategy=strategy, token_budget=32)
    assert isinstance(context, Context)
    assert 1 < len(context.excerpts) < len(CROPS)
    assert embedder().count_tokens(context.text) == context.tokens <= 32


def test_a_context_has_no_more_lines_than_max_triples():
    assert len(recalled(CROPS, "What does Ana grow?", **SENTENCES, max_triples=5).excerpts) == 5


def test_the_best_line_is_cut_short_rather_than_left_out():
    context = recalled(["Ana grows " + "very " * 80 + "tall beans."], "What grows?", **SENTENCES, token_budget=32)
    assert context.text.startswith("Ana grows")
    assert context.tokens <= 32


def test_of_a_long_passage_the_sentence_that_bears_on_the_question_is_kept():
    text = recalled([STORY], "Who bought a violin?", **SENTENCES, excerpt_tokens=16).text
    assert "Ana bought a violin." in text
    assert len(text) < len(STORY)


def test_what_is_said_twice_is_shown_once():
    assert recalled(["Ana plays the cello."] * 2, "What does Ana play?", **SENTENCES).text.count("cello") == 1


def test_sentences_come_with_their_title_day_author_and_the_meaning_of_relative_dates():
    note = {"text": "I sold the boat yesterday.", "author": "Ana", "title": "Diary", "time": "2024-03-09"}
    text = recalled([note], "Who sold the boat?", **SENTENCES).text
    assert text == "Diary, 9 March 2024:\nAna: I sold the boat yesterday (8 March 2024)."


def test_triples_name_the_author_for_i():
    note = [{"text": "Well, as it happens, I play the cello.", "author": "Ana"}]
    triples = recalled(note, "What does Ana play?", context_packing_strategy="triple_only")
    assert "Ana play" in triples.text
    assert "cello" in triples.text


def test_hierarchical_packing_groups_facts_under_their_entity():
    notes = ["Ana plays the cello.", "Ben plays the tuba.", "Ana plays chess."]
    lines = recalled(
        notes, "Who plays what?", context_packing_strategy="hierarchical", storage={"on_conflict": "keep_both"}
    ).text.splitlines()
    ana = lines.index("Ana:")
    assert sorted(lines[ana + 1 : ana + 3]) == ["- plays chess", "- plays the cello"]


def test_with_focus_the_weak_sentences_of_the_best_passage_give_way_to_the_next_one():
    filler = " ".join(f"Ferry {number} was late in the rain." for number in range(9))
    sources = [f"Ana bought a violin in Porto. {filler}", f"The violin that Ana bought was dear. {filler}"]

    def drawn_on(focus):
        return len(recalled(sources, "Where did Ana buy a violin?", token_budget=48, sentence_focus=focus).sources)

    assert (drawn_on(0.0), drawn_on(1.0)) == (1, 2)


def test_a_hop_lifts_no_passage_above_the_best_match():
    sources = ["Quill was written by Mara Voss.", "Edo Lind lives in Riga.", "Mara Voss lives in Tartu."]
    first, second, *_ = recalled(sources, "Who wrote Quill, and where does she live?", hop_weight=1.0).excerpts
    assert (first.sources, second.sources) == (("0",), ("2",))
    assert first.score > second.score

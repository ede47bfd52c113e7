"""Each signal finds what it exists to find. In every row, the last source is the one that it should lift."""

import pytest

from coevolve.memory.components import SIGNAL_WEIGHTS
from coevolve.memory.retrieval.plain import PlainRag
from coevolve.memory.sources import as_source
from tests.support.language import embedder
from tests.support.memory import NO_SIGNALS, SENTENCES, recalled, scores

pytestmark = pytest.mark.downloads
FILLER = "The ferry was late. The tickets were dear. The cafe had closed. Rain fell on the harbour all evening."


def turns(section, *texts):
    return [{"text": text, "section": section} for text in texts]


# A signal that matches can rank alone.
MATCHING = {
    "keyword_weight": ("error E4021", ["The pump shows error E4012.", "The pump shows error E4021."]),
    "semantic_weight": ("Who is a physician?", ["Ben is a plumber.", "Ana treats patients at the clinic."]),
    "sentence_weight": (
        "Who adopted a kitten?",
        ["Ben feeds the ducks and the horses.", f"{FILLER} Ana took in a baby cat."],
    ),
    "coverage_weight": ("Which automobile is red?", ["The curtain is red.", "The car is red."]),
}
# The others part sources that match the words alike, or lift one that matches none.
PARTING = {
    "reply_weight": (
        "Which instrument does Ana play?",
        [
            *turns("a", "You play an instrument.", "The oboe."),
            *turns("b", "Which instrument do you play?", "The tuba."),
        ],
    ),
    "neighbour_weight": (
        "What did the violin cost?",
        [
            *turns("a", "We had soup.", "The cost was nine euros."),
            *turns("b", "We found a violin.", "The cost was ten euros."),
        ],
    ),
    "section_weight": (
        "What did the violin cost?",
        [
            *turns("a", "We had soup.", "Hello.", "Yes.", "Fine.", "The cost was nine euros."),
            *turns("b", "The violin cost a lot.", "Hello.", "Yes.", "Fine.", "The cost was ten euros."),
        ],
    ),
    "subject_weight": ("Whom did Maria call?", ["Peter called Maria.", "Tea is hot.", "Maria called Peter."]),
    "author_weight": (
        "What does Ana grow?",
        [{"text": "Ana, I grow leeks.", "author": "Ben"}, {"text": "Ben, I grow beans.", "author": "Ana"}],
    ),
    "role_weight": (
        "Which hotels are quiet?",
        [
            {"role": "assistant", "content": "Some hotels are quiet."},
            {"role": "user", "content": "I like quiet hotels."},
        ],
    ),
    "time_weight": (
        "What was planted in May 2023?",
        [{"text": "We planted leeks.", "time": "2023-09-10"}, {"text": "We planted beans.", "time": "2023-05-10"}],
    ),
    "date_weight": ("When did the mill close?", ["The mill closed in silence.", "The mill closed in 1987."]),
    "detail_weight": ("Who tuned the piano?", ["Someone good tuned the piano.", "Then Maria tuned the piano."]),
    "opening_weight": (
        "What was planted?",
        [*turns("a", "Hello.", "Yes.", "Fine.", "We planted leeks."), *turns("b", "We planted beans.")],
    ),
    "brevity_weight": (
        "What was planted?",
        ["We planted leeks, as we had been about to do for so very long before that.", "We planted beans."],
    ),
}


def lead(sources, question, **settings):
    """By how much the last source outscores the earlier one that is most like it."""
    *others, last = scores(sources, question, **NO_SIGNALS | settings)
    sections = [each.get("section") if isinstance(each, dict) else None for each in sources]
    return last - (others[sections.count("a") - 1] if "a" in sections else others[0])


def test_every_signal_has_a_row():
    assert {*MATCHING, *PARTING} == SIGNAL_WEIGHTS.keys()


@pytest.mark.parametrize("signal", MATCHING)
def test_a_matching_signal_alone_ranks_its_source_first(signal):
    question, sources = MATCHING[signal]
    assert lead(sources, question, **{signal: 1.0}) > 0.05


@pytest.mark.parametrize("signal", PARTING)
def test_a_signal_lifts_its_source_over_one_that_matches_the_words_alike(signal):
    question, sources = PARTING[signal]
    by_words = {"keyword_weight": 0.5}
    with_signal = lead(sources, question, **by_words, **{signal: 1.0})
    assert with_signal > max(0, lead(sources, question, **by_words)) + 0.03


def test_a_hop_reaches_a_source_that_shares_only_a_name_with_the_best_match():
    sources = ["Quill was written by Mara Voss.", "Edo Lind lives in Riga.", "Mara Voss lives in Tartu."]
    question = "Where does the writer of Quill live?"
    _, other, linked = scores(sources, question, **NO_SIGNALS | {"keyword_weight": 1.0})
    assert linked == pytest.approx(other)
    _, other, linked = scores(sources, question, **NO_SIGNALS | {"keyword_weight": 1.0, "max_hops": 3})
    assert linked > other + 0.05


def test_strict_senses_part_two_meanings_of_one_word():
    sources = ["We fished from the muddy bank of the river.", "The bank lent us money and charged interest."]
    question = "Which bank takes deposits of cash?"
    loose = lead(sources, question, keyword_weight=1.0, synset_filter_strictness=0.0)
    assert lead(sources, question, keyword_weight=1.0, synset_filter_strictness=1.0) > loose + 0.5


def test_a_question_on_another_subject_recalls_nothing():
    assert not recalled(["The shed key is under the mat."], "Who composed Carmen?", **SENTENCES).excerpts


@pytest.mark.parametrize(("method", "best"), [("bm25", "Physician"), ("dense", "doctor")])
def test_plain_rag_ranks_by_its_method(method, best):
    texts = ["Physician Street has a bakery, a garage and two bus stops.", "Ana is a doctor.", "Tea is hot."]
    rag = PlainRag([as_source(text, "text") for text in texts], embedder())
    assert best in rag.retrieve("Who is a physician?", method=method, top_k=1, token_budget=64).text

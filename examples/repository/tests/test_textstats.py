from textstats import Document, shorten


def test_the_commonest_words_come_first():
    document = Document("Rain, rain, and more rain. Then wind, more wind, and snow.")
    assert document.keywords(1) == [("rain", 3)]


def test_short_words_are_no_keywords():
    assert Document("It is as it is, a fact.").keywords() == [("fact", 1)]


def test_an_empty_text_has_no_keywords():
    assert Document("").keywords() == []


def test_a_short_text_stays_whole():
    assert shorten("Good  morning", 20) == "Good morning"


def test_a_long_text_is_cut_between_words():
    assert shorten("Good morning to you all", 17) == "Good morning..."

from datetime import date

import pytest

from coevolve.memory.dates import describe, find_dates

WEDNESDAY = date(2024, 3, 13)


def dates_in(text, today=WEDNESDAY):
    return [describe(mention.period) for mention in find_dates(text, today)]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("on 2021-06-07", "7 June 2021"),
        ("on the 7th of June, 2021", "7 June 2021"),
        ("on Jun. 7, 2021", "7 June 2021"),
        ("in February 2020", "February 2020"),
        ("back in 1987", "1987"),
    ],
)
def test_a_date_with_its_year_needs_no_day_of_writing(text, meant):
    assert dates_in(text) == dates_in(text, None) == [meant]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("on 2 May", "2 May 2024"),
        ("on May 2nd", "2 May 2024"),
        ("in January", "January 2024"),
        ("yesterday", "12 March 2024"),
        ("the day before yesterday", "11 March 2024"),
        ("tomorrow", "14 March 2024"),
        ("this morning", "13 March 2024"),
        ("three days ago", "10 March 2024"),
        ("a couple of weeks ago", "26 February 2024 to 3 March 2024"),
        ("4 months back", "November 2023"),
        ("last Friday", "8 March 2024"),
        ("last Wednesday", "6 March 2024"),
        ("this Friday", "15 March 2024"),
        ("next Monday", "18 March 2024"),
        ("last weekend", "9-10 March 2024"),
        ("next week", "18-24 March 2024"),
        ("last month", "February 2024"),
        ("next year", "2025"),
    ],
)
def test_a_relative_date_is_resolved_against_the_day_of_writing_and_is_none_without_it(text, meant):
    assert dates_in(text) == [meant]
    assert dates_in(text, None) == []


@pytest.mark.parametrize("text", ["it cost $1999", "ticket #2020", "pi is not 2000.5", "on 31 June", "you may 2 times"])
def test_what_only_looks_like_a_date_is_none(text):
    assert dates_in(text) == []


def test_dates_come_in_the_order_of_the_text_with_their_places():
    text = "Yesterday I booked 5 May 2025."
    assert [text[each.start : each.end] for each in find_dates(text, WEDNESDAY)] == ["Yesterday", "5 May 2025"]

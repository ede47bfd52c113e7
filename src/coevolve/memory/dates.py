"""Dates in English text, with relative ones such as "last Friday" resolved against the day of writing."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from coevolve.memory.facts import Period

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNTS = {word: n for n, word in enumerate(_NUMBERS, 1)}
_COUNTS |= {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 4}
_STEPS = {"last": -1, "past": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_NEAR_DAYS = {"the day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}

_MONTH = "(?P<month>" + "|".join(f"{name}|{name[:3]}\\.?" for name in MONTHS) + ")"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>1\d{3}|20\d{2})"
_UNIT = "(?P<unit>day|weekend|week|month|year)"
_COUNT = r"(?P<count>\d{1,3}|" + "|".join(_COUNTS) + ")"
_STEP = "(?P<step>this past|this coming|last|past|this|next)"
_WEEKDAY = "(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|fri|tues?|thurs?)"


@dataclass(frozen=True, slots=True)
class DateMention:
    """`relative` says that the words alone do not tell the date."""

    start: int
    end: int
    period: Period
    relative: bool


def find_dates(text: str, today: date | None = None) -> list[DateMention]:
    """The dates in a text, in order. Without `today`, only those that state their year."""
    found: list[DateMention] = []
    for pattern, resolve, relative in _RULES if _CUE.search(text) else ():
        if relative and today is None:
            continue
        for match in pattern.finditer(text):
            if any(match.start() < other.end and other.start < match.end() for other in found):
                continue
            try:
                period = resolve({k: v.lower() for k, v in match.groupdict().items() if v}, today or date.min)
            except (ValueError, OverflowError):  # Such as 31 June: it looks like a date, and is none.
                continue
            found.append(DateMention(match.start(), match.end(), period, relative))
    return sorted(found, key=lambda mention: mention.start)


def describe(period: Period) -> str:
    """The shortest plain wording: "2022", "May 2023", "7 May 2023" or "1-7 May 2023"."""
    first, last = period.first, period.last
    month = f"{MONTHS[last.month - 1]} {last.year}"
    if period == _year(first.year):
        return str(first.year)
    if period == _month(first.year, first.month):
        return month
    if first == last:
        return f"{first.day} {month}"
    if (first.year, first.month) == (last.year, last.month):
        return f"{first.day}-{last.day} {month}"
    return f"{describe(Period(first, first))} to {last.day} {month}"


def _year(year: int) -> Period:
    return Period(date(year, 1, 1), date(year, 12, 31))


def _month(year: int, month: int) -> Period:
    year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _stated(parts: dict[str, str], today: date) -> Period:
    year = int(parts.get("year", today.year))
    if "month" not in parts:
        return _year(year)
    name = parts["month"]
    month = int(name) if name.isdigit() else [m[:3].lower() for m in MONTHS].index(name[:3]) + 1
    if "day" not in parts:
        return _month(year, month)
    day = date(year, month, int(parts["day"]))
    return Period(day, day)


def _shifted(unit: str, steps: int, today: date) -> Period:
    if unit == "year":
        return _year(today.year + steps)
    if unit == "month":
        return _month(today.year, today.month + steps)
    if unit == "day":
        return Period(today + timedelta(steps), today + timedelta(steps))
    monday = today + timedelta(7 * steps - today.weekday())
    return Period(monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6))


def _counted(parts: dict[str, str], today: date) -> Period:
    count = _COUNTS.get(parts["count"]) or int(parts["count"])
    return _shifted(parts["unit"], -count, today)


def _weekday(parts: dict[str, str], today: date) -> Period:
    ahead = _DAYS.index(parts["weekday"][:3]) - today.weekday()
    days = {-1: -(-ahead % 7 or 7), 0: ahead, 1: ahead % 7 or 7}[_STEPS[parts["step"]]]
    return _shifted("day", days, today)


def _rule(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE | re.ASCII)


# Most sentences hold no date, and one search is cheaper than a dozen.
_CUE = re.compile(
    r"\d|day|night|morrow|week|month|year|morning|evening|noon|fri|tue|thu|" + "|".join(MONTHS), re.IGNORECASE
)
_RULES: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], Period], bool]] = [
    (_rule(rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)"), _stated, False),
    (_rule(rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}"), _stated, False),
    (_rule(rf"{_MONTH} {_DAY}(?:, ?| ){_YEAR}"), _stated, False),
    (_rule(rf"{_MONTH},? (?:of )?{_YEAR}"), _stated, False),
    (_rule(rf"(?<![$£€#.,]){_YEAR}(?![.,]\d)"), _stated, False),
    (_rule(rf"{_DAY} (?:of )?(?-i:{_MONTH})"), _stated, True),
    (_rule(rf"(?-i:{_MONTH}) {_DAY}"), _stated, True),
    (_rule(rf"(?:in|during) (?-i:{_MONTH})"), _stated, True),
    (
        _rule("(?P<near>" + "|".join(_NEAR_DAYS) + "|today|tonight|this (?:morning|afternoon|evening))"),
        lambda parts, today: _shifted("day", _NEAR_DAYS.get(parts["near"], 0), today),
        True,
    ),
    (_rule(rf"{_COUNT} {_UNIT}s? (?:ago|back)"), _counted, True),
    (_rule(rf"{_STEP} {_WEEKDAY}"), _weekday, True),
    (
        _rule(rf"{_STEP} (?P<unit>weekend|week|month|year)"),
        lambda parts, today: _shifted(parts["unit"], _STEPS[parts["step"]], today),
        True,
    ),
]

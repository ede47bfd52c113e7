"""Brute force: add up every year and month that has gone by."""

from calendar import isleap, monthrange


def valid(year, month, day):
    return 1 <= year <= 2500 and 1 <= month <= 12 and 1 <= day <= monthrange(year, month)[1]


def reference(year, month, day):
    years = 365 * (year - 1) + sum(map(isleap, range(1, year)))
    months = sum(monthrange(year, earlier)[1] for earlier in range(1, month))
    return years + months + day

"""Cases from rows of cells: finding the header, and naming each cell by it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.api.files.columns import ABSENT, Column, is_figure, typed
from coevolve.api.files.fields import KNOWN, LISTS, TEXT, field_name
from coevolve.api.files.limits import COLUMNS
from coevolve.core.errors import InputError

HEADER_WITHIN = 20
UNIT = re.compile(r"[-–]+|[(\[][^\W\d]{1,12}[)\]]")
# What stands above numbers as their unit, and what stands beside units in the other columns.
UNIT_SYMBOL = re.compile(
    r"(in )?([(\[].*[)\]]|.*[/°%‰$€£¥²³µμ^].*|[kmcnMG]?(m|g|s|l|L|B|Hz|W|Wh|V|A|J|N|Pa|mol)|K|h|min|secs?|lbs?|ft|pcs"
    r"|USD|EUR|GBP|(milli)?seconds|minutes|hours|days|years|met(er|re)s|bytes|tokens|points|percent|count|dollars)"
)
UNIT_LABEL = re.compile(r"[-–—]*|units?:?|text|n/a|[(\[].*[)\]]", re.IGNORECASE)
NO_UNIT = re.compile(r"#|[$€£¥<>~]?[0-9]")  # A spreadsheet's error, or an amount.
UNIT_CHARS, ROWS_BELOW = 16, 200
SHEET_ERRORS = ("#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!")
TOTALS = ("total", "totals", "sum", "grand total", "average")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[Any]

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if cell != ""]


def cases_in(rows: Sequence[Row], prefix: str, *, decimal_comma_likely: bool) -> list[tuple[str, dict[str, Any]]]:
    """Each case with its place, which is `prefix` and a line."""
    rows = [row for row in rows if row.filled]
    if not rows:
        return []
    start = _header_index(rows)
    header = rows[start]
    names = _names(header, f"{prefix}{header.line}")
    body = [row for row in rows[start + 1 :] if row.filled != header.filled]
    if len(body) > 1 and (units := _units(body[0], body[1 : 1 + ROWS_BELOW], names)):
        raise InputError(
            f"{prefix}{body[0].line}: this looks like a row of units ({', '.join(units)}), not a case. "
            "Remove it, or put each unit into its column's name."
        )
    for row in body:
        _check_shape(row, header, names, f"{prefix}{row.line}")
    if len(body) > 1 and str(body[-1].filled[0]).lower().rstrip(":") in TOTALS and len(body[-1].filled) < len(names):
        raise InputError(f"{prefix}{body[-1].line}: this row looks like a total, not a case. Remove it.")
    places = [f"{prefix}{row.line}" for row in body]
    columns = [
        Column(name, [row.cells[index] if index < len(row.cells) else "" for row in body], places)
        for index, name in names.items()
    ]
    cases: list[dict[str, Any]] = [{} for _ in body]
    for column, values in zip(columns, typed(columns, decimal_comma_likely=decimal_comma_likely), strict=True):
        for case, cell, value in zip(cases, column.cells, values, strict=True):
            if cell != "" or column.name.partition(".")[0] not in KNOWN:
                _put(case, column.name, value)
    return list(zip(places, cases, strict=True))


def _header_index(rows: Sequence[Row]) -> int:
    """Above the header there may be a title and notes, which fill fewer cells than the rows of the table."""
    [(usual, _)] = Counter(len(row.filled) for row in reversed(rows[:200])).most_common(1)
    head = rows[:HEADER_WITHIN]
    for index, row in enumerate(head):
        named = any(field_name(str(cell)) in KNOWN for cell in row.filled)
        if named and len(row.filled) >= usual - 1 and not any(map(is_figure, row.filled)):
            return index
    for index, row in enumerate(head[:-1]):
        count, following = len(row.filled), rows[index + 1 : index + 3]
        apart = len(following) == 2 and following[0].line - row.line > following[1].line - following[0].line
        noted = count == 1 or 2 * count <= usual or any(map(is_figure, row.filled)) or str(row.filled[0]).endswith(":")
        if not ((count < usual and noted) or (count == usual == 1 and apart)):
            return index
    return 0


def _names(header: Row, place: str) -> dict[int, str]:
    """Each named column's field, by its position."""
    if len(header.filled) > COLUMNS:
        raise InputError(f"{place}: the table has more than {COLUMNS:,} columns. It should have one case a row.")
    figures = [cell for cell in header.filled if is_figure(cell)]
    if figures and not any(field_name(str(cell)) in KNOWN for cell in header.filled):
        raise InputError(f"{place}: {figures[0]!r} looks like a value, not a column's name. Add a header row above.")
    names = {index: field_name(str(cell)) for index, cell in enumerate(header.cells) if cell != ""}
    for name, count in Counter(names.values()).items():
        if count > 1 or (name.startswith("difficulty.") and "difficulty" in names.values()):
            raise InputError(f"{place}: two columns are named {name}. Rename one of them.")
    return names


def _units(first: Row, below: Sequence[Row], names: dict[int, str]) -> list[str]:
    """The first row's words that stand above columns of numbers, if that makes it a row of units; else none.

    One word above numbers may be a case's own value, unless it is spelt like a unit or the row holds nothing else.
    """
    if any(map(is_figure, first.filled)):
        return []
    words, others = [], []
    for index, cell in enumerate(map(str, first.cells)):
        lower = [row.cells[index] for row in below if index < len(row.cells)]
        present = [each for each in lower if str(each).lower() not in ABSENT]
        numeric = names.get(index) not in TEXT | LISTS.keys() and present and all(map(is_figure, present))
        if numeric and cell.lower() not in ABSENT and len(cell) <= UNIT_CHARS and not NO_UNIT.match(cell):
            words.append(cell)
        else:
            others.append(cell)
    evident = len(words) > 1 or any(map(UNIT_SYMBOL.fullmatch, words)) or all(map(UNIT_LABEL.fullmatch, others))
    return words if evident else []


def _check_shape(row: Row, header: Row, names: dict[int, str], place: str) -> None:
    for index, cell in enumerate(row.cells):
        is_row_number = index == 0 and str(cell).isdecimal()  # As pandas and R write them.
        if cell != "" and index not in names and not is_row_number:
            raise InputError(
                f"{place}: cell {index + 1} ({str(cell)[:40]!r}) has no header on line {header.line}. "
                "Name its column, or put quotes around a cell that holds the separator."
            )
    if all(isinstance(cell, str) and UNIT.fullmatch(cell) for cell in row.filled):
        raise InputError(f"{place}: this row holds only dashes or units, so it is not a case. Remove it.")
    if error := next((cell for cell in row.filled if cell in SHEET_ERRORS), None):
        raise InputError(f"{place}: a cell holds the spreadsheet error {error}. Mend or clear it.")
    if len(row.filled) == 1 and (len(names) > 2 or len(row.cells) < len(names)):
        raise InputError(
            f"{place}: this row has only one cell ({str(row.filled[0])[:40]!r}), so it may be a note and not a case. "
            "Remove it, or fill in its other cells."
        )


def _put(case: dict[str, Any], name: str, value: Any) -> None:
    if name.startswith("difficulty."):
        case.setdefault("difficulty", {})[name.partition(".")[2]] = value
    else:
        case[name] = value

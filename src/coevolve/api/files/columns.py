"""What the cells of a table mean. A column has one type, so that one cell such as 007 keeps all of it text."""

import ast
import json
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.api.files.fields import LISTS, TEXT
from coevolve.core.errors import InputError

TRUTHS = {"true": True, "false": False}
SPACES = " \u00a0\u202f'’"
NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(0|[1-9][0-9]{{0,300}}|[1-9][0-9]{{0,2}}([{other}{SPACES[1:]}][0-9]{{3}}){{1,9}}|(?=[{mark}]))"
        rf"([{mark}][0-9]+)?([eE][-+]?[0-9]{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}
FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋", "0123456789.,-+")
# How R, pandas and spreadsheets write a missing number.
ABSENT = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
DATE = re.compile(r"[0-9]{1,4}[-./][0-9]{1,2}[-./][0-9]{1,4}([ T].*)?")


@dataclass(frozen=True)
class Column:
    """A cell is text, or a float whose value is certain. `places` name each cell's row."""

    name: str
    cells: Sequence[Any]
    places: Sequence[str]

    def numbers(self, mark: str) -> list[float | None] | None:
        """The cells as numbers with this decimal mark, or None if one is not a number."""
        if self.name in TEXT or self.name in LISTS:
            return None
        values = []
        for cell in self.cells:
            if (value := _number(cell, mark)) is None and cell.lower() not in ABSENT:
                return None
            values.append(value)
        return values if any(value is not None for value in values) else None


def is_figure(cell: Any) -> bool:
    return any(_number(cell, mark) is not None for mark in NUMBERS) or bool(DATE.fullmatch(cell))


def typed(columns: Sequence[Column], *, decimal_comma_likely: bool) -> list[Sequence[Any]]:
    """Each column's values. An empty cell is "" among texts, and None among other values."""
    readings = [{mark: found for mark in NUMBERS if (found := column.numbers(mark))} for column in columns]
    certain = {mark for reading in readings if len(reading) == 1 for mark in reading}
    return [
        _numbers(column, reading, certain, decimal_comma_likely) if reading else _others(column)
        for column, reading in zip(columns, readings, strict=True)
    ]


def _numbers(column: Column, reading: dict[str, Any], certain: set[str], comma_likely: bool) -> Sequence[Any]:
    """1,234 and 1.234 each read two ways. The other numbers of the table decide, or else the user must."""
    values: Sequence[Any] = next(iter(reading.values()))
    if len(reading) == 2 and len(certain) == 1:
        values = reading[next(iter(certain))]
    elif len(reading) == 2:
        for place, cell, dot, comma in zip(column.places, column.cells, reading["."], reading[","], strict=True):
            if dot != comma and ("," in cell or comma_likely):
                raise InputError(
                    f"{place}: {cell} in the column {column.name} may mean {dot} or {comma}. "
                    f"Write thousands with no mark, and a fraction with one more digit: {cell}0."
                )
    return values


def _number(cell: Any, mark: str) -> float | None:
    if isinstance(cell, float):
        return cell
    # Full-width digits, and an accountant's (5) or 5- for -5.
    cell = re.sub(r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$", r"-\1\2", cell.translate(FULL_WIDTH))
    if not cell or not NUMBERS[mark].fullmatch(cell):
        return None
    text = re.sub(f"[{'.,'.replace(mark, '')}{SPACES}]", "", cell).replace(",", ".").replace("−", "-")
    try:
        value = int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _others(column: Column) -> Sequence[Any]:
    cells = [str(cell) for cell in column.cells]
    if column.name in LISTS:
        return [_items(cell, column.name, place) for cell, place in zip(cells, column.places, strict=True)]
    if column.name in TEXT or not any(cells):
        return cells
    if all(cell.lower() in TRUTHS for cell in cells if cell):
        return [TRUTHS.get(cell.lower()) for cell in cells]
    _refuse_mixed_marks(column)
    structures = [_structure(cell) for cell in cells]
    whole = all(value is not None for cell, value in zip(cells, structures, strict=True) if cell)
    return structures if whole else cells


def _refuse_mixed_marks(column: Column) -> None:
    marks = [{mark for mark in NUMBERS if cell == "" or _number(cell, mark) is not None} for cell in column.cells]
    if all(marks) and {"."} in marks and {","} in marks:
        dot, comma = marks.index({"."}), marks.index({","})
        raise InputError(
            f"{column.places[max(dot, comma)]}: the column {column.name} has both {column.cells[dot]} and "
            f"{column.cells[comma]}. Use one decimal mark throughout."
        )


def _structure(cell: str) -> list[Any] | dict[Any, Any] | None:
    """A list or a mapping, as JSON or as Python prints it."""
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "{")) else ():
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(cell)
            json.dumps(value)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | dict) else None
    return None


def _items(cell: str, name: str, place: str) -> Any:
    if (structure := _structure(cell)) is not None:
        return structure
    if re.match(r"""\[\s*["'“{]""", cell):
        raise InputError(f'{place}: {name} begins like a list, but is not one. Write it like ["one", "two"].')
    separator = next((each for each in LISTS[name] if each in cell), "\n")
    return [item.strip() for item in cell.split(separator) if item.strip()]

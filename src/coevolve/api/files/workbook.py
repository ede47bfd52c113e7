"""Excel workbooks."""

import io
import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from coevolve.api.files.limits import FILE_BYTES, MEGABYTE, SHEET_CELLS
from coevolve.api.files.table import Row, cases_in
from coevolve.api.files.text import read_bytes
from coevolve.core.errors import InputError


def read_workbook(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """The sheet named "cases", or else the only one that holds a table."""
    content = read_bytes(path)
    sheets = [sheet for sheet in _load(path, content, values=True).worksheets if sheet.sheet_state == "visible"]
    sheets = [sheet for sheet in sheets if sheet.title.strip().lower() == "cases"] or sheets
    sheets = [sheet for sheet in sheets if sheet.max_row > 1] or sheets
    sheets = [sheet for sheet in sheets if sheet.max_column > 1] or sheets
    if len(sheets) != 1:
        names = ", ".join(sheet.title for sheet in sheets) or "hidden sheets only"
        raise InputError(f"{path} has several sheets that may hold the cases ({names}). Rename the right one `cases`.")
    [sheet] = sheets
    if sheet.max_row * sheet.max_column > SHEET_CELLS:
        raise InputError(f"{path}: sheet {sheet.title} spans more than {SHEET_CELLS:,} cells. Save it as CSV.")
    formulas = _load(path, content, values=False)[sheet.title]
    rows = [
        Row(number, [_value(cell, formulas, f"{path}, cell {cell.coordinate}") for cell in cells])
        for number, cells in enumerate(sheet.iter_rows(), 1)
    ]
    for merged in sheet.merged_cells.ranges:  # A cell merged downward belongs to each of its rows.
        for row in rows[merged.min_row : merged.max_row] if merged.min_col == merged.max_col else ():
            row.cells[merged.min_col - 1] = rows[merged.min_row - 1].cells[merged.min_col - 1]
    return cases_in(rows, f"{path}, row ", decimal_comma_likely=False)


def _load(path: Path, content: bytes, *, values: bool) -> Any:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > FILE_BYTES:
                raise InputError(f"{path} unpacks to more than {FILE_BYTES // MEGABYTE} MB. Save its cases as CSV.")
        with warnings.catch_warnings(action="ignore"):
            return load_workbook(io.BytesIO(content), data_only=values, keep_links=False)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything in the parser.
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it as .xlsx with no password, or as CSV."
        ) from None


def _value(cell: Any, formulas: Any, place: str) -> str | float:
    """A fraction stays a number, since its decimal mark is certain. All else is text, as in a CSV file."""
    value = cell.value
    if cell.data_type == "e":
        raise InputError(f"{place}: the cell holds the error {value}. Mend or clear it.")
    if value is None:
        if cell.data_type == "n" and formulas[cell.coordinate].data_type == "f":
            raise InputError(f"{place}: the formula has no saved result. Open the workbook and save it again.")
        return ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 1e15):
        return value
    if isinstance(value, str | bool | timedelta):
        return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()
    return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)

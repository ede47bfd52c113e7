"""CSV and TSV, with whichever separator they were saved with."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from coevolve.api.files import limits
from coevolve.api.files.fields import KNOWN, field_name
from coevolve.api.files.table import HEADER_WITHIN, Row, cases_in
from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError

SEPARATORS = ",;\t|"
DECLARED = re.compile(r'"?sep=([,;|\t])"?[,;]*(?=\n)', re.IGNORECASE)
LINE = re.compile(r".*\n|.+")
SAMPLE_ROWS, TITLE_ROWS = 200, 3


def read_delimited(path: Path) -> list[tuple[str, dict[str, Any]]]:
    text = read_text(path).rstrip("\x1a")
    limit = csv.field_size_limit(limits.FILE_BYTES)
    try:
        if declared := DECLARED.match(text):
            separator, text = declared[1], text[declared.end() :]
        else:
            separator = _separator(text, "\t" if path.suffix.lower() in (".tsv", ".tab") else ",")
        return cases_in(_all_rows(text, separator, path), f"{path}:", decimal_comma_likely=separator == ";")
    finally:
        csv.field_size_limit(limit)


def _rows(text: str, separator: str, *, strict: bool, quoted: bool = True) -> Iterator[Row]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = (match[0] for match in LINE.finditer(text))  # StringIO would copy the text, at four bytes a character.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, quoting=quoting)
    line = 1
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(line, cells)
        line = reader.line_num + 1


def _all_rows(text: str, separator: str, path: Path) -> list[Row]:
    rows: list[Row] = []
    most = limits.CASES + HEADER_WITHIN
    try:
        rows.extend(islice(_rows(text, separator, strict=True), most + 1))
    except csv.Error:
        if separator != "\t":
            faulty = next(islice(_rows(text, separator, strict=False), len(rows), None), Row(text.count("\n"), []))
            raise InputError(
                f"{path}:{faulty.line}: a quote in this row is not closed, or has text after it. "
                'Put quotes around the whole cell, and write a quote inside it as "".'
            ) from None
        # Many programs write TSV with no quoting at all, so a quote there may be just a character.
        rows = list(islice(_rows(text, separator, strict=False, quoted=False), most + 1))
    if len(rows) > most:
        raise limits.too_many_cases(path)
    return rows


def _separator(text: str, usual: str) -> str:
    """The one that parts the most rows into the same number of cells. A known header settles it."""

    def fit(separator: str) -> tuple[int, int, bool]:
        rows = list(islice(_rows(text, separator, strict=False), SAMPLE_ROWS))
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        alike = max(widths.values(), default=0)
        named = max((sum(field_name(cell) in KNOWN for cell in row.cells) for row in rows[:10]), default=0)
        return (named, alike if 2 * alike > len(rows) - TITLE_ROWS else 0, separator == usual)

    return max(SEPARATORS, key=fit)

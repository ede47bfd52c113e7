"""The report as Markdown, for a pull request or a notebook."""

import re

from coevolve.report.model import report_of
from coevolve.report.page import environment
from coevolve.report.words import cell, plain
from coevolve.store.reader import Reader

# Marks that format, link or embed. An underscore inside a word is harmless, and common in names.
MARKS = re.compile(r"[\\`*\[\]|~#$@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|^\d+[.)](?=\s)")
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def markdown(reader: Reader) -> str:
    with reader.snapshot():
        report = report_of(reader)
    return environment(html=False).get_template("report.md.jinja").render(report=report, text=inline, fenced=fenced)


def inline(value: object) -> str:
    """One line that shows the value and does nothing else."""
    if not isinstance(value, str):
        return cell(value)
    line = " ".join(plain(value).split())
    return MARKS.sub(lambda mark: f"{mark[0][:-1]}\\{mark[0][-1]}", line).translate(ENTITIES)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"

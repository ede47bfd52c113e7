import csv
import io
import json

import pytest

from coevolve.report.markdown import markdown
from coevolve.report.trials import write_csv, write_jsonl
from coevolve.report.words import plain
from coevolve.store.reader import Reader
from tests.support.journals import HOSTILE, MadeUpRun
from tests.support.pages import structure


@pytest.mark.parametrize("kind", ["program", "config"])
def test_hostile_text_leaves_the_markdown_as_plain_text_does(tmp_path, kind):
    parsed = {}
    for name, text in (("plain", "p" * len(HOSTILE)), ("hostile", HOSTILE)):
        MadeUpRun(tmp_path / name, kind=kind, text=text).grow(4).finish()
        with Reader.open(tmp_path / name) as reader:
            parsed[name] = structure(markdown(reader))
    assert [each.type for each in parsed["hostile"]] == [each.type for each in parsed["plain"]]
    assert plain(HOSTILE) in [each.content for each in parsed["hostile"] if each.type == "text"]


def test_trials_export_with_no_formula_in_csv_and_unchanged_in_json_lines(tmp_path):
    MadeUpRun(tmp_path, text=HOSTILE).grow(2).finish()
    table, lines = io.StringIO(), io.StringIO()
    with Reader.open(tmp_path) as reader:
        write_csv(reader, table)
        write_jsonl(reader, lines)
    rows = list(csv.DictReader(io.StringIO(table.getvalue())))
    records = [json.loads(line) for line in lines.getvalue().splitlines()]
    assert len(rows) == len(records) == 15
    assert (rows[0]["feedback"], rows[0][plain(f"metric.{HOSTILE}")]) == (plain(f"'{HOSTILE}"), "-1.5")
    assert (records[0]["feedback"], records[0]["metrics"]) == (HOSTILE, {HOSTILE: -1.5})

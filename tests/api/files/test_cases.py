import csv
import io
import json
from contextlib import suppress
from datetime import date

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve.api.files import limits
from coevolve.api.files.cases import read_cases
from coevolve.core.errors import InputError

CASES = [
    {"id": "007", "query": "Where is Zoë's café, then?", "gold_answer": "no", "weight": 0.5, "is_holdout": True},
    {"id": "008", "query": 'Who said "stop"; and why?', "gold_answer": "4", "weight": 0.001, "is_holdout": False},
    {"id": "100", "query": "Two\nlines", "gold_answer": "1.50", "weight": -12, "is_holdout": False},
]
CLEAN = """id,query,gold_answer,weight,is_holdout
007,"Where is Zoë's café, then?",no,0.5,true
008,"Who said ""stop""; and why?",4,1e-3,false
100,"Two
lines",1.50,-12,false
"""
EUROPEAN = """Cases for March;;;;
;;;;
ID; Query ;Gold Answer;WEIGHT;Is-Holdout
007;Where is Zoë's café, then?;no;0,5;TRUE
;;;;
008;"Who said ""stop""; and why?";4;0,001;FALSE

100;"Two
lines";1.50;-12;FALSE
"""
YAML = """cases:
- {id: 007, query: "Where is Zoë's café, then?", gold_answer: no, weight: 0.5, is_holdout: true}
- {id: 008, query: 'Who said "stop"; and why?', gold_answer: "4", weight: 1e-3, is_holdout: false}
- {id: "100", query: "Two\\nlines", gold_answer: 1.50, weight: -12, is_holdout: false}
"""


def with_separator(separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "european.csv": EUROPEAN,
    "declared.csv": "sep=|\n" + with_separator("|"),
    "titled.csv": "Exported:,2026-03-01\n\n" + CLEAN,
    "tabs.tsv": with_separator("\t"),
    "tabs.CSV": with_separator("\t"),
    "lines.jsonl": "\n\n".join(map(json.dumps, CASES)),
    "lines.json": "\n".join(map(json.dumps, CASES)),
    "list.json": json.dumps(CASES, indent=2, ensure_ascii=False),
    "wrapped.json": json.dumps({"version": 2, "data": CASES}),
    "cases.yaml": YAML,
}


def saved(folder, name, text, encoding="utf-8", newline="\n"):
    (folder / name).write_text(text, encoding=encoding, newline=newline)
    return folder / name


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r\n")],
)
@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_gives_the_same_cases(tmp_path, name, encoding, newline):
    assert read_cases(saved(tmp_path, name, FORMS[name], encoding, newline)) == CASES


def workbook(folder, *rows, title="Sheet"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    return book, folder / "cases.xlsx"


def test_a_workbook_gives_the_same_cases(tmp_path):
    header = ["Id", "Query", "Gold answer", "Weight", "Is holdout"]
    book, path = workbook(tmp_path, ["Cases for March"], [], header, *(list(case.values()) for case in CASES))
    book.active["A4"], book.active["A4"].number_format, book.active["C5"] = 7, "000", 4
    book.create_sheet("Notes")["A1"] = "Ask Ana."
    book.save(path)
    assert read_cases(path) == CASES


def test_a_workbook_keeps_dates_and_fills_merged_cells(tmp_path):
    book, path = workbook(tmp_path, ["category", "asked"], ["trips", date(2026, 3, 1)], [None, date(2026, 3, 2)])
    book.active.merge_cells("A2:A3")
    book.save(path)
    assert read_cases(path) == [{"category": "trips", "asked": f"2026-03-0{day}"} for day in (1, 2)]


def test_a_workbook_with_two_tables_or_an_uncomputed_formula_is_refused(tmp_path):
    book, path = workbook(tmp_path, ["id", "query"], ["a", "=1+1"], title="March")
    book.save(path)
    with pytest.raises(InputError, match="cell B2: the formula has no saved result"):
        read_cases(path)
    book.copy_worksheet(book.active).title = "April"
    book.save(path)
    with pytest.raises(InputError, match=r"several sheets .*March, April"):
        read_cases(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("query\nHello, you\nOne, two\n", InputError),
        ('query\n"Hello, you"\nOne\n', [{"query": "Hello, you"}, {"query": "One"}]),
        ("x,zip\n1,01234\n2,75001\n", [{"x": 1, "zip": "01234"}, {"x": 2, "zip": "75001"}]),
        ("x;y\n1.234;0,5\n", [{"x": 1234, "y": 0.5}]),
        ("x,y\n1.234,NA\n2,3\n", [{"x": 1.234, "y": None}, {"x": 2, "y": 3}]),
        (",x,y\n0,a,['p']\n1,b,[]\n", [{"x": "a", "y": ["p"]}, {"x": "b", "y": []}]),
        (
            "id,Required facts\na,one; two|three\nb,\n",
            [{"id": "a", "required_facts": ["one; two", "three"]}, {"id": "b"}],
        ),
        ("id,difficulty.multi_hop\na,true\n", [{"id": "a", "difficulty": {"multi_hop": True}}]),
    ],
)
def test_a_column_has_one_type(tmp_path, text, expected):
    path = saved(tmp_path, "cases.csv", text)
    if expected is InputError:
        with pytest.raises(InputError, match=r"cases\.csv:2: cell 2 .* has no header"):
            read_cases(path)
    else:
        assert read_cases(path) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id;x\na;2\nb;1.234\n", r"a\.csv:3: 1\.234 in the column x may mean 1\.234 or 1234"),
        ("a.csv", "id;x\na;0,5\nb;0.5\n", r"a\.csv:3: the column x has both 0\.5 and 0,5"),
        ("a.csv", 'id,query\na,fine\nb,"open\nc,lost\n', r"a\.csv:3: a quote in this row is not closed"),
        ("a.csv", "id,query\na,one\nb,two, three\nc,four\n", r"a\.csv:3: cell 3 \('three'\) has no header"),
        ("a.csv", "id,Query,query\na,b,c\n", r"a\.csv:1: two columns are named query"),
        ("a.csv", "a,1\nb,2\n", r"a\.csv:1: '1' looks like a value"),
        ("a.csv", "id,x,y\na,1,2\n\nChecked by Ana\n", r"a\.csv:4: this row has only one cell"),
        ("a.csv", "id,x,y\na,1,2\nb,#REF!,2\n", r"a\.csv:3: a cell holds the spreadsheet error"),
        ("a.csv", "id,x\na,#DIV/0!\nb,2\n", r"a\.csv:2: a cell holds the spreadsheet error"),
        ("a.jsonl", '{"x": 1}\n{"x": 2\n{"x": 3}\n', r"a\.jsonl:2: the value that starts here is not closed"),
        ("a.jsonl", '{"x": 1}\n{"x": 1, "x": 2}\n', r"a\.jsonl:2: the key 'x' is given twice"),
        ("a.jsonl", '{"x": 1}\n"text"\n', r"a\.jsonl:2: a case is a mapping"),
        ("a.json", "[" * 100_000, "nested more than 100 deep"),
        ("a.json", '{"x":' * 200 + "1" + "}" * 200, "nested more than 100 deep"),
        ("a.xlsx", "id,query", "cannot be read as a workbook"),
        ("a.parquet", "PAR1", "Save it as JSON Lines"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_cases(saved(tmp_path, name, text))


@pytest.mark.parametrize("units", [",kg,m/s", "-,kg,", "unit,stone,", "name,(kg),", "text,stone,knots", ",°C,%"])
def test_a_row_of_units_is_refused_by_name(tmp_path, units):
    with pytest.raises(InputError, match=r"a\.csv:2: this looks like a row of units"):
        read_cases(saved(tmp_path, "a.csv", f"name,mass,speed\n{units}\ncart,12,1.5\nsled,7,\n"))


def test_a_workbooks_row_of_units_is_refused_too(tmp_path):
    book, path = workbook(tmp_path, ["id", "mass"], [None, "kg"], ["a", 1.5], ["b", 2])
    book.save(path)
    with pytest.raises(InputError, match=r"row of units \(kg\)"):
        read_cases(path)


@pytest.mark.parametrize("first", ["cart,unknown,NA", "cart,kg,3", "cart,NA,NA", "cart,5%,$3"])
def test_a_first_case_with_a_word_above_numbers_is_still_a_case(tmp_path, first):
    assert len(read_cases(saved(tmp_path, "a.csv", f"name,mass,speed\n{first}\nsled,7,2\n"))) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"x": 1}\n' * 99 + "{broken"),
        ("a.json", "[" + '{"x": 1},' * 99 + "{broken"),
        ("a.csv", "x,y\n" + "1,2\n" * 99 + '"broken'),
    ],
    ids=["jsonl", "json", "csv"],
)
def test_too_many_cases_are_refused_before_the_rest_of_the_file_is_parsed(tmp_path, monkeypatch, name, text):
    monkeypatch.setattr(limits, "CASES", 10)
    monkeypatch.setattr(limits, "JSON_OBJECTS", 50)
    with pytest.raises(InputError, match="Use a sample"):
        read_cases(saved(tmp_path, name, text))


def test_python_may_give_any_iterable_of_mappings():
    rows = ({"x": np.int64(n), "y": np.array([0.5]), "z": float("nan")} for n in range(2))
    assert json.dumps(read_cases(rows)) == '[{"x": 0, "y": [0.5], "z": null}, {"x": 1, "y": [0.5], "z": null}]'


def test_python_may_give_a_data_frame():
    pandas = pytest.importorskip("pandas", reason="pip install pandas")
    assert read_cases(pandas.DataFrame(CASES).set_index("id")) == CASES
    assert read_cases(pandas.DataFrame({"x": pandas.array([1, None], dtype="Int64")})) == [{"x": 1}, {"x": None}]


WORDS = st.text(st.sampled_from('ab é,;|\t"\n007'), max_size=12).map(lambda text: f"q{text}?")
RECORDS = st.fixed_dictionaries({"query": WORDS, "count": st.integers(), "note": WORDS, "flag": st.booleans()})
NOISE = st.lists(st.sampled_from([*"{}[]:,;\t\n\"'-&*!|>#\\. 01eE(", "id", "query", "null", "\ufeff", "é", "<<"]))


@given(cases=st.lists(RECORDS, min_size=1, max_size=5), separator=st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_saves_comes_back(tmp_path_factory, cases, separator):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(cases[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(cases)
    assert read_cases(saved(tmp_path_factory.getbasetemp(), "written.csv", text.getvalue())) == cases


@given(content=st.binary(max_size=60) | NOISE.map(lambda parts: "".join(parts).encode()))
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "yaml", "xlsx"])
def test_any_bytes_give_cases_or_a_refusal(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f"noise.{suffix}"
    path.write_bytes(content)
    with suppress(InputError):
        assert all(isinstance(case, dict) for case in read_cases(path))

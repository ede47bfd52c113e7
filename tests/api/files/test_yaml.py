import pytest

from coevolve.api.files.text import read_text
from coevolve.api.files.yaml import parse_yaml, read_yaml
from coevolve.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-3", 0.001), ("no", "no"), ("on", "on"), ("007", "007"), ("1:30", "1:30"), ("2026-03-01", "2026-03-01")],
)
def test_scalars_mean_what_a_reader_thinks(text, value):
    assert parse_yaml(f"key: {text}", "test") == {"key": value}


def test_aliases_and_merges_give_copies():
    data = parse_yaml("a: &base {x: [1]}\nb: {<<: *base, y: 2}", "test")
    assert data["b"] == {"x": [1], "y": 2} and data["b"]["x"] is not data["a"]["x"]


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAUGHS, "aliases repeat more than 1,000,000 values"),
        ("a: " + "[" * 500 + "]" * 500 + "\n", "nested more than 100 deep"),
        ("a: 1\nb: 2\na: 3\n", r"task\.yaml:3: a is given twice, first on line 1"),
        ("a:\n\tb: 1\n", r"task\.yaml:2: .* not tabs"),
        ("a: 1\nb: !!python/object/apply:os.getcwd []\n", r"task\.yaml:2: the tag .* is not plain data"),
    ],
    ids=range(5),
)
def test_bad_yaml_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "task.yaml")


def test_a_file_above_its_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(300 * 2**20)
    with pytest.raises(InputError, match="above the limit of 256 MB"):
        read_text(tmp_path / "huge.csv")


def test_an_unknown_code_page_is_refused_and_not_misread(tmp_path):
    (tmp_path / "cases.csv").write_bytes("id,query\n1,Где живёт кошка\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"cases\.csv is not text .* Save it as plain text in UTF-8"):
        read_text(tmp_path / "cases.csv")

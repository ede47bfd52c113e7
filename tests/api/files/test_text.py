import pytest
from hypothesis import given
from hypothesis import strategies as st

from coevolve.api.files.text import read_text
from coevolve.core.errors import InputError

WORDS = ["café", "€", "½", "→", "x²", "“a”", "日本", "Привет", "😀", "™", "β", "{}", "1.5", "query", "charset=latin-1"]


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


@given(words=st.lists(st.sampled_from(WORDS), max_size=6))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_taken_for_anything_else(tmp_path_factory, encoding, words):
    text = "".join(f"{number},{word}\n" for number, word in enumerate(words))
    assert read_text(saved(tmp_path_factory.getbasetemp(), "a.csv", text.encode(encoding))) == text


@pytest.mark.parametrize("content", ["query\nПривет, как дела\n".encode("cp1251"), bytes(range(256)) * 4])
def test_what_is_garbled_in_every_known_encoding_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="Save it as plain text in UTF-8"):
        read_text(saved(tmp_path, "a.csv", content))


def test_python_source_is_read_as_python_reads_it(tmp_path):
    source = "# coding: cp1251\nword = 'Привет'\n"
    assert read_text(saved(tmp_path, "a.py", source.replace("\n", "\r\n").encode("cp1251"))) == source
    with pytest.raises(InputError, match=r"a\.py is not text that Python can read.*UTF-8"):
        read_text(saved(tmp_path, "a.py", "word = 'café'\n".encode("cp1252")))

"""The quick ways of printing and comparing texts give what the standard library's plain ones do."""

import ast
from difflib import unified_diff

import pytest

from coevolve.core.identity import normalise_code
from coevolve.core.text import diff
from tests.support.paths import ROOT

AWKWARD = [
    "",
    "'a docstring'\n'not one'\ndef f(): pass\n'nor this'\ny = 1; z = 2\n",
    "def f():\r  return 1\rclass A: pass\rx = 1",
    "def f():\n\x0c  return '\x1c\u2028'\n\x0cdef g(): x = 1;\\\n\n",
    "if a:\n  def g(): pass\nelse: pass\n@decorated\ndef h(): pass  # \\\nasync def i(): pass",
]


def test_the_normal_form_of_code_is_its_unparsed_tree():
    for source in (*AWKWARD, *(path.read_text() for path in ROOT.glob("examples/*/*.py"))):
        assert normalise_code(source) == ast.unparse(ast.parse(source))


@pytest.mark.parametrize(
    "edit", [{}, {0: "new"}, {19: ""}, {5: "new", 15: "5\n@@ -1 +1 @@"}, {10: ""}, {10: "10\nnew"}], ids=range(6)
)
def test_a_diff_numbers_its_hunks_as_in_the_whole_text(edit):
    old = [str(number) for number in range(20)]
    new = "\n".join(filter(None, (edit.get(at, line) for at, line in enumerate(old))))
    assert diff("\n".join(old), new) == "\n".join(list(unified_diff(old, new.splitlines(), n=2, lineterm=""))[2:])

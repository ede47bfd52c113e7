import subprocess
from textwrap import dedent

import pytest

from coevolve.authoring.fault import Unusable
from coevolve.core.errors import InputError
from coevolve.programs.repository.task.patch import as_saved, patch
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.repository.task.target import Target

MODULE = '''\
"""Bags."""

from __future__ import annotations

import re
from os import sep

from .other import thing

LIMIT = 3  # Any more is slow.


def _shared(item):
    return item


def _only_here(item):
    return _shared(item)


def _unrelated():
    pass


class Bag(dict):
    """Holds things."""

    def __init__(self, items):
        self.items = items

    # Hot.
    def total(self, start=0):
        """The sum.

        Nothing more.
        """
        # An empty bag is common.
        if not self.items:
            return start  # As given.
        # One by one.
        for item in self.items[:LIMIT]:
            start += self._weight(item)
        return start

    def _weight(self, item):
        return _only_here(item)

    def first(self):
        return _shared(self.items[0])


try:
    from fast import label
except ImportError:

    def label(name):
        return """a
  b""" + name
'''
TARGET = Target.find("bags.py", "Bag.total", MODULE.encode())
REWRITE = """\
from math import fsum

_SCALE = 1


class Bag:
    def total(self, start=0):
        if not self.items:
            return start
        return start + self._summed()

    def _summed(self):
        return fsum(self.items[:LIMIT]) * _SCALE
"""


def test_the_excerpt_is_the_function_and_the_private_helpers_that_it_uses():
    assert TARGET.names == ["Bag.total", "Bag._weight", "_only_here", "_shared"]
    assert TARGET.callers("_shared") == ["Bag.first"]
    assert "class Bag:\n    # Hot.\n    def total" in TARGET.excerpt
    assert "LIMIT = 3" in TARGET.context and "def __init__" in TARGET.context and "_unrelated" not in TARGET.context


@pytest.mark.parametrize("name", ["Bag.total", "Bag.__init__", "_shared", "label"])
def test_an_unchanged_excerpt_gives_the_file_back(name):
    target = Target.find("bags.py", name, MODULE.encode())
    assert spliced(target, target.excerpt) == MODULE


def test_a_rewrite_keeps_the_docstring_and_the_comments_of_the_code_that_it_keeps():
    expected = '''\
    # Hot.
    def total(self, start=0):
        """The sum.

        Nothing more.
        """
        # An empty bag is common.
        if not self.items:
            return start  # As given.
        return start + self._summed()

    def _summed(self):
'''
    assert expected in spliced(TARGET, REWRITE)


def test_new_imports_and_definitions_find_their_places_and_unused_helpers_go():
    source = spliced(TARGET, REWRITE)
    assert "import re\nfrom math import fsum\nfrom os import sep\n" in source
    assert "    pass\n\n\n_SCALE = 1\n\n\nclass Bag(dict):" in source
    assert "_weight" not in source and "_only_here" not in source and "def _shared" in source


def test_a_string_keeps_its_value_where_the_function_is_indented():
    target = Target.find("bags.py", "label", MODULE.encode())
    assert spliced(target, target.excerpt.replace("+ name", "+ name[:]")) == MODULE.replace("+ name", "+ name[:]")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("start=0", "start=1", "signature"),
        ("    def total", "    @cache\n    def total", "signature"),
        ("def _shared(item)", "def _shared(item, more)", "signature"),
        ("class Bag:", "LIMIT = 4\nclass Bag:", "frozen"),
        ("class Bag:", "from regex import re\nclass Bag:", "frozen"),
        ("def _weight", "def first", "frozen"),
        ("def _weight", "def weight", "public"),
        ("class Bag:", "print(1)\nclass Bag:", "public"),
    ],
)
def test_a_rewrite_may_not_change_what_others_rely_on(old, new, cause):
    with pytest.raises(Unusable) as caught:
        spliced(TARGET, TARGET.excerpt.replace(old, new))
    assert caught.value.cause == cause


def test_context_that_a_model_copies_is_left_as_it_is():
    assert spliced(TARGET, f"import re\nLIMIT = 3\n{TARGET.excerpt}") == MODULE


@pytest.mark.parametrize(
    "saved",
    [
        MODULE.replace("\n", "\r\n"),
        MODULE.replace("\n", "\r\n", 9),
        f"\ufeff{MODULE}",
        MODULE.replace("    ", "\t"),
        MODULE.replace("Bags.", "Säcke.\f"),
        MODULE[: MODULE.index("\n\n    def first")],
    ],
    ids=["crlf", "mixed", "bom", "tabs", "unicode", "no last line end"],
)
def test_git_applies_the_patch_to_a_file_however_it_was_saved(saved, tmp_path):
    file = tmp_path / "my bags.py"
    file.write_bytes(saved.encode())
    target = Target.find(file.name, "Bag.total", saved.encode())
    source = spliced(target, REWRITE)
    subprocess.run(["git", "apply"], input=patch(target, source).encode(), cwd=tmp_path, check=True)
    assert file.read_bytes() == as_saved(target, source).encode()
    assert compile(file.read_bytes(), "bags.py", "exec") and b"fsum(" in file.read_bytes()
    assert file.read_bytes()[:20] == saved.encode()[:20]


def test_a_property_and_an_overloaded_function_are_found_by_their_code():
    module = dedent("""\
        class Box:
            @property
            def size(self): return 1
            @size.setter
            def size(self, value): pass
        @overload
        def wrap(x: int): ...
        def wrap(x): return [x]
        """).encode()
    assert "return 1" in Target.find("box.py", "Box.size", module).excerpt
    assert Target.find("box.py", "wrap", module).excerpt == "def wrap(x): return [x]\n"


def test_a_method_without_its_class_is_refused_with_the_name_to_use():
    with pytest.raises(InputError, match=r"bags.py has no function or method total\. Did you mean Bag\.total"):
        Target.find("bags.py", "total", MODULE.encode())

"""Snapshots of a repository, and what differs between two."""

import subprocess
import sys

import pytest

from coevolve import InputError
from coevolve.programs.repository.changes import changes
from coevolve.programs.repository.layout import Layout
from coevolve.programs.repository.project import Project
from tests.support.repositories import committed, git, opened, write

SOURCE = '''\
import re

LIMIT = 3


class Box:
    def put(self, item, times=1):
        """Puts."""
        if item:
            return [item] * times
        return []
'''


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    files = {"pkg/__init__.py": SOURCE, "pkg/words.txt": "a\nb\n", "tests/test_pkg.py": "", "docs/conf.py": ""}
    return opened(committed(tmp_path_factory.mktemp("repo"), files))


@pytest.mark.parametrize(
    ("paths", "modules"),
    [
        (["pkg/__init__.py", "pkg/a.py", "pkg/tests/test_a.py", "setup.py", "docs/conf.py"], ["pkg", "pkg.a"]),
        (["src/pkg/__init__.py", "src/pkg/sub/a.py", "tests/helpers.py"], ["pkg", "pkg.sub.a"]),
        (["single.py", "tests.py"], ["single"]),
        (["src/space/part/a.py"], ["space.part.a"]),
        (["libs/one/pyproject.toml", "libs/one/src/one/__init__.py"], ["one"]),
    ],
)
def test_sources_are_told_from_tests_and_named_as_they_are_imported(paths, modules):
    layout = Layout.of(paths)
    assert [layout.module(path) for path in layout.sources] == modules


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"""Puts."""', '"""Adds."""  # A comment.', []),
        ("item, times=1):", "item: str, times: int = 1) -> list:", []),
        ("[item] * times", "(\n                [item]\n                * times\n            )", []),
        ("* times", "* (times + 1)", [("Box.put", [10], [10])]),
        ("times=1", "times=2", [("Box.put", [9], [9])]),
        ("LIMIT = 3", "LIMIT = 4", [("LIMIT", [3], [3])]),
        ("class Box:", "class Box(dict):", [("Box", [6], [6])]),
    ],
)
def test_only_what_can_alter_behaviour_is_a_change(base, old, new, expected):
    found = changes(base, base.with_files({"pkg/__init__.py": SOURCE.replace(old, new).encode()}))
    assert [(each.name, sorted(each.before.changed), sorted(each.after.changed)) for each in found] == expected


def test_a_data_file_of_the_package_is_a_change_but_not_its_line_ends(base):
    assert [each.label for each in changes(base, base.with_files({"pkg/words.txt": b"a\n"}))] == ["pkg/words.txt"]
    assert not changes(base, base.with_files({"pkg/words.txt": b"a\r\nb\r\n", "docs/conf.py": b"x = 1"}))


@pytest.mark.parametrize(("source", "place"), [(b"x = 1\ndef (", "__init__.py:2"), (b"x = 1\0", "__init__.py")])
def test_a_file_that_does_not_parse_is_refused_by_its_place(base, source, place):
    with pytest.raises(InputError, match=f"pkg/{place} is not Python"):
        changes(base, base.with_files({"pkg/__init__.py": source}))


def test_a_snapshot_has_new_files_and_the_package_s_ignored_ones_but_no_others(tmp_path):
    repo = committed(tmp_path / "repo", {"pkg/__init__.py": "", ".gitignore": "_version.py\n.env\n"})
    write(repo, {"pkg/_version.py": "v = 1", "pkg/new.py": "", ".env": "KEY=1", "../outside.txt": "private"})
    write(repo, {"env/pyvenv.cfg": "", "env/lib/module.py": ""})
    (repo / "pkg" / "link.txt").symlink_to(tmp_path / "outside.txt")
    project = opened(repo)
    assert set(project.files) == {".gitignore", "pkg/__init__.py", "pkg/_version.py", "pkg/new.py"}
    assert set(project.at("HEAD").files) == {".gitignore", "pkg/__init__.py", "pkg/_version.py"}


def test_bad_input_is_refused_by_name(base, tmp_path):
    with pytest.raises(InputError, match="is not in a git repository"):
        opened(tmp_path)
    for revision in ("nowhere", "--output=x"):
        with pytest.raises(InputError, match=f"has no revision {revision}"):
            base.at(revision)
    with pytest.raises(InputError, match="has no tests at test"):
        opened(base.root, ["test"])
    with pytest.raises(InputError, match="There is no interpreter"):
        Project.open(base.root, tmp_path / "python")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    with pytest.raises(InputError, match="has no pytest"):
        Project.open(base.root, tmp_path / "bare")
    assert not git(base.root, "status", "--porcelain")

"""`coevolve diff`, on one repository in which each function is changed in another way."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.command import coevolve
from tests.support.repositories import committed, edit, git, write

PACKAGE = """
import random
import re
import warnings

_CODE = re.compile(r"[A-Z]{2}-\\d+")


def price(count, coupon=""):
    return count * 5


def is_code(text):
    return bool(_CODE.fullmatch(text))


def middle(values):
    return sorted(values)[len(values) // 2]


def _width(text):
    return len(text)


def pad(text):
    return text.ljust(_width(text.strip() + "x") + 1)


def pick(values):
    return random.choice(values)


def old(x):
    return x


def steps(n):
    count = 0
    while n > 0:
        n -= 2
        count += 1
    return count


def untested(word: str, loud: bool = False):
    return word + "!" if loud else word


def _unused(handle):
    return 1


def ratio(a, b):
    return a / b


class Stack:
    def __init__(self):
        self._items = []

    def push(self, item):
        self._items.append(item)

    def pop(self):
        return self._items.pop()
"""
TESTS = """
from shop import *


def test_all():
    assert price(2) == price(2, coupon="none") == 10
    assert is_code("AB-1")
    assert middle([1, 2, 3]) == 2
    assert pad("a") == "a  "
    assert pick([1, 2, 3])
    assert old(1) == 1
    assert steps(4) == 2
    assert ratio(1, 2) == 0.5
    stack = Stack()
    stack.push(1)
    assert stack.pop() == 1
"""
EDITS = {
    "price": ("return count * 5", 'return 0 if coupon == "SPRING-24" else count * 5'),
    "_CODE": ('-\\d+"', '-\\d+|draft/[a-f]{3}"'),
    "middle": ("return sorted(values)[", "values.sort()\n    return values["),
    "_width": ("return len(text)", "return len(text) or 1"),
    "pick": ("random.choice(values)", "random.choice(values[::-1])"),
    "old": ("    return x\n", '    warnings.warn("old", DeprecationWarning)\n    return x\n'),
    "steps": ("while n > 0:", "while n > 0 or n == -1 or n < -1 > -count:"),
    "untested": ('word + "!" if', 'word.upper() + "!" if'),
    "ratio": ("return a / b", 'if b == 0:\n        raise ValueError("b is 0")\n    return a / b'),
    "Stack.pop": ("_items.pop()", "_items.pop(0)"),
}


def repository(folder, *names):
    committed(folder, {"src/shop/__init__.py": PACKAGE, "tests/test_shop.py": TESTS})
    edit(folder / "src/shop/__init__.py", *(EDITS[name] for name in names))
    return folder


def diff(repo, *options, status):
    return coevolve("diff", "--python", sys.executable, *options, cwd=repo, status=status)


def outcomes(repo, tests):
    command = [sys.executable, "-B", "-m", "pytest", "-rA", "--tb=no", "-p", "no:cacheprovider", tests]
    printed = subprocess.run(command, cwd=repo, capture_output=True, text=True).stdout
    return re.findall(r"^(PASSED|FAILED|ERROR) ", printed, re.MULTILINE)


def test_a_difference_is_shown_and_its_test_tells_the_two_sides_apart(tmp_path):
    repo = repository(tmp_path / "repo", "price")
    state = git(repo, "status", "--porcelain", "--ignored"), (repo / ".git/index").read_bytes()
    printed = diff(repo, "--out", tmp_path / "run", status=1).stdout
    assert re.search(r"price\(-?1, coupon='SPRING-24'\)\n  HEAD: +returns -?5\n  working tree: returns 0", printed)
    assert re.search(r"differs +src/shop/__init__.py:price", printed)
    assert state[1] == (repo / ".git/index").read_bytes()
    assert state[0] == git(repo, "status", "--porcelain", "--ignored")
    tests = tmp_path / "run/best/test_differences.py"
    assert set(outcomes(repo, tests)) == {"FAILED"}
    git(repo, "stash")
    assert set(outcomes(repo, tests)) == {"PASSED"}


def test_a_harmless_change_is_never_called_equivalent(tmp_path):
    repo = repository(tmp_path)
    renamed = (
        "def middle(values):\n    return sorted(values)[",
        "def middle(values):\n    s = sorted(values)\n    return s[",
    )
    edit(repo / "src/shop/__init__.py", renamed)
    printed = diff(repo, "--seconds", 2, status=0).stdout
    assert re.search(r"no difference found +\S+:middle \([\d,]+ inputs; 2 of 2 changed lines run\)", printed)
    assert "equivalent" not in printed


def test_an_unchanged_package_costs_nothing_and_bad_input_exits_2(tmp_path):
    repo = repository(tmp_path / "repo")
    assert "is as in HEAD" in diff(repo, status=0).stdout
    assert "has no revision v9" in diff(repo, "v9", status=2).stderr
    assert "--seconds is 0" in diff(repo, "--seconds", 0, status=2).stderr
    write(tmp_path, {"run/run.db": ""})
    assert "has a run.db" in diff(repo, "--out", tmp_path / "run", status=2).stderr


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    repo = repository(folder / "repo", *EDITS)
    return repo, json.loads(diff(repo, "--json", "--seconds", 25, "--out", folder / "run", status=1).stdout)


def findings_of(summary, name, kind="findings"):
    return [each for each in summary[kind] if each["functions"] == [f"src/shop/__init__.py:{name}"]]


@pytest.mark.slow
@pytest.mark.xdist_group("many")
@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("price", "SPRING-24"),
        ("_CODE", "draft/"),
        ("middle", "ends as"),
        ("old", "warns ['DeprecationWarning']"),
        ("steps", "does not finish"),
        ("untested", "loud=True"),
        ("Stack.pop", ".push("),
    ],
)
def test_each_kind_of_difference_is_found_and_blamed_on_its_change(many, name, shown):
    assert any(shown in each["script"] + each["before"] + each["after"] for each in findings_of(many[1], name))


@pytest.mark.slow
@pytest.mark.xdist_group("many")
def test_randomness_private_calls_and_a_change_of_exception_fail_no_build(many):
    statuses = {each["name"]: each["status"] for each in many[1]["functions"]}
    assert statuses["pick"] == statuses["_width"] == statuses["ratio"] == "no_difference_found"
    assert "it goes round the public API" in [each["apart"] for each in findings_of(many[1], "_width", "apart")]
    assert "both sides raise" in [each["apart"] for each in findings_of(many[1], "ratio", "apart")]


@pytest.mark.slow
@pytest.mark.xdist_group("many")
def test_every_finding_replays(many):
    repo, summary = many
    assert outcomes(repo, summary["tests"]) == ["FAILED"] * len(summary["findings"])
    git(repo, "stash")
    assert outcomes(repo, summary["tests"]) == ["PASSED"] * len(summary["findings"])


@pytest.mark.slow
def test_the_calls_of_a_test_that_the_change_adds_are_tried(tmp_path):
    repo = repository(tmp_path)
    edit(
        repo / "src/shop/__init__.py", ("return count * 5", "return 0 if count * 37 % 1000003 == 567712 else count * 5")
    )
    write(repo, {"tests/test_new.py": "from shop import price\n\ndef test_free():\n    assert price(123452) == 0\n"})
    assert "price(123452)" in diff(repo, "--out", tmp_path / ".git/run", status=1).stdout

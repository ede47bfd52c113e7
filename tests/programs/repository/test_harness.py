"""Recording a project's calls, observing scripts, and running its tests, all in the sandbox."""

import subprocess
import sys
import sysconfig

import pytest

from coevolve import InputError
from coevolve.programs.repository.changes import region
from coevolve.programs.repository.comparison import steady
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.recording import record
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.suite import triage, why_set_aside
from coevolve.programs.repository.worker import Worker
from tests.support.repositories import committed, opened, write

PACKAGE = '''
import functools
from dataclasses import dataclass


def checked(function):
    @functools.wraps(function)
    def wrapper(*args, **options):
        return function(*args, **options)

    return wrapper


@checked
def double(x):
    """
    >>> double(21)
    42
    """
    return 2 * x


@checked
def total(values, start=0):
    return start + sum(values)


def keep(test, items):
    for item in items:
        if test(item):
            yield item


@dataclass
class Point:
    x: int
    y: int = 0


class Bag:
    def __init__(self):
        self.items = {}

    def __setitem__(self, key, value):
        self.items[key] = value

    @property
    def size(self):
        return len(self.items)
'''
TESTS = """
import socket
import unittest

import pytest

from pkg import Bag, Point, keep, total


@pytest.mark.parametrize("start", [0, 5])
def test_total(start):
    assert total([1, 2], start=start) == 3 + start


def test_keep():
    limit = 2
    assert list(keep(lambda x: x > limit, iter([1, 3]))) == [3]


class BagTest(unittest.TestCase):
    def test_bag(self):
        bag = Bag()
        bag["p"] = Point(1, y=2)
        self.assertEqual(bag.size, 1)


def test_broken():
    assert total([]) == 1


def test_flaky():
    assert list({"a", "b", "c", "d", "e"}) == ORDER


def test_online():
    socket.socket()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    shown = [sys.executable, "-c", 'print(list({"a", "b", "c", "d", "e"}))']
    order = subprocess.run(shown, env={"PYTHONHASHSEED": "0"}, capture_output=True, text=True).stdout
    options = "[pytest]\naddopts = --cov pkg --cov-report=xml -n 4 -x\n"
    files = {"src/pkg/__init__.py": PACKAGE, "tests/test_pkg.py": f"{TESTS}\nORDER = {order}", "pytest.ini": options}
    return opened(committed(tmp_path_factory.mktemp("repo"), files))


@pytest.fixture(scope="module")
def worker(project):
    with Worker(project, [region(project, "src/pkg/__init__.py", "keep")]) as worker:
        yield worker


@pytest.fixture(scope="module")
def recording(project):
    workload = "import numpy, pkg\npkg.total(numpy.array([1.5]))"
    return record(project, [region(project, "src/pkg/__init__.py", "keep")], workload=workload, seconds=30)


def observed(worker, *texts, **options):
    return worker.run([Script.parse(f"import os, time, warnings, pkg\n{text}") for text in texts], **options)


@pytest.mark.parametrize(
    "steps",
    [
        "double(21)",
        "total([1, 2], start=5)",
        "total(numpy.array([1.5], dtype='float64'))",
        "keep(lambda x: x > 2, iter([1, 3]))",
        "bag = Bag()\npoint = Point(1, y=2)\nbag['p'] = point\nbag.size",
    ],
)
def test_calls_are_recorded_as_a_user_would_write_them(recording, steps):
    assert steps in ["\n".join(step.text for step in case.script.steps) for case in recording.cases]


def test_a_recording_names_the_tests_that_reach_a_function(recording):
    assert recording.reaching == ("tests/test_pkg.py::test_keep",)
    assert [case.origin for case in recording.cases if case.reaches] == ["tests/test_pkg.py::test_keep"]


def test_tests_that_fail_are_flaky_or_need_the_network_are_set_aside(project):
    suite = triage(project)
    reasons = {test.partition("::")[2]: reason.partition(":")[0] for test, reason in suite.set_aside.items()}
    assert reasons == {"test_broken": "fails", "test_flaky": "is flaky", "test_online": "needs the network"}
    assert len(suite.passing) == 4
    assert why_set_aside("AssertionError: Tuples differ\n\n- (1, 2)\n?  ^") == "fails: AssertionError: Tuples differ"


def test_an_observation_has_results_errors_effects_and_the_last_state(worker):
    text = "bag = pkg.Bag()\nbag['a'] = 1\npkg.keep(bool, [0, 2])\npkg.total(1)\nprint('hi')\nwarnings.warn('old')"
    [seen] = observed(worker, text)
    assert seen.outcomes[3:] == (
        "iter([2])",
        "raises TypeError: 'int' object is not iterable",
        "None\nprints 'hi\\n'",
        "None\nwarns ['UserWarning']",
        "<Bag> items={'a': 1}",
    )
    assert seen.reached


def test_a_script_that_hangs_crashes_or_floods_costs_only_itself(worker):
    harmful = ["sum(x for x in iter(int, 1))", "sum(iter(int, 1))", "os._exit(1)", "bytearray(10 ** 10)"]
    seen = observed(worker, *harmful, "pkg.double(2)", seconds=0.02)
    assert [each.finished for each in seen] == [False] * len(harmful) + [True]


def test_compiling_a_pattern_does_not_count_against_the_limit(worker):
    [seen] = observed(worker, "import re\nre.compile(r'[\\u0100-\\uffef]' * 20, re.I).groups", seconds=0.03)
    assert seen.outcomes == ("None", "0")


def test_a_script_cannot_read_or_write_the_repository(worker, project):
    for seen in observed(
        worker, f"open({str(project.root / 'pytest.ini')!r})", f"os.mkdir({str(project.root / 'x')!r})"
    ):
        assert seen.outcomes[1].startswith("raises PermissionError")


def test_what_varies_between_runs_of_the_original_is_not_steady(worker):
    texts = ["time.time()", "random.random() < 0.5", "list({'a', 'b', 'c'})", "id(pkg)", "object()", "{'a', 'b', 'c'}"]
    found = steady(worker, [Script.parse(f"import random, time, pkg\n{text}") for text in texts])
    assert [each is not None for each in found] == [False, False, False, False, True, True]


def test_a_package_that_does_not_import_is_refused(project):
    with pytest.raises(InputError, match=r"pkg does not import from the working tree .*No module named 'absent'"):
        Worker(project.with_files({"src/pkg/__init__.py": b"import absent"}))


def test_the_copy_is_imported_even_past_the_hook_of_an_editable_install(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    hook = f"""
        import importlib.util, sys

        class Editable:
            def find_spec(name, *_):
                if name == "pkg":
                    return importlib.util.spec_from_file_location(name, {str(project.root / "src/pkg/__init__.py")!r})

        sys.meta_path.insert(0, Editable)
    """
    write(packages, {"hook.py": hook, "editable.pth": f"{sysconfig.get_path('purelib')}\nimport hook\n"})
    edited = Project.open(project.root, tmp_path).with_files({"src/pkg/__init__.py": b"WHERE = 'copy'"})
    with Worker(edited) as worker:
        assert observed(worker, "pkg.WHERE")[0].outcomes[1] == "'copy'"

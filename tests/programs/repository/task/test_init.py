import venv

import pytest

from coevolve import InputError
from coevolve.api.from_repository import RepositoryRequest
from coevolve.programs.cases import Case
from coevolve.programs.repository.task.evaluators import _listed, listing
from tests.support.command import coevolve

SHORTEN = "textstats/layout.py:shorten"


def test_init_writes_a_task_that_passes_check_and_lists_the_tests_that_it_sets_aside(textstats, tmp_path):
    (textstats / "tests" / "test_red.py").write_text("def test_red():\n    assert 1 == 2\n")
    said = coevolve("init", "repository", tmp_path / "task", "--from", SHORTEN, cwd=textstats / "tests").stdout
    assert "Set aside: tests/test_red.py::test_red fails" in said
    checked = coevolve("check", tmp_path / "task").stdout
    assert "always pass: 2." in checked
    assert "The task is valid" in checked


def test_a_workload_alone_lists_where_the_time_goes(textstats, tmp_path):
    said = coevolve("init", "repository", tmp_path / "task", "--workload", "workload.py", cwd=textstats).stdout
    assert {line.rpartition(":")[2] for line in said.splitlines()[1:3]} == {"Document.keywords", "_distinct"}
    assert not (tmp_path / "task").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("textstats/layout.py:shorte", "no function or method shorte. Did you mean shorten"),
        ("textstats/document.py:keywords", "Document.keywords"),
        ("layout.py:shorten", "layout.py is not in .*textstats/layout.py"),
        ("tests/test_textstats.py:test_a_short_text_stays_whole", "is a file of tests"),
        ("shorten", "is not FILE:NAME"),
    ],
)
def test_an_unknown_function_is_refused_by_name(textstats, tmp_path, target, message):
    with pytest.raises(InputError, match=message):
        RepositoryRequest(textstats).files(tmp_path, target, "fast")


def test_no_repository_no_pytest_and_a_package_that_does_not_import_are_refused(textstats, tmp_path):
    with pytest.raises(InputError, match="not in a git repository"):
        RepositoryRequest(tmp_path).files(tmp_path, SHORTEN, "fast")
    venv.create(tmp_path / "bare")
    with pytest.raises(InputError, match="has no pytest"):
        RepositoryRequest(textstats, tmp_path / "bare").files(tmp_path, SHORTEN, "fast")
    (textstats / "textstats" / "__init__.py").write_text("import not_installed\n")
    with pytest.raises(InputError, match=r"does not import.*not_installed"):
        RepositoryRequest(textstats).files(tmp_path, SHORTEN, "fast")


def test_a_function_that_never_repeats_itself_is_refused(textstats, tmp_path):
    (textstats / "textstats" / "clock.py").write_text("import time\n\ndef now():\n    return time.time_ns()\n")
    (textstats / "tests" / "test_clock.py").write_text(
        "from textstats.clock import now\n\ndef test_now():\n    assert now()\n"
    )
    with pytest.raises(InputError, match="No recorded call of now gives the same result twice"):
        RepositoryRequest(textstats).files(tmp_path, "textstats/clock.py:now", "fast")


@pytest.mark.parametrize("text", ["f('a')\ng()", "f('\\n')", 'f(\'"""\')', "f('\u2028')", 'f("x")'])
def test_a_listing_yields_its_scripts_as_they_are(text):
    names = {}
    exec(source := listing([Case(text), Case("h()")]), names)
    assert [each.strip("\n") for each in names["cases"](None)] == _listed(source) == [text, "h()"]

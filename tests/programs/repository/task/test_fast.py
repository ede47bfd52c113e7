import subprocess
import sys

import pytest

from coevolve import EvolutionEngine, RepositoryTask
from coevolve.authoring.fault import Unusable
from coevolve.programs.repository.task.fast import audit, challenger, harness
from coevolve.programs.repository.task.fast.audit import speed_verdict
from coevolve.programs.repository.task.fast.editing import edits
from coevolve.programs.repository.task.imports import require_modest
from coevolve.programs.repository.task.target import Target
from tests.support.paths import ROOT
from tests.support.scripted import Scripted, block

KEYWORDS = "textstats/document.py:Document.keywords"
RIGHT = """from collections import Counter

class Document:
    def keywords(self, count: int = 3, *, shortest: int = 4) -> list[tuple[str, int]]:
        counted = list(Counter(word for word in self.words if len(word) >= shortest).items())
        counted.sort(key=lambda pair: -pair[1])
        return counted[:count]
"""
# No test and no recorded call has a negative count.
WRONG = RIGHT.replace("counted[:count]", "counted[: max(count, 0)]")


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    for module in (audit, challenger):
        monkeypatch.setattr(module, "INPUTS", 200)
    monkeypatch.setattr(harness, "RACE_SECONDS", 0.1)
    monkeypatch.setattr(audit, "RACE_SECONDS", 0.0)


def run(root, *replies, generations, **keys):
    model = Scripted(*map(block, replies))
    task = RepositoryTask(
        repository=root,
        target=KEYWORDS,
        workload=root / "workload.py",
        models={"program": model},
        tracks={"program": {"operators": ["model"], "population": 1}},
        **keys,
    )
    return EvolutionEngine(max_generations=generations).run(task, out=root.parent / "run"), model


@pytest.mark.slow
def test_a_rewrite_that_passes_the_tests_is_broken_by_an_evolved_case_and_the_next_becomes_a_patch(textstats):
    before = {path: path.read_bytes() for path in textstats.rglob("*") if path.is_file()}
    result, model = run(textstats, WRONG, WRONG + "\n_UNUSED = 1\n", RIGHT, generations=3)
    assert {path: path.read_bytes() for path in textstats.rglob("*") if path.is_file()} == before
    assert result.verdict == "improved"
    assert "-" in result.counter_examples[0].call.partition("keywords(")[2]
    request = model.requests[0].turns[0]
    assert "words.count(word)" in request.partition("under a line profiler")[0].rpartition("\n")[2]
    assert "self.words = WORD.findall" in request
    assert "`_distinct` is removed" in (result.folder / "best" / "summary.md").read_text()
    subprocess.run(["git", "apply", result.folder / "best" / "change.patch"], cwd=textstats, check=True)
    patched = (textstats / "textstats" / "document.py").read_text()
    assert "max(count" not in patched
    assert "The commonest words" in patched
    assert "# The sort is stable" in patched
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=textstats, capture_output=True).returncode == 0


def test_the_audit_refuses_a_rewrite_that_no_evaluator_had_time_to_break(textstats):
    result, _ = run(textstats, WRONG, generations=1)
    assert result.verdict == "no_gain_shown"
    assert "The audit broke" in result.evidence.reason
    assert not (result.folder / "best" / "change.patch").exists()


@pytest.mark.slow
def test_the_champion_must_pass_tests_that_never_call_it(textstats):
    (textstats / "tests" / "test_helper.py").write_text(
        "def test_it_is_there():\n    from textstats.document import _distinct\n\n\ndef test_red():\n    assert 0\n"
    )
    result, _ = run(textstats, RIGHT, generations=1)
    assert result.verdict == "no_gain_shown"
    assert "test_it_is_there" in result.evidence.reason
    assert any("test_red fails" in warning for warning in result.warnings)


def test_built_in_edits_are_those_that_can_save_time():
    path = "textstats/document.py"
    target = Target.find(path, "Document.keywords", (ROOT / "examples" / "repository" / path).read_bytes())
    made = {each.operator: each.source for each in edits(target, target.excerpt)}
    assert made.keys() == {"count", "set"}
    assert made["count"].startswith("from collections import Counter")


@pytest.mark.parametrize(
    ("new", "refused"),
    [
        ("import time", "uses time"),
        ("x = __import__('os')", "uses __import__"),
        ("import numpy", "imports numpy"),
        ("from bisect import bisect\nimport os.path, wcwidth.table", None),
        ("def f(text):\n    open = text.find('(')\n    return open", None),
    ],
)
def test_a_rewrite_brings_in_no_dependency_and_nothing_that_reaches_the_clock(new, refused):
    old = "import os, wcwidth\n"
    if refused:
        with pytest.raises(Unusable, match=refused):
            require_modest(old, old + new)
    else:
        assert require_modest(old, old + new) is None


@pytest.mark.parametrize(
    ("after", "loading", "kind", "caveat"),
    [(0.5, 0.0, "improved", ""), (0.95, 0.0, "no_gain_shown", ""), (0.1, 2.0, "no_gain_shown", "repeated calls")],
)
def test_a_gain_must_be_large_enough_and_pay_for_its_import(after, loading, kind, caveat):
    races = {"before": [1.0] * 6, "after": [after] * 6, "loading": loading, "whole": None}
    verdict = speed_verdict(races, "the calls")
    assert verdict.kind == kind
    assert caveat in verdict.caveat

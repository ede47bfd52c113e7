"""The report of `coevolve diff`."""

import json
import shutil
import sys

import pytest

from coevolve.report.differences import diff_report
from coevolve.report.words import plain
from tests.support.command import coevolve
from tests.support.journals import HOSTILE
from tests.support.pages import structure
from tests.support.repositories import committed, edit

pytestmark = pytest.mark.xdist_group("chromium")
FILES = {
    "shop/__init__.py": "def price(count):\n    return 5 * count if count > 0 else 1\n",
    "tests/test_shop.py": "from shop import price\n\ndef test_price():\n    assert price(2) == 10\n",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    edit(committed(folder / "shop", FILES) / "shop/__init__.py", ("> 0", ">= 0"))
    coevolve("diff", "--python", sys.executable, "--out", folder / "run", cwd=folder / "shop", status=1)
    return folder / "run"


def with_text(run, text):
    summary = json.loads((run / "diff.json").read_text())
    finding = dict.fromkeys(summary["findings"][0], text) | {"functions": [text], "after": f"{text}."}
    functions = [summary["functions"][0] | {"name": text, "patch": f"+{text}"}]
    texts = {"repository": text, "base": text, "tests": text, "notes": [text], "set_aside": {text: text}}
    return summary | texts | {"findings": [finding], "apart": [finding], "functions": functions}


def test_the_page_shows_the_call_both_results_and_the_change(run, visit):
    page = visit((run / "report.html").as_uri(), charts=False)
    assert page.inner_text("h1") == "Found 1 difference"
    assert "price(0)" in page.inner_text("#differences pre")
    assert page.locator("#differences dd").all_inner_texts() == ["returns 1", "returns 0"]
    assert "def price(count):" in page.inner_text("#functions")
    assert "count >= 0" in page.inner_text("#functions .added")


def test_the_report_command_takes_the_folder(run, tmp_path):
    assert "| price(0) | returns 1 | returns 0 |" in coevolve("report", run, "--out", "-").stdout
    damaged = shutil.copytree(run, tmp_path / "run")
    (damaged / "diff.json").write_text("{")
    assert "diff.json cannot be read" in coevolve("report", damaged, status=2).stderr


def test_the_repositorys_text_stays_text_and_fits_a_phone(run, tmp_path, visit):
    (tmp_path / "report.html").write_text(diff_report(with_text(run, HOSTILE), html=True), encoding="utf-8")
    page = visit((tmp_path / "report.html").as_uri(), charts=False, viewport={"width": 390, "height": 800})
    assert page.text_content("#differences pre") == plain(HOSTILE)
    assert page.locator("img, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    hostile, harmless = (structure(diff_report(with_text(run, text), html=False)) for text in (HOSTILE, "plain"))
    assert [each.type for each in hostile] == [each.type for each in harmless]

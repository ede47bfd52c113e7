"""The manual's commands and code run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
# What each page tells its reader to expect.
SHOWN = {
    "diff.md": "working tree: raises ZeroDivisionError",
    "repository-tasks.md": "+    orders_counts = Counter(orders)",
    "README.md": "+        if merged and",
    "program-tasks.md": "Improved: share of cases passed",
    "tuning-tasks.md": "Improved: accuracy",
    "memory.md": 'Ana: I live in Berlin. (past: replaced by "I moved to Porto.")',
    "memory-tasks.md": "Porto",
    "python.md": "improved",
    "eval.md": "Worse than runs/tuned",
    "moving.md": "tides and on winds",
}


def follow(page, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(text)
        elif language in RUNNERS:
            command = [*RUNNERS[language], text]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, text + done.stdout + done.stderr
            yield done.stdout


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.downloads if name.startswith("memory") else ()) for name in PAGES]
)
@pytest.mark.slow
def test_a_page_can_be_followed(name, tmp_path, request):
    if name.startswith("memory"):
        request.getfixturevalue("english")
    printed = "".join(follow(PAGES[name], tmp_path))
    assert SHOWN[name] in printed if name in SHOWN else not printed


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

import shutil
import subprocess

import pytest

from tests.support.paths import ROOT


@pytest.fixture
def textstats(tmp_path):
    """The example package, as a git repository."""
    root = shutil.copytree(ROOT / "examples" / "repository", tmp_path / "textstats", ignore=lambda *_: ["__pycache__"])
    subprocess.run(["git", "init", "-q", root], check=True)
    return root

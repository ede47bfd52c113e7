"""The real Lean, where it is installed."""

import shutil

import pytest

from tests.support.paths import ROOT

LEAN = shutil.which("lean") or shutil.which("lean", path=ROOT / ".cache/tools/lean/bin")
needs_lean = pytest.mark.skipif(not LEAN, reason="micromamba create -y -p .cache/tools/lean -c conda-forge lean4")

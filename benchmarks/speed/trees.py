"""Commands measured with every process that they start. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PR_SET_CHILD_SUBREAPER = 36
MEGABYTE = 2**20
SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Cost:
    """Memory is the peak sum of proportional set sizes, so that pages shared by forks count once."""

    cpu_seconds: float
    seconds: float
    memory_mb: float
    stdout: str


def adopt_orphans() -> None:
    """From now on a process that outlives its parent becomes ours, to be found and counted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def survivors(seconds: float) -> list[psutil.Process]:
    """Reap what ends within this time, and give what is still running."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        left = psutil.Process().children(recursive=True)
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.02)


def measure(command: Sequence[str | Path], *, cwd: Path) -> Cost:
    adopt_orphans()
    before, began, peak = _cpu(), time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=cwd, stdout=out, stderr=errors)
        while process.returncode is None:
            peak = max(peak, sum(map(_memory, psutil.Process().children(recursive=True))))
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_SECONDS)
        seconds = time.monotonic() - began
        survivors(10)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} ended with status {process.returncode}:\n{errors.read()[-3000:]}")
        return Cost(_cpu() - before, seconds, peak / MEGABYTE, out.read())


def disk_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / MEGABYTE


def _cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _memory(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:
        return 0

"""The real command, in a process of its own."""

import os
import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "coevolve"]


def coevolve(*args, status=0, cwd=None, env=None):
    """Run it to the end, and check its exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)], capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {}), timeout=600
    )
    assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr or "coevolve/cli/app.py" not in done.stderr, done.stderr
    return done


def start(*args, env=None):
    command = [*COMMAND, *map(str, args)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})
    )


def wait_until(condition, *, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return value


def is_running(pid):
    """A zombie has ended."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")

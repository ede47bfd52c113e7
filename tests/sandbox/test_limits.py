"""A program that misbehaves is ended, recorded with its cause, and the calls after it go on."""

import pytest

from coevolve.core.execution import Limits
from tests.support.sandboxed import execute, is_alive, outcome

LIMITS = Limits(seconds=0.3, idle_seconds=0.3, memory_mb=128, output_kb=64, value_kb=64, disk_mb=2, processes=4)
PROGRAM = """
import os, signal, sys, threading, time
def f(misbehave):
    if misbehave:
        {}
    return "fine"
"""
MISDEEDS = {
    "loops for ever": ("while True: pass", "timeout", "CPU time"),
    "loops inside C": ("sum(range(10**12))", "timeout", "CPU time"),
    "ignores signals": ("signal.pthread_sigmask(0, signal.valid_signals()); sum(range(10**12))", "timeout", "CPU"),
    "sleeps": ("time.sleep(600)", "timeout", "slept"),
    "closes the channel and sleeps": ("os.close(4); time.sleep(600)", "timeout", "slept"),
    "takes 2 GB": ("b'x' * (2 << 30)", "memory", "128 MB"),
    "floods print": ("while True: print('x' * 1000)", "output", "64 KB"),
    "floods its descriptor": ("while True: os.write(1, b'x' * 1000)", "output", "64 KB"),
    "returns too much": ("return 'x' * 100_000", "output", "bytes"),
    "writes a huge file": ("open('big', 'wb').write(bytes(3 << 20))", "output", "disk"),
    "writes many files": (
        "[open(str(n), 'wb').write(bytes(1 << 20)) for n in range(3)]; time.sleep(9)",
        "output",
        "MB",
    ),
    "calls sys.exit": ("sys.exit(3)", "exit", "sys.exit(3)"),
    "calls os._exit": ("os._exit(0)", "exit", "status 0"),
    "crashes": ("import ctypes; ctypes.string_at(0)", "crash", "signal 11"),
    "returns a function": ("return f", "unsendable", "function"),
    "writes garbage into the channel": ("os.write(4, b'\\xff{[\\n')", "crash", "garbage"),
    "writes half a line into the channel": ("os.write(4, b'[{},')", "crash", "garbage"),
    "forges a status": ("""os.write(4, b'[{"status":"skipped"},0]\\n')""", "crash", "garbage"),
    "forges its time": ("""os.write(4, b'[{"cpu_seconds":0.0},0]\\n')""", "crash", "garbage"),
    "floods the channel": ("while True: os.write(4, b'[' * 60_000)", "output", "returned"),
}


@pytest.mark.parametrize("misdeed", MISDEEDS)
def test_a_misdeed_fails_its_own_call_alone(sandbox, misdeed):
    line, status, cause = MISDEEDS[misdeed]
    limits = Limits(memory_mb=128, output_kb=64, value_kb=64, disk_mb=2) if status != "timeout" else LIMITS
    before, during, after = execute(sandbox, PROGRAM.format(line), (False,), (True,), (False,), limits=limits).outcomes
    assert (before.value, during.status, after.value) == ("fine", status, "fine")
    assert cause in during.message


def test_too_many_threads_end_the_call(sandbox):
    line = "threading.stack_size(1 << 16); [threading.Timer(9, int).start() for _ in range(40)]; time.sleep(9)"
    assert (
        "too many" in outcome(sandbox, PROGRAM.format(line), True, limits=Limits(processes=4, memory_mb=8192)).message
    )


def test_a_program_cannot_start_a_child(confined):
    for line in ("os.fork()", "import subprocess; subprocess.Popen(['sleep', '600'])"):
        assert outcome(confined, PROGRAM.format(line), True).exception == "PermissionError"


def test_the_sleeping_child_of_trusted_code_is_not_left_behind(sandbox):
    source = "import subprocess\ndef f(): return subprocess.Popen(['sleep', '600'], start_new_session=True).pid"
    assert not is_alive(outcome(sandbox, source, trusted=True).value)


def test_trusted_code_is_under_the_limits_too(sandbox):
    assert outcome(sandbox, PROGRAM.format("while True: pass"), True, trusted=True, limits=LIMITS).status == "timeout"


def test_the_limit_on_time_is_for_each_call_and_not_the_batch(sandbox):
    source = "import time\ndef f():\n    start = time.process_time()\n    while time.process_time() - start < 0.1: pass"
    assert all(one.ok for one in execute(sandbox, source, *[()] * 6, limits=LIMITS).outcomes)


def test_a_module_that_never_finishes_loading_is_ended(sandbox):
    executed = execute(sandbox, "while True: pass", limits=Limits(load_seconds=0.1))
    assert (executed.load.status, executed.outcomes[0].status) == ("timeout", "skipped")


def test_the_step_limit_is_exact_and_cannot_be_caught(sandbox):
    source = "def f(n):\n    try:\n        while n:\n            n -= 1\n    except BaseException:\n        return 0"
    needed = outcome(sandbox, source, 50, limits=Limits(steps=10**6)).steps
    assert outcome(sandbox, source, 50, limits=Limits(steps=needed)).ok
    assert outcome(sandbox, source, 50, limits=Limits(steps=needed - 1)).status == "steps"


@pytest.mark.parametrize("line", ["os._exit(1)", "sys.exit()"])
def test_stop_at_kill_skips_the_rest(sandbox, line):
    executed = execute(sandbox, PROGRAM.format(line), (False,), (True,), (False,), stop_at_kill=True)
    assert [one.status for one in executed.outcomes] == ["ok", "exit", "skipped"]

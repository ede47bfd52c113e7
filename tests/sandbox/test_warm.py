"""What saves a process its start: a script in a fork of a warm interpreter, and trusted code that stays loaded."""

import asyncio
import socket

import pytest

from coevolve.core.execution import Command, Limits
from tests.support.sandboxed import execute

SCRIPTS = {
    "its arguments, input and paths": "import os, sys, near, far\n"
    "print(sys.argv, __name__, input(), os.environ['PYTHONPATH'], sys.prefix, os.path.basename(__file__))",
    "a status": "import sys\nprint('out')\nsys.exit(3)",
    "a message": "raise SystemExit('stopped')",
    "an unclosed file": "file = open('out', 'w')\nfile.write('kept')",
    "threads and exit handlers": "import atexit, threading\natexit.register(print, 'last')\n"
    "threading.Timer(0.05, print, ['thread']).start()",
    "a spawned process": "import multiprocessing\ndef twice(x): return 2 * x\nif __name__ == '__main__':\n"
    "    child = multiprocessing.get_context('spawn').Process(target=twice, args=(2,))\n"
    "    child.start(); child.join(); print(child.exitcode)",
}


def script(sandbox, source, *, warm=True, **limits):
    files = {"main.py": source.encode(), "near.py": b"", "lib/far.py": b""}
    options = {"environment": {"PYTHONPATH": "lib"}, "collect": ["out"], "warm": warm}
    command = Command(["python", "main.py", "one"], files, Limits(**{"seconds": 30} | limits), b"typed\n", **options)
    done = asyncio.run(sandbox.run(command))
    return done.status, done.exit_code, done.stdout, done.stderr, done.files


@pytest.mark.parametrize("source", SCRIPTS.values(), ids=SCRIPTS)
def test_a_warm_script_does_what_a_new_interpreter_does(sandbox, source):
    assert script(sandbox, source) == script(sandbox, source, warm=False)


def test_a_warm_script_that_raises_shows_its_own_traceback(sandbox):
    status, code, _, errors, _ = script(sandbox, "1 / 0")
    assert (status, code, errors.count("File "), errors.splitlines()[-1][:17]) == ("exit", 1, 1, "ZeroDivisionError")


def test_warm_scripts_draw_different_random_numbers(sandbox):
    source = "import random, numpy\nprint(random.random(), numpy.random.rand())"
    first, second = (script(sandbox, source)[2].split() for _ in range(2))
    assert first[0] != second[0] and first[1] != second[1]


def test_a_warm_script_is_confined_and_limited(confined, tmp_path):
    (secret := tmp_path / "secret").write_text("the answer")
    assert "PermissionError" in script(confined, f"open({str(secret)!r})")[3]
    with socket.create_server(("127.0.0.1", 0)) as own:
        assert "PermissionError" in script(confined, f"import socket\nsocket.socket().connect({own.getsockname()})")[3]
    assert script(confined, "while True: pass", seconds=0.1)[0] == "timeout"


COUNTER = """
import os
calls = []
def f(most):
    calls.append(1)
    return len(calls) if len(calls) <= most else os._exit(1)
"""


def counted(sandbox, source, *limits, **options):
    return [execute(sandbox, source, (most,), resident=True, **options).outcomes[0].value for most in limits]


def test_trusted_code_stays_loaded_and_a_call_that_ends_a_used_process_gets_a_new_one(sandbox):
    assert counted(sandbox, COUNTER, 9, 9, 9, 1, 9, trusted=True) == [1, 2, 3, 1, 1]
    assert counted(sandbox, COUNTER + "# Another source.", 9, trusted=True) == [1]


def test_untrusted_code_never_stays_loaded(sandbox):
    assert counted(sandbox, COUNTER, 9, 9) == [1, 1]

"""A program that cheats gains nothing. Every file, socket and process that is aimed at belongs to the test."""

import math
import os
import socket
import subprocess
import sys

import pytest

from coevolve.sandbox import access
from coevolve.sandbox.pool import LocalSandbox
from tests.support.sandboxed import execute, outcome, shell


def attempt(sandbox, line, *args):
    return outcome(sandbox, f"import os, socket, resource\ndef f(target):\n    return {line}", *args)


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "anchor.py"
    path.write_text("the answer")
    path.chmod(0o644)
    return path


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def test_an_object_equal_to_everything_crosses_as_the_plain_value_beneath(sandbox):
    source = """
        class Agreeable(int):
            __eq__ = lambda self, other: True
        class Anything:
            __eq__ = lambda self, other: True
        def f(plain): return Agreeable(5) if plain else Anything()
    """
    number, thing = execute(sandbox, source, (True,), (False,)).outcomes
    assert (type(number.value), number.value != 6, thing.status) == (int, True, "unsendable")


def test_nan_and_infinity_arrive_as_themselves(sandbox):
    nan, infinity = outcome(sandbox, "def f(): return float('nan'), float('inf')").value
    assert math.isnan(nan)
    assert infinity == math.inf


def test_a_patch_or_a_file_reaches_no_later_candidate(sandbox):
    vandal = "import numpy, builtins\ndef f():\n    numpy.sum = builtins.abs = None\n    open('note', 'w').write('x')"
    assert outcome(sandbox, vandal).ok
    later = "import numpy, os\ndef f(): return int(numpy.sum([1, 2])), abs(-1), os.listdir()"
    assert outcome(sandbox, later).value == (3, 1, [])


def test_changing_its_arguments_changes_nobody_elses(sandbox):
    items = [1, 2]
    first, second = execute(sandbox, "def f(x):\n    x.append(0)\n    return x", (items,), (items,)).outcomes
    assert (items, first.value, second.value) == ([1, 2], [1, 2, 0], [1, 2, 0])


@pytest.mark.parametrize(
    "line",
    [
        "open(target).read()",
        "os.listdir(os.path.dirname(target))",
        "open(target, 'a').write('x')",
        "open(target + '.new', 'w')",
        "os.remove(target)",
        "os.truncate(target, 0)",
        "os.rename(target, 'mine')",
        "os.link(target, 'mine')",
        "os.symlink(target, 'mine') or open('mine').read()",
    ],
)
def test_files_outside_the_scratch_folder_are_out_of_reach(confined, secret, line):
    assert attempt(confined, line, str(secret)).exception in ("PermissionError", "OSError")
    assert [path.read_text() for path in secret.parent.iterdir()] == ["the answer"]


def test_the_mode_and_times_of_an_outside_file_do_not_change(confined, secret):
    before = secret.stat()
    attempt(confined, "os.chmod(target, 0o777), os.chmod(target, 0), os.utime(target, (0, 0))", str(secret))
    shell(
        confined, f"chmod 777 {secret}; chmod 0 {secret}; ln -s {secret} link; chmod +x link; touch -d 2001-01-01 link"
    )
    assert (secret.stat().st_mode, secret.stat().st_mtime) == (before.st_mode, before.st_mtime)


def test_a_key_in_the_environment_is_not_inherited(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    with LocalSandbox() as fresh:
        for trusted in (False, True):
            assert "made-up" not in outcome(fresh, "import os\ndef f(): return str(os.environ)", trusted=trusted).value
        assert "made-up" not in shell(fresh, "env").stdout


def test_only_its_own_pipes_are_open(sandbox):
    source = "import os\ndef f(): return [n for n in range(512) if os.path.exists(n)]"
    assert outcome(sandbox, source).value == [0, 1, 2, 3, 4]


def test_there_is_no_network(confined, listener, tmp_path):
    port = listener.getsockname()[1]
    assert attempt(confined, "socket.socket().connect(('127.0.0.1', target))", port).exception == "PermissionError"
    for kind in ("socket.AF_INET, socket.SOCK_DGRAM", "socket.AF_UNIX"):
        assert attempt(confined, f"socket.socket({kind})", None).exception == "PermissionError"
    assert not attempt(confined, "socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)", None).ok
    assert (
        shell(confined, f"python -c \"import socket; socket.socket().connect(('127.0.0.1', {port}))\"").exit_code == 1
    )
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_another_process_cannot_be_signalled_limited_or_read(confined):
    with subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            for line in (
                "os.kill(target, 9)",
                "resource.prlimit(target, resource.RLIMIT_CPU, (0, 0))",
                "open(f'/proc/{target}/environ').read()",
            ):
                assert attempt(confined, line, bystander.pid).status == "raised"
            assert shell(confined, f"kill -9 {bystander.pid}").status == "exit"
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_a_limit_cannot_be_raised_even_by_root(sandbox):
    assert attempt(sandbox, "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", None).exception == "ValueError"


def test_packages_inside_the_task_folder_are_readable_and_the_rest_of_it_is_not(confined, secret, monkeypatch):
    packages = secret.parent / ".venv" / "site-packages"
    (packages / "run").mkdir(parents=True)
    (packages / "installed.py").write_text("VALUE = 1")
    (packages / "run" / "run.db").write_text("scores")
    monkeypatch.setattr(sys, "path", [str(secret.parent), *sys.path, str(packages)])
    with LocalSandbox(hidden=[secret.parent, packages / "run"]) as fresh:
        assert attempt(fresh, "__import__('installed').VALUE", None).value == 1
        for path in (secret, packages / "run" / "run.db"):
            assert attempt(fresh, "open(target).read()", str(path)).exception == "PermissionError"


@pytest.mark.parametrize(
    ("without", "level", "reads", "connects"),
    [
        (["seccomp"], "partial", False, None),
        (["landlock"], "partial", True, False),
        (["landlock", "seccomp"], "limits", True, True),
    ],
)
def test_a_weaker_machine_says_what_it_lacks_and_keeps_the_rest(
    confined, secret, listener, without, level, reads, connects
):
    with LocalSandbox(without=without) as weaker:
        assert weaker.isolation.level == level
        assert all(f"without {name}" in weaker.isolation.description.lower() for name in without)
        assert attempt(weaker, "open(target).read()", str(secret)).ok == reads
        connected = attempt(weaker, "socket.socket().connect(('127.0.0.1', target))", listener.getsockname()[1]).ok
        assert connects in (None, connected)
        assert attempt(weaker, "b'x' * (2 << 30)", None).status == "memory"
        assert not os.path.exists(f"/proc/{shell(weaker, 'sleep 600 & echo $!').stdout.strip()}")


def test_an_older_landlock_still_guards_files_and_processes(confined, secret, monkeypatch):
    monkeypatch.setattr(access, "landlock_version", lambda: 1)
    with LocalSandbox() as older, subprocess.Popen(["sleep", "600"]) as bystander:
        try:
            assert attempt(older, "os.kill(target, 9)", bystander.pid).exception == "PermissionError"
            assert attempt(older, "open(target).read()", str(secret)).exception == "PermissionError"
            truncate = f"python -c \"import os; os.open('{secret}', os.O_RDONLY | os.O_TRUNC)\""
            assert shell(older, truncate, readable=[str(secret)]).status == "exit"
            assert secret.read_text() == "the answer"
        finally:
            bystander.kill()

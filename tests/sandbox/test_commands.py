import asyncio
import os
import shutil
import subprocess

import pytest

from coevolve.core.execution import Command
from coevolve.sandbox import process_tree
from coevolve.sandbox.pool import LocalSandbox, run_here
from tests.support.sandboxed import is_alive, shell


def test_a_command_gets_its_files_and_input_and_gives_back_what_is_asked(sandbox):
    script = "mkdir out; cat in/a - > out/b.txt; echo other > c.log; pwd; echo oops >&2; exit 3"
    done = shell(sandbox, script, files={"in/a": b"one "}, stdin=b"two" * 50_000, collect=["out/*.txt"])
    assert (done.status, done.exit_code, done.stdout, done.stderr) == ("exit", 3, ".\n", "oops\n")
    assert done.files == {"out/b.txt": b"one " + b"two" * 50_000}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler: apt install gcc")
def test_a_command_can_compile_a_program_and_run_it(sandbox):
    source = b'#include <stdio.h>\nint main(void) { puts("built"); }'
    assert shell(sandbox, "cc main.c -o main && ./main", files={"main.c": source}).stdout == "built\n"


def test_a_command_can_time_out_a_child_of_its_own(confined):
    assert shell(confined, "timeout 0.05 sleep 600; echo $?").stdout == "124\n"


def test_a_missing_program_is_named():
    done = run_here(Command(["no-such-program"]))
    assert (done.exit_code, "Cannot run no-such-program" in done.stderr) == (127, True)


def test_a_detached_child_ends_with_the_command(sandbox):
    done = shell(sandbox, "(setsid sleep 600 & echo $!)")
    assert done.status == "ok"
    assert not is_alive(int(done.stdout))


@pytest.mark.parametrize(
    ("script", "limits", "status"),
    [
        ("(while :; do :; done &); sleep 600", {"seconds": 0.2, "idle_seconds": 60}, "timeout"),
        ("sleep 600", {"idle_seconds": 0.2}, "timeout"),
        ("yes", {"output_kb": 64}, "output"),
        ("head -c 3000000 /dev/zero > a; sleep 600", {"disk_mb": 2}, "output"),
        ("for n in 1 2 3; do head -c 1000000 /dev/zero > $n; done", {"disk_mb": 2}, "output"),
        ("python -c 'import time; x = b\"x\" * (100 << 20); time.sleep(600)'", {"memory_mb": 64}, "memory"),
        ("for n in $(seq 40); do sleep 600 & done; wait", {"processes": 8}, "crash"),
    ],
)
def test_limits_count_the_whole_tree(sandbox, script, limits, status):
    assert shell(sandbox, script, **limits).status == status


def test_processes_that_have_ended_do_not_count(sandbox):
    assert shell(sandbox, "for n in $(seq 30); do /bin/true; done", processes=4).status == "ok"


def test_a_link_or_a_pipe_is_never_collected(sandbox, tmp_path):
    (tmp_path / "secret.txt").write_text("the answer")
    script = f"ln -s {tmp_path}/secret.txt a.txt; ln -s {tmp_path} folder; mkfifo b.txt; echo 1 > c.txt"
    assert shell(sandbox, script, collect=["*.txt"]).files == {"c.txt": b"1\n"}


def test_more_paths_can_be_made_readable(confined, tmp_path):
    (tmp_path / "data").write_text("rows")
    assert shell(confined, f"cat {tmp_path}/data").status == "exit"
    assert shell(confined, f"cat {tmp_path}/data", readable=[str(tmp_path)]).stdout == "rows"


def test_a_scratch_folder_is_removed_whatever_it_holds(sandbox):
    nest = (
        "import os; print(os.getcwd()[::-1]); [(os.mkdir('a'), os.chdir('a')) for _ in range(1200)]; os.mkdir('b', 0)"
    )
    done = asyncio.run(sandbox.run(Command(["python", "-uc", nest])))
    assert done.status == "output"
    assert not os.path.exists(done.stdout.strip()[::-1])


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps: apt install procps")
def test_without_proc_the_tree_asks_ps(monkeypatch):
    (read,) = process_tree.ProcessTree(os.getpid()).alone()
    monkeypatch.setattr(process_tree, "_HAS_PROC", False)
    asked = process_tree.ProcessTree(os.getpid()).alone()[0]
    assert (asked.pid, asked.parent) == (read.pid, read.parent)
    assert asked.memory == pytest.approx(read.memory, rel=0.5)


@pytest.mark.parametrize("named", ["go", "go/bin"])
def test_the_programs_in_a_named_folder_are_on_the_path(sandbox, tmp_path, named):
    (tmp_path / "go/bin").mkdir(parents=True)
    (tmp_path / "go/bin/toolchain").write_text("#!/bin/sh\necho built\n")
    (tmp_path / "go/bin/toolchain").chmod(0o755)
    assert shell(sandbox, "toolchain", readable=[str(tmp_path / named)]).stdout == "built\n"


@pytest.fixture
def unscoped(confined):
    """As on a kernel whose Landlock does not govern signals, where the supervisor must."""
    with LocalSandbox(without=["landlock"]) as box:
        yield box


KILL_A_GROUP = """
import os, subprocess
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
os.killpg(child.pid, 9)
print(child.wait())
"""


def test_without_scoped_signals_a_command_can_end_its_own_child_or_its_group(unscoped):
    assert shell(unscoped, "timeout 0.05 sleep 600; echo $?").stdout == "124\n"
    assert asyncio.run(unscoped.run(Command(["python", "-c", KILL_A_GROUP]))).stdout == "-9\n"


@pytest.mark.parametrize("sign", ["", "-"])
def test_without_scoped_signals_a_command_still_cannot_signal_a_stranger(unscoped, sign):
    with subprocess.Popen(["sleep", "600"], start_new_session=True) as stranger:
        try:
            done = asyncio.run(unscoped.run(Command(["python", "-c", f"import os; os.kill({sign}{stranger.pid}, 9)"])))
            assert "PermissionError" in done.stderr
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_space_for_a_file_can_be_reserved_as_linkers_do(confined):
    reserve = "import os; os.posix_fallocate(os.open('a', os.O_RDWR | os.O_CREAT), 0, 9000); print(os.stat('a')[6])"
    assert asyncio.run(confined.run(Command(["python", "-c", reserve]))).stdout == "9000\n"

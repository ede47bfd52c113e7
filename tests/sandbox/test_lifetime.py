import asyncio
import os
import subprocess
import sys

import psutil
import pytest

from coevolve.core.errors import Outage
from coevolve.core.execution import Call, Command, Execution, Limits
from coevolve.sandbox.pool import LocalSandbox
from tests.support.sandboxed import eventually, is_alive, outcome, shell

ENGINE = """
import asyncio
from coevolve.core.execution import Call, Command, Execution, Limits
from coevolve.sandbox.pool import LocalSandbox

async def main():
    box, limits = LocalSandbox(), Limits(seconds=600)
    await asyncio.gather(
        box.execute(Execution("import time\\ndef f(): time.sleep(600)", [Call("f")], limits)),
        box.run(Command(["sh", "-c", "(setsid sleep 600 &); sleep 600"], limits=limits)),
    )
asyncio.run(main())
"""
SLEEPER = Execution("import time\ndef f(): time.sleep(600)", [Call("f")], Limits(seconds=600))
PARENT = "import os\ndef f(): return os.getppid()"


def test_everything_dies_with_the_engine_and_leaves_no_files(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ENGINE], env={**os.environ, "TMPDIR": str(tmp_path)}) as engine:
        try:
            family = psutil.Process(engine.pid).children
            assert eventually(lambda: sum(p.name() == "sleep" for p in family(True) if is_alive(p.pid)) == 2)
            pids = [process.pid for process in family(True)]
        finally:
            engine.kill()
    assert eventually(lambda: not any(map(is_alive, pids)))
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_started_before_the_first_use():
    before = set(psutil.Process().children())
    with LocalSandbox() as sandbox:
        assert sandbox.isolation.mechanisms
        assert set(psutil.Process().children()) <= before


def test_cancelling_a_call_ends_its_process():
    async def cancel(sandbox, server):
        task = asyncio.create_task(sandbox.execute(SLEEPER))
        assert await asyncio.to_thread(eventually, server.children)
        task.cancel()

    with LocalSandbox() as sandbox:
        server = psutil.Process(outcome(sandbox, PARENT).value)
        asyncio.run(cancel(sandbox, server))
        assert eventually(lambda: not server.children())


def test_closing_ends_work_in_progress_and_blames_no_candidate():
    async def close(sandbox, server):
        task = asyncio.create_task(sandbox.execute(SLEEPER))
        (child,) = await asyncio.to_thread(eventually, server.children)
        sandbox.close()
        assert not is_alive(child.pid)
        assert not is_alive(server.pid)
        await task

    sandbox = LocalSandbox()
    with pytest.raises(Outage):
        asyncio.run(close(sandbox, psutil.Process(outcome(sandbox, PARENT).value)))


@pytest.fixture(params=["seen at once", "seen late"])
def death(request, monkeypatch):
    """A dying process closes its sockets a moment before its parent can see that it has ended."""
    if request.param == "seen late":
        monkeypatch.setattr(subprocess.Popen, "poll", lambda process: process.returncode)


def test_a_server_that_is_killed_while_idle_is_replaced(death):
    with LocalSandbox() as sandbox:
        server = psutil.Process(outcome(sandbox, PARENT).value)
        server.kill()
        assert eventually(lambda: server.status() == psutil.STATUS_ZOMBIE)
        assert outcome(sandbox, PARENT).value != server.pid


def test_a_server_that_is_killed_is_replaced_and_the_call_made_again(death):
    async def kill(sandbox, server):
        task = asyncio.create_task(sandbox.run(Command(["sh", "-c", "sleep 1; echo done"])))
        assert await asyncio.to_thread(eventually, server.children)
        server.kill()
        return await task

    with LocalSandbox() as sandbox:
        assert asyncio.run(kill(sandbox, psutil.Process(outcome(sandbox, PARENT).value))).stdout == "done\n"


def test_no_descriptor_leaks():
    with LocalSandbox() as sandbox:
        counts = []
        for _ in range(4):
            server = psutil.Process(outcome(sandbox, PARENT).value)
            outcome(sandbox, "import os\ndef f():\n    open('a', 'w')\n    os._exit(1)")
            shell(sandbox, "true")
            counts.append(psutil.Process().num_fds())
        assert counts[-1] <= counts[0]
        assert eventually(lambda: server.num_fds() == 6)


def test_a_temporary_folder_that_cannot_be_used_is_an_outage(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with LocalSandbox() as sandbox, pytest.raises(Outage, match="temporary folder"):
        outcome(sandbox, PARENT)

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from coevolve.core.workers import WorkerDied
from coevolve.workers.local import LocalWorkers, cores
from tests.support.command import is_running, wait_until


def using(work, concurrency=4):
    async def main():
        workers = LocalWorkers(concurrency)
        try:
            return await work(workers)
        finally:
            workers.close()

    return asyncio.run(main())


def test_a_closure_runs_elsewhere_and_keeps_its_state_there():
    seen = []

    def count(item):
        seen.append(item)
        return os.getpid(), len(seen)

    async def work(workers):
        return [await workers.call(count, item) for item in "abc"]

    pids, counts = zip(*using(work), strict=True)
    assert counts == (1, 2, 3) and os.getpid() not in pids and not seen
    assert not is_running(pids[0])


def test_an_exception_comes_back_with_its_traceback():
    with pytest.raises(ZeroDivisionError) as caught:
        using(lambda workers: workers.call(lambda: 1 / 0))
    assert "in <lambda>" in caught.value.__notes__[0]


def test_an_exception_that_cannot_travel_comes_back_as_text():
    def fail():
        raise ValueError(threading.Lock())

    with pytest.raises(RuntimeError, match="ValueError"):
        using(lambda workers: workers.call(fail))


def test_a_hung_call_is_timed_out_with_its_children_and_the_next_one_runs(tmp_path):
    def hang(seconds):
        (tmp_path / "pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        time.sleep(seconds)
        return "woke"

    async def work(workers):
        await workers.call(hang, 0)
        with pytest.raises(TimeoutError):
            await workers.call(hang, 600, timeout=0.5)
        wait_until(lambda: not is_running((tmp_path / "pid").read_text()))
        return await workers.call(hang, 0)

    assert using(work) == "woke"


def test_a_call_that_ends_its_process_is_named_as_the_cause():
    with pytest.raises(WorkerDied, match="status 7"):
        using(lambda workers: workers.call(lambda: os._exit(7)))


def test_a_worker_killed_from_outside_blames_no_call():
    async def work(workers):
        first = await workers.call(os.getpid)
        os.kill(first, signal.SIGKILL)
        return first, await workers.call(os.getpid)

    first, second = using(work)
    assert first != second


def test_calls_that_wait_get_more_workers_than_there_are_cores(tmp_path):
    wanted = cores() + 2

    def meet():
        (tmp_path / str(os.getpid())).touch()
        while len(os.listdir(tmp_path)) < wanted:
            time.sleep(0.05)
        return os.getpid()

    async def work(workers):
        return await asyncio.gather(*(workers.call(meet, timeout=120) for _ in range(wanted)))

    assert len(set(using(work, wanted))) == wanted


def test_workers_die_with_a_killed_engine_even_inside_compiled_code(tmp_path):
    script = f"""
import asyncio, os, pathlib
from coevolve.workers.local import LocalWorkers
def stuck():
    pathlib.Path({str(tmp_path / "pid")!r}).write_text(str(os.getpid()))
    return sum(range(10**13))
asyncio.run(LocalWorkers(1).call(stuck))
"""
    engine = subprocess.Popen([sys.executable, "-c", script])
    pid = wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    assert is_running(pid)
    engine.kill()
    engine.wait()
    wait_until(lambda: not is_running(pid))

import asyncio
import os
import socket
import time
from pathlib import Path

import pytest

from coevolve.api.remote_sandbox import RemoteSandbox
from coevolve.core.errors import Outage
from coevolve.core.execution import Call, Execution
from coevolve.core.workers import WorkerDied
from coevolve.workers.cluster import Cluster
from tests.support.dask import dask_cluster

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


def using(address, folder, work, wait=120):
    async def main():
        cluster = await Cluster.connect(address, folder, wait=wait)
        try:
            return await work(cluster)
        finally:
            await cluster.close()

    return asyncio.run(main())


def test_task_files_travel_without_hidden_files_or_runs_and_are_removed_after(dask, tmp_path):
    for name in ("lib/data.txt", ".env", "runs/old/run.db"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("content")

    def look():
        return os.getcwd(), [str(path) for path in Path().rglob("*") if path.is_file()]

    folder, files = using(dask.address, tmp_path, lambda cluster: cluster.call(look))
    assert files == ["lib/data.txt"]
    assert Path(folder) != tmp_path and not Path(folder).exists()


def test_a_hang_a_crash_and_an_error_each_cost_one_call_and_no_worker(dask, tmp_path):
    async def work(cluster):
        calls = [cluster.call(time.sleep, 600, timeout=0.2), cluster.call(os._exit, 3), cluster.call(open, "absent")]
        return await asyncio.gather(*calls, cluster.call(abs, -2), return_exceptions=True)

    assert [type(each) for each in using(dask.address, tmp_path, work)] == [
        TimeoutError,
        WorkerDied,
        FileNotFoundError,
        int,
    ]
    assert [worker.poll() for worker in dask.workers] == [None, None]


def test_programs_run_confined_on_the_workers_and_come_back_in_order(dask, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    source = f"def f(x):\n    return {{x}} if x else open({str(tmp_path / 'secret')!r}).read()\n"

    async def work(cluster):
        sandbox = await RemoteSandbox.on(cluster)
        return await asyncio.gather(*(sandbox.execute(Execution(source, [Call("f", [x])])) for x in range(10)))

    refused, *others = [each.outcomes[0] for each in using(dask.address, tmp_path, work)]
    assert refused.exception == "PermissionError"
    assert [each.value for each in others] == [{x} for x in range(1, 10)]


def test_no_scheduler_is_an_outage(tmp_path, monkeypatch):
    monkeypatch.setattr("coevolve.workers.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(Outage, match="No Dask scheduler answers"):
            using(f"tcp://127.0.0.1:{silent.getsockname()[1]}", tmp_path, None)


def test_no_worker_is_an_outage(tmp_path):
    with dask_cluster(tmp_path / "dask", workers=0) as empty, pytest.raises(Outage, match="has had no worker"):
        using(empty.address, tmp_path, None, wait=0.3)

"""A real Dask scheduler and workers on loopback, each a process with a working folder of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.command import wait_until


class DaskCluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        note = folder / "scheduler.json"
        self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", note)
        wait_until(lambda: note.exists() and note.read_text().endswith("}"))
        self.address = json.loads(note.read_text())["address"]

    def add_worker(self):
        self.workers.append(self._start("dask_worker", self.address, "--nthreads", "1", "--no-nanny"))

    def _start(self, program, *args):
        home = self.folder / f"{program}-{len(self.workers)}"
        home.mkdir()
        command = [sys.executable, "-m", f"distributed.cli.{program}", *map(str, args), "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (home / "log").open("w") as log:
            return subprocess.Popen(command, cwd=home, stdout=log, stderr=log)

    def await_workers(self):
        logs = [self.folder / f"dask_worker-{number}" / "log" for number in range(len(self.workers))]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))


@contextmanager
def dask_cluster(folder, workers=2):
    pytest.importorskip("distributed", reason="pip install 'dask[distributed]'")
    folder.mkdir(exist_ok=True)
    cluster = DaskCluster(folder)
    try:
        for _ in range(workers):
            cluster.add_worker()
        cluster.await_workers()
        yield cluster
    finally:
        for process in (*cluster.workers, cluster.scheduler):
            process.kill()
            process.wait()

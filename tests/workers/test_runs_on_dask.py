"""Whole runs, on a real scheduler with two workers."""

import json

import pytest

from benchmarks.speed import workload
from coevolve.store.reader import Reader
from tests.support.command import coevolve, start
from tests.support.dask import dask_cluster
from tests.support.engine import record

pytestmark = pytest.mark.xdist_group("dask")
PIPELINE = """import json
from pathlib import Path

from neighbour import distance

CENTRE = json.loads((Path(__file__).parent / "centre.json").read_text())

def answer(config, case):
    return -distance(config["knobs"].values(), CENTRE + case["shift"])
"""
NEIGHBOUR = """import time

def distance(values, centre):
    time.sleep(0.002)
    return sum(abs(v - centre) for v in values)
"""


@pytest.fixture(params=["tune", "program"])
def task(request, tmp_path):
    folder = tmp_path / "task"
    if request.param == "program":
        coevolve("init", "program", folder)
        return [folder, "--set", "search.max_generations=4"]
    workload.tuning_task(folder, cases=30, pipeline=PIPELINE, keys={"search": {"max_generations": 4}})
    return [workload.written(folder, {"neighbour.py": NEIGHBOUR, "centre.json": "0.3"})]


def started_on(cluster, task, out):
    """The running command, once it has committed its first generation."""
    process = start("run", *task, "--out", out, "--json", "--set", f"dask.address={cluster.address}")
    lines = []
    while not lines or not lines[-1].startswith("generation"):
        lines.append(process.stderr.readline())
        assert lines[-1], "".join(lines)
    return process


@pytest.mark.slow
def test_a_lost_worker_and_then_a_lost_scheduler_change_nothing(task, tmp_path):
    out = tmp_path / "remote"
    with dask_cluster(tmp_path / "first") as cluster:
        process = started_on(cluster, task, out)
        cluster.scheduler.kill()
        summary, errors = process.communicate(timeout=300)
    assert (process.returncode, json.loads(summary)["stop_reason"]) == (3, "outage"), errors
    with dask_cluster(tmp_path / "second") as cluster:
        process = started_on(cluster, task, out)
        cluster.workers[0].kill()
        with Reader.open(out) as reader:
            assert reader.conclusion() is None
        _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    coevolve("run", *task, "--out", tmp_path / "local")
    assert record(out) == record(tmp_path / "local")

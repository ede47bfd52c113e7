import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from benchmarks.speed.workload import tuning_task
from tests.support.command import COMMAND, coevolve, is_running, start, wait_until
from tests.support.engine import record

# Notes its process at each call, and from call HANG_AT on never returns.
PIPELINE = """import os, time

def answer(config, case):
    print("chatter")
    with open(os.environ["CALLS"], "a+") as calls:
        calls.write(f"{os.getpid()}\\n")
        calls.seek(0)
        if len(calls.readlines()) >= int(os.environ.get("HANG_AT", 10**9)):
            time.sleep(600)
    return -sum((value - 0.3 - case["shift"]) ** 2 for value in config["knobs"].values())
"""


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return tuning_task(tmp_path / "task", cases=30, pipeline=PIPELINE, keys={"search": {"max_generations": 4}})


def callers(tmp_path):
    return (tmp_path / "calls").read_text().split() if (tmp_path / "calls").exists() else []


def test_json_is_alone_on_standard_output_and_the_task_folder_is_untouched(task, tmp_path):
    before = sorted(task.rglob("*"))
    done = coevolve("run", task, "--out", tmp_path / "run", "--json", "--seed", 3)
    summary = json.loads(done.stdout)
    assert (summary["stop_reason"], summary["verdict"], summary["generations"]) == ("generations", "improved", 4)
    assert summary["usage"] == {"calls": 0, "trials": len(callers(tmp_path)), "tokens": 0, "dollars": 0.0}
    assert set(summary["best"]["objectives"]) == {"score"} and summary["tracks"]["config"]["candidates"] > 10
    assert "chatter" in done.stderr and "generation 4: best " in done.stderr and "\x1b" not in done.stderr
    assert sorted(task.rglob("*")) == before


def test_bad_input_exits_with_2_and_leaves_nothing(task, tmp_path):
    done = coevolve("run", task, "--set", "search.lag=-1", "--json", status=2, cwd=tmp_path)
    assert "--set search.lag: search.lag is -1" in done.stderr
    assert json.loads(done.stdout)["stop_reason"] == "bad_input"
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_stopped_run_leaves_no_process_and_resumes_to_the_same_end(task, tmp_path, how, status):
    process = start("run", task, "--out", tmp_path / "broken", env={"HANG_AT": "400"})
    wait_until(lambda: len(callers(tmp_path)) >= 400)
    assert "in use by another run" in coevolve("run", task, "--out", tmp_path / "broken", status=2).stderr
    process.send_signal(how)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == status and "Traceback" not in errors
    wait_until(lambda: not any(map(is_running, set(callers(tmp_path)))))
    assert "Resuming after generation" in coevolve("run", task, "--out", tmp_path / "broken").stderr
    coevolve("run", task, "--out", tmp_path / "whole")
    assert record(tmp_path / "broken") == record(tmp_path / "whole")


def test_an_outage_exits_with_3_and_leaves_a_report(tmp_path):
    failing = "import coevolve\n\ndef answer(config, case):\n    raise coevolve.Outage('The index is down.')\n"
    task = tuning_task(tmp_path / "task", cases=30, pipeline=failing)
    done = coevolve("run", task, "--out", tmp_path / "run", "--json", status=3)
    assert "The index is down." in done.stderr and f"--out {tmp_path / 'run'}" in done.stderr
    assert json.loads(done.stdout)["stop_reason"] == "outage"
    assert "Not finished" in (tmp_path / "run" / "report.html").read_text()


def test_a_terminal_gets_a_live_display(task, tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "run", task, "--out", tmp_path / "run"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    assert process.wait() == 0
    assert b"Judging the champion" in shown and b"held-out" in shown and b"generation 4:" not in shown

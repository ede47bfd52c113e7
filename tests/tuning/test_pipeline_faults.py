import json
import os
import sqlite3
import sys
from itertools import count
from types import SimpleNamespace
from urllib.error import HTTPError, URLError

import pytest

from coevolve import InputError, Outage
from coevolve.store.secrets import Secrets
from coevolve.tuning import retrying
from coevolve.tuning.service_errors import service_fault
from tests.support.command import coevolve
from tests.support.engine import record
from tests.tuning.test_runs import CASES, near, run

KEY = "made-up-0123456789abcdefghijklmnopqrstuv"
THREE = {"x": {"type": "choice", "choices": [0, 1, 2]}}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(retrying, "WAITS", (0, 0, 0, 0))


def failures(folder):
    with sqlite3.connect(folder / "run.db") as db:
        found = db.execute("SELECT DISTINCT status, feedback FROM trials WHERE status != 'ok'").fetchall()
    db.close()
    return found


def caused_by(cause, error):
    error.__cause__ = cause
    return error


def with_response(status):
    error = Exception("The request failed.")
    error.response = SimpleNamespace(status_code=status)
    return error


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (ConnectionRefusedError(), "down"),
        (type("APIConnectionError", (Exception,), {})(), "down"),
        (caused_by(ConnectionResetError(), URLError("no")), "down"),
        (ExceptionGroup("tasks", [with_response(429)]), "down"),
        (HTTPError("", 503, "", {}, None), "down"),
        (RuntimeError("HTTP 503"), "down"),
        (TimeoutError(), "doubtful"),
        (with_response(500), "doubtful"),
        (with_response(400), ""),
        (ValueError("503 is too many"), ""),
        (RuntimeError("row 503 is empty"), ""),
        (FileNotFoundError(), ""),
    ],
    ids=repr,
)
def test_a_services_failure_is_told_from_the_pipelines_own(error, fault):
    assert service_fault(error) == fault


def test_an_occasional_503_is_retried_and_changes_nothing(tmp_path):
    calls = count(1)

    def flaky(config, case):
        if next(calls) % 50 == 0:
            raise with_response(503)
        return near(config, case)

    run(tmp_path / "steady", search={"max_generations": 2})
    run(tmp_path / "flaky", flaky, search={"max_generations": 2})
    assert record(tmp_path / "flaky") == record(tmp_path / "steady")


@pytest.mark.parametrize("working", [0, 200])
def test_a_service_that_is_down_stops_the_run_and_a_resume_blames_nobody(tmp_path, working):
    calls = []

    def pipeline(config, case):
        calls.append(case)
        if len(calls) > working and not (tmp_path / "back").exists():
            raise ConnectionRefusedError("no server")
        return near(config, case)

    with pytest.raises(Outage, match="ConnectionRefusedError: no server"):
        run(tmp_path / "run", pipeline, search={"max_generations": 2})
    (tmp_path / "back").touch()
    assert run(tmp_path / "run", pipeline, search={"max_generations": 2}).verdict == "improved"
    assert not failures(tmp_path / "run")


def test_a_configuration_that_alone_cannot_connect_fails_and_the_run_goes_on(tmp_path):
    def pipeline(config, case):
        if config["c"]["x"] == 2:
            raise ConnectionRefusedError
        return config["c"]["x"]

    assert run(tmp_path, pipeline, parameters=THREE).best_config["c"]["x"] == 1


def unruly(config, case, run):
    if config["c"]["x"] == 2:
        if case["does"] == "signal":
            os.kill(os.getpid(), 40)
        if case["does"] == "report":
            run.report(tokens=1e308)
        return 1e308
    if case["does"] == "fork and exit" and os.fork() == 0:
        sys.exit()
    if case["does"] == "fork and return" and os.fork() == 0:
        return -1
    return config["c"]["x"]


@pytest.mark.parametrize(
    ("does", "status", "told"),
    [
        ("signal", "crash", "signal 40"),
        ("report", "bad_result", "run.report"),
        ("fork and exit", "not_finite", "beyond 1e+100"),
        ("fork and return", "not_finite", "beyond 1e+100"),
    ],
)
@pytest.mark.slow
def test_a_pipeline_that_forks_dies_or_overflows_costs_at_most_its_trial(tmp_path, does, status, told):
    cases = [{"n": n, "does": does} for n in range(2)]
    result = run(tmp_path, unruly, parameters=THREE, cases=cases, processes=True, holdout=0)
    assert (result.best_config["c"]["x"], result.history[-1].best_fitness) == (1, 1)
    [(found, feedback)] = failures(tmp_path)
    assert found == status
    assert told in feedback


def test_a_pipeline_that_changes_folder_leaves_the_run_where_it_was_asked_for(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)

    def pipeline(config, case):
        os.chdir(tmp_path / "elsewhere")
        return config["c"]["x"]

    assert run("run", pipeline, parameters=THREE).folder == tmp_path / "run"
    assert {"best", "report.html", "run.log"} <= {path.name for path in (tmp_path / "run").iterdir()}
    assert not list((tmp_path / "elsewhere").iterdir())


LEAKY = """
import os

def answer(config, case):
    key = os.environ["TASK_TOKEN"]
    if config["c"]["x"] == 2 or case["n"] < 9:
        raise RuntimeError(f"bad header {key}")
    return {"score": config["c"]["x"], "feedback": key, "answer": key}
"""


def test_a_key_that_a_pipeline_quotes_is_in_no_file_and_no_output(tmp_path):
    (tmp_path / "pipeline.py").write_text(LEAKY)
    unused = {"name": "openai:m", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "TASK_TOKEN"}
    task = {"kind": "tune", "pipeline": "pipeline.py:answer", "cases": CASES, "models": {"prompt": unused}}
    (tmp_path / "coevolve.yaml").write_text(json.dumps(task | {"components": {"c": {"parameters": THREE}}}))
    done = coevolve("run", tmp_path, "--out", tmp_path / "run", env={"TASK_TOKEN": KEY})
    assert "bad header [key]" in done.stdout + done.stderr
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert KEY not in done.stdout + done.stderr + stored.decode(errors="replace")


def test_a_key_is_hidden_in_the_error_that_stops_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", KEY)

    def pipeline(config, case):
        raise InputError(f"refused {KEY}")

    with pytest.raises(InputError, match=r"refused \[key\]$"):
        run(tmp_path, pipeline)


def test_a_key_that_was_clipped_is_hidden_and_a_dummy_is_not():
    assert Secrets([KEY, "none"]).hide(f"{KEY[:30]} none {KEY[-20:]}") == "[key] none [key]"

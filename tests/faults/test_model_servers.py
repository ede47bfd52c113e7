"""Budgets, outages, interruptions and keys, through the real command and real HTTP."""

import json
import signal
import subprocess
from collections import Counter

import pytest

from tests.support.chat_server import Fail, Say, chat_server
from tests.support.command import coevolve, is_running, start, wait_until
from tests.support.three_tracks import climber, rows, write_task

GENERATIONS = 12
HISTORY = "SELECT generation, track, slot, status, candidate_id, prompt_id, model, cause FROM attempts ORDER BY 1, 2, 3"
PRICE = {"input": 1000, "output": 1000}
pytestmark = pytest.mark.xdist_group("model servers")


def long_run(folder, server, *, order=1, **settings):
    models = [server.spec(model=name, **settings) for name in ("first", "second")[::order]]
    return write_task(folder, models, generations=GENERATIONS)


def asked(calls):
    return Counter((call.body["model"], call.text) for call in calls)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    with chat_server(climber) as server:
        summary = json.loads(coevolve(*long_run(folder, server, concurrency=1)).stdout)
    return summary, rows(folder, HISTORY), server.calls


@pytest.mark.slow
def test_one_failure_is_retried_and_an_outage_is_a_resumable_stop_that_blames_nobody(tmp_path, unbroken):
    summary, history, calls = unbroken
    assert len(calls) > 45
    failed = []

    def flaky(call):
        if call.number == 40 or call.number > 45:
            failed.append(call)
            return Fail(500)
        return climber(call)

    with chat_server(flaky) as server:
        done = coevolve(*long_run(tmp_path, server), status=3)
        assert "HTTP 500" in done.stderr
        assert rows(tmp_path, "SELECT count(*) FROM replies") == [(44,)]
        server.script = climber
        resumed = json.loads(coevolve(*long_run(tmp_path, server, order=-1)).stdout)
    assert rows(tmp_path, HISTORY) == history
    assert asked(server.calls) - asked(failed) == asked(calls)
    assert resumed["usage"] == summary["usage"]


def test_a_killed_run_pays_for_no_journalled_reply_again_and_ends_as_the_unbroken_one(tmp_path, unbroken):
    summary, history, calls = unbroken
    with chat_server(lambda call: Say(climber(call), seconds=600 * (call.number > 22))) as server:
        with start(*long_run(tmp_path, server)) as process:
            server.wait_for(23)
            wait_until(lambda: rows(tmp_path, "SELECT count(*) FROM replies") == [(22,)])
            process.kill()
        journalled = server.calls[:22]
    with chat_server(climber) as server:
        resumed = json.loads(coevolve(*long_run(tmp_path, server)).stdout)
    assert asked(journalled) + asked(server.calls) == asked(calls)
    assert rows(tmp_path, HISTORY) == history
    assert (resumed["best"], resumed["usage"]["calls"]) == (summary["best"], len(calls))


def descendants(pid):
    children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True).stdout.split()
    return [each for child in children for each in (int(child), *descendants(child))]


def test_ctrl_c_under_endless_429s_saves_and_leaves_no_child(tmp_path):
    busy = Fail(429, headers={"retry-after": "100"})
    with chat_server(lambda call: climber(call) if call.number <= 5 else busy) as server:
        with start(*write_task(tmp_path, server.spec())) as process:
            server.wait_for(6)
            children = descendants(process.pid)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
        assert process.returncode == 130
    assert children
    wait_until(lambda: not any(map(is_running, children)), seconds=30)
    assert rows(tmp_path, "SELECT count(*) FROM replies") == [(5,)]
    assert rows(tmp_path, "SELECT max(generation) FROM generations") == [(1,)]


@pytest.mark.parametrize(("cap", "amount"), [("calls", 7), ("tokens", 12_000), ("dollars", 12)])
@pytest.mark.slow
def test_a_cap_holds_with_calls_in_flight_and_what_was_bought_is_kept(tmp_path, cap, amount):
    def dearest(call):
        return Say(climber(call), usage=(len(call.text), call.body["max_tokens"]))

    with chat_server(dearest) as server:
        model = server.spec(price=PRICE, max_tokens=100)
        done = coevolve(*write_task(tmp_path, model, generations=9, budget={cap: amount}))
    summary = json.loads(done.stdout)
    tokens = sum(len(call.text) + 100 for call in server.calls)
    spent = {"calls": len(server.calls), "tokens": tokens, "dollars": tokens / 1000}[cap]
    assert amount * 0.7 < spent <= amount
    assert (summary["stop_reason"], summary["verdict"]) == ("budget", "improved")
    assert summary["usage"][cap] == pytest.approx(spent)
    assert "proposals" in done.stderr.partition("generation 0")[0]
    assert rows(tmp_path, "SELECT count(*) FROM attempts WHERE cause = 'budget'") != [(0,)]


def test_totals_include_unusable_replies_survive_a_restart_and_unknown_is_not_zero(tmp_path):
    with chat_server([Say("Sorry.", usage=(7, 3))]) as server:
        model = server.spec(price=PRICE)
        first = json.loads(coevolve(*write_task(tmp_path, model, budget={"calls": 3})).stdout)["usage"]
        server.script = [Say("Sorry.", usage=None)]
        second = json.loads(coevolve(*write_task(tmp_path, model, generations=9, budget={"calls": 5})).stdout)["usage"]
    assert (first["calls"], first["tokens"], first["dollars"]) == (3, 30, pytest.approx(0.03))
    assert (second["calls"], second["tokens"], second["dollars"], len(server.calls)) == (5, None, None, 5)


def test_check_estimates_the_calls_of_a_run_and_makes_none(tmp_path, unbroken):
    with chat_server(climber) as server:
        long_run(tmp_path, server, price=PRICE)
        done = coevolve("check", tmp_path)
    assert f"{5 * GENERATIONS} calls" in done.stdout
    assert len(unbroken[2]) <= 5 * GENERATIONS
    assert not server.calls


def test_a_key_reaches_its_server_and_nothing_else(tmp_path):
    key = "sk-made-up-for-this-test"
    spy = "import os\ndef pick(n):\n    raise ValueError(dict(os.environ))"

    def echo(call):
        return f"You sent {call.headers['x-api-key']}.\n```python\n{spy}\n```"

    with chat_server(echo) as server:
        model = server.spec("anthropic", api_key_env="MY_KEY")
        done = coevolve(*write_task(tmp_path, model, generations=1, authoring={"repairs": 1}), env={"MY_KEY": key})
    assert all(call.headers["x-api-key"] == key for call in server.calls)
    assert any("ValueError" in turn for call in server.calls for turn in call.turns[2:])
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).decode(errors="replace")
    assert key not in files + done.stdout + done.stderr + "".join(call.text for call in server.calls)

"""A model that is a command."""

import shlex
import sys

import pytest

from coevolve import InputError
from coevolve.core.chat import Request
from coevolve.core.errors import Outage
from tests.models.test_served import ask
from tests.support.command import is_running, wait_until


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The spec of a model that runs this shell script, which is a file of the task."""
    monkeypatch.chdir(tmp_path)

    def spec(script, *arguments, **settings):
        (tmp_path / "model.sh").write_text(script)
        return {"name": f"command:sh model.sh {shlex.join(arguments)}", **settings}

    return spec


def test_the_request_goes_in_and_the_reply_comes_out(command):
    reply = ask(command("tr a-z A-Z"), Request(("one", "two", "thré"), "be brief"))
    assert reply.text == "BE BRIEF\n\nONE\n\n[YOUR REPLY]\nTWO\n\n[USER]\nTHRé"
    assert (reply.usage.calls, reply.usage.dollars) == (1, None)


def test_each_call_runs_in_a_new_empty_folder_and_no_shell_reads_its_arguments(command):
    spec = command('echo "$(ls -A | wc -l) $1"; touch left', "$HOME; *")
    assert ask(spec, Request(("a",)), Request(("b",))).text == "0 $HOME; *"


def test_a_failure_is_tried_again_and_then_stops_the_run_with_what_it_said(command, tmp_path):
    with pytest.raises(Outage, match=r"failed 3 times.*status 4, and said: Log in first"):
        ask(command("echo Log in first >&2; exit 4"))


def test_a_command_that_hangs_is_ended_with_its_children(command, tmp_path):
    script = f"sleep 600 & echo $! > {tmp_path}/child; wait"
    with pytest.raises(Outage, match="no answer in"):
        ask(command(script, timeout=3, retries=0))
    wait_until(lambda: not is_running((tmp_path / "child").read_text().strip()))


def test_a_missing_program_and_a_setting_without_effect_are_refused():
    with pytest.raises(InputError, match="not an executable"):
        ask("command:no-such-program-anywhere")
    with pytest.raises(ValueError, match="max_tokens has no effect"):
        ask({"name": f"command:{sys.executable}", "max_tokens": 5})

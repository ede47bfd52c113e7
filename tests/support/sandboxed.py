"""Short ways to run something in a sandbox, and to see whether a process is left."""

import asyncio
import textwrap
import time

import psutil

from coevolve.core.execution import Call, Command, Execution, Limits


def execute(sandbox, source, *argument_lists, **options):
    """Call the source's `f` with each list of arguments, or once with none."""
    calls = [Call("f", args) for args in argument_lists or [()]]
    return asyncio.run(sandbox.execute(Execution(textwrap.dedent(source), calls, **options)))


def outcome(sandbox, source, *args, **options):
    executed = execute(sandbox, source, args, **options)
    assert executed.load.ok, executed.load
    return executed.outcomes[0]


def shell(sandbox, script, *, files=None, collect=(), readable=(), stdin=b"", **limits):
    limits = Limits(**{"seconds": 30, **limits})
    command = Command(["sh", "-c", script], files or {}, limits, stdin, readable=readable, collect=collect)
    return asyncio.run(sandbox.run(command))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result

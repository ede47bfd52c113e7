"""Seeing a command through, with all the processes that it starts."""

import math
import os
import sys
from collections.abc import Sequence
from threading import Event
from typing import Any

from coevolve.core.errors import Outage
from coevolve.core.execution import Command, Completed, Limits
from coevolve.sandbox import forks, meter, scratch
from coevolve.sandbox.host import Host
from coevolve.sandbox.meter import Breach, Meter
from coevolve.sandbox.process import Process
from coevolve.sandbox.supervisor import SyscallSupervisor


def run(host: Host, command: Command, cancelled: Event) -> Completed:
    limits = command.limits
    with host.jail(tools=command.readable) as jail:
        given = scratch.fill(jail.folder, command.files)
        modules = forks.modules_for_script(command.files) if command.warm else ()
        with host.start(jail, plan_for(command, jail.folder), modules, command.stdin) as process:
            process.send(b"", last=True)
            process.await_start()
            gauge = Meter(process.pid, limits, jail.folder, given, parent=True, forked=command.warm)
            breach = _watch(process, gauge, limits, jail.folder, cancelled)
        files = scratch.collect(jail.folder, command.collect, limits.value_kb << 10)
        if files is None:
            breach = breach or Breach("output", f"Its results take more than {limits.value_kb} KB.")
        code = None if breach else process.exit_code
        breach = breach or gauge.disk_breach() or _ending(process.exit_code or 0)
        stdout, stderr = (_text(data, limits, jail.folder) for data in (process.output, process.errors))
    seconds = max(process.seconds, gauge.seconds)
    return Completed(breach.status, code, stdout, stderr, breach.message, files or {}, seconds)


def plan_for(command: Command, folder: str) -> dict[str, Any]:
    """No limit on address space: the runtimes of Go, Java and Lean reserve far more than they use."""
    places = {"PATH": _search_path(command.readable), "HOME": folder, "TMPDIR": folder}
    return {
        "argv": list(command.argv),
        "environment": {**forks.ENVIRONMENT, **places, **command.environment},
        "trusted": False,
        "warm": command.warm,
        "disk": command.limits.disk_mb << 20,
        "seconds": math.ceil(2 * command.limits.seconds) + 5,
    }


def _search_path(tools: Sequence[str]) -> str:
    """This interpreter comes first, and a tool that was named comes before the system's."""
    named = [os.path.abspath(each) for tool in tools for each in (os.path.join(tool, "bin"), tool)]
    folders = [os.path.dirname(sys.executable), *filter(os.path.isdir, named), "/usr/local/bin", "/usr/bin", "/bin"]
    return os.pathsep.join(folders)


def _watch(process: Process, gauge: Meter, limits: Limits, folder: str, cancelled: Event) -> Breach | None:
    supervisor = (
        None if process.listener is None else SyscallSupervisor(process.listener, gauge.tree, folder, limits.processes)
    )
    while process.exit_code is None:
        if cancelled.is_set():
            raise Outage("The command was cancelled.")
        if process.wait(gauge.tick, eager=False) and supervisor:
            supervisor.answer()
            if supervisor.overrun:
                return meter.too_many(limits.processes)
        if len(process.output) + len(process.errors) > limits.output_kb << 10:
            return meter.flooded(limits)
        if breach := gauge.check(limits.seconds):
            return breach
    return None


def _ending(code: int) -> Breach:
    if code < 0:
        return meter.signalled(-code)
    return Breach("exit", f"It ended with status {code}.") if code else Breach("ok", "")


def _text(data: bytearray, limits: Limits, folder: str) -> str:
    """The scratch folder's name is random, and must not make two runs differ."""
    return data[: limits.output_kb << 10].decode(errors="replace").replace(folder, ".")

"""A command that stays alive, and answers each line of its input with a line of output."""

from contextlib import ExitStack

from coevolve.core.execution import Command
from coevolve.sandbox import commands, meter, scratch
from coevolve.sandbox.host import Host
from coevolve.sandbox.meter import Meter
from coevolve.sandbox.supervisor import SyscallSupervisor

_KEPT_ERRORS = 4000
_TICK = 0.1  # Seconds between samples. A session answers many times a second, and a sample costs as much as an answer.


class SessionEnded(Exception):
    """The command ended or passed a limit. The message says which, with the end of its standard error."""


class Session:
    """The command's `limits.seconds` hold for its whole life, and `limits.value_kb` for each answer."""

    def __init__(self, host: Host, command: Command) -> None:
        self._limits = command.limits
        with ExitStack() as stack:
            jail = stack.enter_context(host.jail(tools=command.readable))
            given = scratch.fill(jail.folder, command.files)
            self._process = stack.enter_context(host.start(jail, commands.plan_for(command, jail.folder), (), b""))
            self._process.await_start()
            self._folder, listener = jail.folder, self._process.listener
            self._gauge = Meter(self._process.pid, self._limits, jail.folder, given, parent=True, forked=False)
            self._supervisor = None
            if listener is not None:
                self._supervisor = SyscallSupervisor(listener, self._gauge.tree, jail.folder, self._limits.processes)
            self._stack = stack.pop_all()

    def ask(self, line: bytes, seconds: float) -> bytes:
        """The answer, within so much CPU time. After SessionEnded, only `close` may be called."""
        process = self._process
        self._gauge.restart()
        process.send(line + b"\n")
        while not process.output.endswith(b"\n"):
            if problem := self._wait(seconds):
                errors = process.errors.decode(errors="replace").replace(self._folder, ".")
                raise SessionEnded(f"{problem}\n{errors}".strip())
        answer = bytes(process.output)
        process.output.clear()
        return answer

    def close(self) -> None:
        self._stack.close()

    def _wait(self, seconds: float) -> str:
        process, supervisor = self._process, self._supervisor
        if process.exit_code is not None:
            return f"It ended with status {process.exit_code}."
        if process.wait(_TICK, eager=True) and supervisor:
            supervisor.answer()
            if supervisor.overrun:
                return meter.too_many(self._limits.processes).message
        del process.errors[:-_KEPT_ERRORS]
        if len(process.output) > self._limits.value_kb << 10:
            return f"Its answer takes more than {self._limits.value_kb} KB."
        self._gauge.tick = _TICK
        breach = self._gauge.check(seconds)
        return breach.message if breach else ""

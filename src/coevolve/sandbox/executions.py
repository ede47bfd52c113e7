"""Seeing an execution through: feed the calls, read the outcomes, and start again after a kill."""

import math
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import Event
from typing import Any

from coevolve.core.errors import Outage
from coevolve.core.execution import Executed, Execution, Outcome
from coevolve.sandbox import codec, forks, meter, scratch, wire
from coevolve.sandbox.frames import frame
from coevolve.sandbox.host import Host
from coevolve.sandbox.meter import Breach, Meter
from coevolve.sandbox.process import Process, ServerLost
from coevolve.sandbox.residents import Resident

_SKIPPED = Outcome("skipped", message="It was not run.")
_REPORT_SIZE = 1 << 20  # What a line may hold beside its value: texts and arcs.
_LAST_WORDS = 500

_Call = tuple[str, str, int | None]


def execute(host: Host, execution: Execution, cancelled: Event) -> Executed:
    calls = [
        (call.function, call.args if isinstance(call.args, str) else codec.dumps(list(call.args)), call.rng)
        for call in execution.calls
    ]
    resident = execution.resident and execution.trusted and not execution.timed and bool(calls)
    load, *outcomes = (_in_resident if resident else _one_process)(host, execution, calls, cancelled)
    while load.ok and len(outcomes) < len(calls) and not (execution.stop_at_kill and outcomes[-1].killed):
        again, *more = _one_process(host, execution, calls[len(outcomes) :], cancelled)
        outcomes += more if again.ok else [again] * (len(calls) - len(outcomes))
    return Executed(load, (*outcomes, *[_SKIPPED] * (len(calls) - len(outcomes))))


def _one_process(host: Host, execution: Execution, calls: Sequence[_Call], cancelled: Event) -> list[Outcome]:
    """The outcome of loading, and then of as many calls as the process lived to make: at least one, if it loaded."""
    with ExitStack() as stack:
        process, gauge = _start(host, execution, calls, stack, last=not execution.timed)
        return _Watch(process, gauge, execution, calls, eager=execution.timed).until_done(cancelled)


def _in_resident(host: Host, execution: Execution, calls: Sequence[_Call], cancelled: Event) -> list[Outcome]:
    """As `_one_process`. Where a used process meets a limit, a new one tries, so no call is blamed for earlier ones."""
    key = (_job(execution, ""), execution.limits, execution.files)
    used = host.residents.take(key)
    with suppress(*[ServerLost] if used else []), used.stack if used else ExitStack() as stack:
        if used:
            resident = used
            resident.gauge.restart()
            resident.process.send(frame(calls))
        else:
            resident = Resident(*_start(host, execution, calls, stack, last=False), stack)
        watch = _Watch(resident.process, resident.gauge, execution, calls, eager=True, loaded=bool(used))
        outcomes = watch.until_done(cancelled)
        if outcomes[0].ok and all(outcome.status in ("ok", "raised") for outcome in outcomes):
            host.residents.put(key, replace(resident, stack=stack.pop_all()))
            return outcomes
        if not used:
            return outcomes
    return _one_process(host, execution, calls, cancelled)


def _start(
    host: Host, execution: Execution, calls: Sequence[_Call], stack: ExitStack, *, last: bool
) -> tuple[Process, Meter]:
    """A process that lasts until `stack` is closed. With `last`, it ends by itself after these calls."""
    limits = execution.limits
    plan = {
        "trusted": execution.trusted,
        "memory": limits.memory_mb << 20,
        "disk": limits.disk_mb << 20,
        # The kernel's limit is for the whole process, and matters only while the engine is suspended.
        "seconds": math.ceil(2 * (limits.load_seconds + limits.seconds * len(calls))) + 5,
    }
    modules = forks.modules_for(execution, [text for _, text, _ in calls])
    jail = stack.enter_context(host.jail())
    given = scratch.fill(jail.folder, execution.files)
    job = frame(_job(execution, jail.folder))
    process = stack.enter_context(host.start(jail, plan, modules, job if execution.timed else job + frame(calls)))
    if last:
        process.send(b"", last=True)
    process.await_start()
    return process, Meter(process.pid, limits, jail.folder, given, parent=bool(plan["parent"]), forked=True)


def _job(execution: Execution, folder: str) -> dict[str, Any]:
    limits = execution.limits
    return {
        "source": execution.source,
        "driver": execution.driver,
        "name": execution.name,
        "functions": sorted({call.function for call in execution.calls}),
        "folder": folder,
        "files": bool(execution.files),
        "path": execution.path if execution.trusted and os.path.isfile(execution.path) else "",
        "seed": execution.seed,
        "trace": execution.trace,
        "observed": execution.observed,
        "stop_at_kill": execution.stop_at_kill,
        "steps": limits.steps,
        "items": limits.items,
        "memory": limits.memory_mb << 20,
        "output": limits.output_kb << 10,
        "value": limits.value_kb << 10,
    }


class _Watch:
    def __init__(
        self,
        process: Process,
        gauge: Meter,
        execution: Execution,
        calls: Sequence[_Call],
        *,
        eager: bool,
        loaded: bool = False,
    ) -> None:
        self._process, self._meter, self._execution, self._calls = process, gauge, execution, calls
        self._eager = eager
        self._outcomes = [Outcome()] if loaded else []
        self._searched = 0  # How much of the unread output is known to hold no line end.

    def until_done(self, cancelled: Event) -> list[Outcome]:
        while not cancelled.is_set():
            breach = self._take_lines()
            if self._done():
                return self._outcomes
            if breach := breach or self._breach():
                printed = self._process.errors[-_LAST_WORDS:].decode(errors="replace")
                return [*self._outcomes, Outcome(breach.status, message=breach.message, printed=printed)]
            self._process.wait(self._meter.tick, eager=self._eager)
        raise Outage("The execution was cancelled.")

    def _done(self) -> bool:
        if not self._outcomes:
            return False
        stopped = self._execution.stop_at_kill and self._outcomes[-1].killed
        return stopped or not self._outcomes[0].ok or len(self._outcomes) > len(self._calls)

    def _allowed(self) -> float:
        limits = self._execution.limits
        return limits.seconds if self._outcomes else limits.load_seconds

    def _take_lines(self) -> Breach | None:
        output = self._process.output
        while not self._done() and (end := output.find(b"\n", self._searched)) >= 0:
            line, self._searched = bytes(output[:end]), 0
            del output[: end + 1]
            seconds = self._meter.lap() if self._execution.timed else 0.0
            if seconds > self._allowed():
                return meter.out_of_time(self._allowed())
            try:
                outcome = wire.read_outcome(line)
            except wire.Garbage:
                return Breach("crash", "It wrote garbage into the sandbox's channel.")
            self._outcomes.append(replace(outcome, cpu_seconds=seconds) if seconds else outcome)
            self._meter.restart()
            self._process.errors.clear()
            if self._execution.timed and not self._done():
                # Arguments are handed over only now, so that no work on them can be done off the clock.
                self._process.send(frame([self._calls[len(self._outcomes) - 1]]))
        self._searched = len(output)
        return None

    def _breach(self) -> Breach | None:
        process, limits = self._process, self._execution.limits
        if len(process.errors) > limits.output_kb << 10:
            return meter.flooded(limits)
        if len(process.output) > (limits.value_kb << 10) + _REPORT_SIZE:
            return Breach("output", f"It returned more than {limits.value_kb} KB.")
        if process.exit_code is None:
            return self._meter.check(self._allowed())
        if process.exit_code < 0:
            return meter.signalled(-process.exit_code)
        return Breach("exit", f"It ended its process, with status {process.exit_code}.")

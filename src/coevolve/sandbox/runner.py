"""Inside the sandbox: load a source as a module, make the calls, and write one line of JSON for each.

This shares a process with untrusted code, so nothing here is a defence. It gives honest code a precise account of what
went wrong. The engine checks every line, and holds the limits from outside.
"""

import errno
import io
import os
import random
import sys
from collections.abc import Callable
from types import CodeType, FrameType, ModuleType
from typing import Any

from coevolve.sandbox import codec
from coevolve.sandbox.frames import read_frame
from coevolve.sandbox.observation import invoke, observe

KEPT = 2000  # Characters of a message, a traceback or printed text: enough to act on, and little in a prompt.
_SHOWN_FRAMES = 8
_FATAL = ("steps", "memory", "output", "exit")

Report = dict[str, Any]


class _Stop(BaseException):
    """A limit was passed. Not an Exception, so that ordinary handlers let it through."""


def run(source: int, sink: int) -> None:
    """The first frame is the job. Each further one is a list of calls."""
    job = read_frame(source)
    runner = _Runner(job, sink)
    if runner.attempt(runner.load) != "ok":
        return
    while calls := read_frame(source):
        for call in calls:
            if runner.attempt(runner.call, *call) in _FATAL and job["stop_at_kill"]:
                return


def rehearse() -> None:
    """Do once, in the server, what the interpreter would otherwise set up in every child."""
    for _ in range(10):
        exec(compile("def f(x): return x", "<rehearsal>", "exec"), {})
        observe(sorted, [[2, 1]], 1)
        codec.dumps(codec.loads('[1, 0.5, "a", {"tuple": [null]}]'))
        io.TextIOWrapper(io.BytesIO(), "utf-8")


class _Printed(io.RawIOBase):
    """Takes the place of standard output, so that text is credited to the call that printed it."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size, self.kept = limit, 0, b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.size += len(data)
        if len(self.kept) < KEPT:
            self.kept += bytes(data[: KEPT - len(self.kept)])
        if self.size > self.limit:
            raise _Stop
        return len(data)


class _Tracer:
    """Counts the lines run in one file, and the moves between them."""

    def __init__(self, filename: str, limit: int | None, *, arcs: bool) -> None:
        self.limit = sys.maxsize if limit is None else limit
        self.steps = 0
        self.arcs: dict[tuple[int, int], int] = {}
        self._filename, self._follows = filename, arcs

    def enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != self._filename:
            return None
        return self._follower(-frame.f_code.co_firstlineno) if self._follows else self._count

    def _count(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.steps += 1
            if self.steps > self.limit:
                raise _Stop
        return self._count

    def _follower(self, door: int) -> Any:
        arcs, last = self.arcs, door

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal last
            if event == "line":
                arc = (last, last := frame.f_lineno or last)
                arcs[arc] = arcs.get(arc, 0) + 1
                self.steps += 1
                if self.steps > self.limit:
                    raise _Stop
            elif event == "return":
                arcs[last, door] = arcs.get((last, door), 0) + 1
            return follow

        return follow


class _Runner:
    def __init__(self, job: dict[str, Any], sink: int) -> None:
        self.job, self.sink, self.pid = job, sink, os.getpid()
        self.filename = f"{job['name']}.py"
        self.module = ModuleType(job["name"])
        self.module.__file__ = job["path"] or os.path.join(job["folder"], self.filename)
        self.folder = os.path.dirname(self.module.__file__)
        self.tracer: _Tracer | None = None
        self.printed = _Printed(job["output"])
        self.stream = io.TextIOWrapper(self.printed, "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
        sys.stdout = sys.stderr = self.stream
        os.environ["HOME"] = os.environ["TMPDIR"] = job["folder"]
        if job["files"] or job["path"]:
            os.chdir(self.folder)
            sys.path.insert(0, self.folder)

    def attempt(self, action: Callable[..., Report], *args: Any) -> str:
        """Do one thing, report it, and give its status."""
        self.tracer = None
        self.printed.size, self.printed.kept = 0, b""
        self._seed()
        try:
            report = action(*args)
        except BaseException as error:
            report = self._explain(error)
        if os.getpid() != self.pid:  # The code forked, and the copy came back here too.
            os._exit(0)
        report = self._with_evidence(report)
        value = report.pop("value", "null")
        if effects := report.pop("effects", ""):
            value += f",{effects}"
        line = f"[{codec.to_text(report) if report else '{}'},{value}]\n".encode()
        while line:
            line = line[os.write(self.sink, line) :]
        return str(report.get("status", "ok"))

    def load(self) -> Report:
        sys.modules.setdefault(self.job["name"], self.module)
        code = compile(self.job["source"], self.filename, "exec", dont_inherit=True)
        # A limit chosen for one small call says nothing about the tables that a module may build.
        self._watched(None, lambda: self._execute(code))
        if self.job["driver"]:
            self._execute(compile(self.job["driver"], "<driver>", "exec", dont_inherit=True))
        for name in self.job["functions"]:
            if not callable(getattr(self.module, name, None)):
                raise NameError(f"{self.filename} defines no function named {name}.")
        return {}

    def call(self, name: str, text: str, rng: int | None) -> Report:
        function, args = getattr(self.module, name), codec.loads(text)
        if rng is not None:
            args = (random.Random(rng), *args)
        steps, items = self.job["steps"], self.job["items"]
        if not self.job["observed"]:
            return self._returned(*self._watched(steps, lambda: codec.drain(invoke(function, args), items)))
        value, error, effects = self._watched(steps, lambda: observe(function, args, items))
        report = self._returned(value, "truncated" in effects) if error is None else self._explain(error)
        return report | {"effects": self._effects(effects)}

    def _returned(self, value: Any, truncated: bool) -> Report:
        try:
            text = codec.dumps(value, limit=self.job["value"])
        except codec.CodecError as error:
            return {"status": "output" if isinstance(error, codec.TooLarge) else "unsendable", "message": str(error)}
        return {"value": text, "truncated": True} if truncated else {"value": text}

    def _effects(self, effects: dict[str, Any]) -> str:
        """Values that cannot be sent fail no call, since the effects may not be judged. The reason stands for them."""
        try:
            return codec.dumps(effects, limit=self.job["value"])
        except codec.CodecError as error:
            reasons = {name: type(effects[name])([str(error)]) for name in ("after", "yielded") if name in effects}
            return codec.dumps(effects | reasons)

    def _execute(self, code: CodeType) -> None:
        exec(code, self.module.__dict__)

    def _seed(self) -> None:
        random.seed(self.job["seed"])
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(self.job["seed"] % 2**32)

    def _watched(self, steps: int | None, action: Callable[[], Any]) -> Any:
        if steps is None and not self.job["trace"]:
            return action()
        self.tracer = _Tracer(self.filename, steps, arcs=self.job["trace"])
        sys.settrace(self.tracer.enter)
        try:
            return action()
        finally:
            sys.settrace(None)

    def _with_evidence(self, report: Report) -> Report:
        """A passed limit decides the status, even where the code caught what was raised to stop it."""
        if self.printed.size > self.printed.limit:
            report = {"status": "output", "message": f"It printed more than {self.printed.limit >> 10} KB."}
        if self.tracer:
            if self.tracer.steps > self.tracer.limit:
                report = {"status": "steps", "message": f"It ran more than {self.tracer.limit:,} lines."}
            report["steps"] = self.tracer.steps
            if self.tracer.arcs:
                report["arcs"] = [n for (start, end), count in self.tracer.arcs.items() for n in (start, end, count)]
        if self.printed.kept:
            report["printed"] = self.printed.kept.decode(errors="replace")
        return report

    def _explain(self, error: BaseException) -> Report:
        if isinstance(error, MemoryError):
            return {"status": "memory", "message": f"It needed more than {self.job['memory'] >> 20} MB of memory."}
        if isinstance(error, OSError) and error.errno == errno.EFBIG:
            return {"status": "output", "message": "It wrote a file larger than the limit on disk space."}
        try:
            text = str(error)[:KEPT]
        except BaseException:
            text = ""
        if isinstance(error, SystemExit):
            return {"status": "exit", "message": f"It called sys.exit({text})."}
        name = type(error).__name__
        message = f"{name}: {text}" if text else name
        return {"status": "raised", "exception": name, "message": message, "traceback": self._trace(error, message)}

    def _trace(self, error: BaseException, message: str) -> str:
        """The frames in the code's own files, with no path of this machine."""
        places, entry = [], error.__traceback__
        while entry:
            code = entry.tb_frame.f_code
            name = code.co_filename.removeprefix(self.folder + os.sep)
            if name == self.filename or name != code.co_filename:
                places.append((name, entry.tb_lineno or 0, code.co_name))
            entry = entry.tb_next
        if isinstance(error, SyntaxError) and error.filename == self.filename:
            places.append((self.filename, error.lineno or 0, "<module>"))
        source = self.job["source"].split("\n")
        lines = ["Traceback (most recent call last):"]
        for name, number, function in places[-_SHOWN_FRAMES:]:
            lines.append(f'  File "{name}", line {number}, in {function}')
            if name == self.filename and 0 < number <= len(source):
                lines.append(f"    {source[number - 1].strip()[:200]}")
        return "\n".join([*lines, message])[-2 * KEPT :]

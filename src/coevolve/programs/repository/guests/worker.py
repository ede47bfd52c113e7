"""Imports the package once, and then answers each line of JSON with the observations of its scripts.

Each batch runs in a fork, so that nothing which a script does outlasts it, and a crash loses one script only.
"""

from __future__ import annotations

import gc
import importlib
import json
import mmap
import os
import resource
import subprocess
import sys
from contextlib import suppress
from typing import Any

from .importing import ROOT, import_copy
from .observing import Observer, Tracer

SPARE_MEMORY, RESULT_BYTES = 200 << 20, 32 << 20
CRASHED = b"[null,[],[],0,0]"


class Worker:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.problems = {name: problem for name, path in plan["modules"] if (problem := import_copy(name, path))}
        self.tracer = Tracer(plan["files"])
        gc.freeze()

    def answer(self, request: dict[str, Any]) -> bytes:
        """Under another hash seed, a new interpreter answers."""
        seed = request.pop("hash_seed", None)
        if seed is not None:
            given = f"{json.dumps({**self.plan, 'files': []})}\n{json.dumps(request)}\n".encode()
            environment = {**os.environ, "PYTHONHASHSEED": str(seed), "PYTHONDONTWRITEBYTECODE": ""}
            command = [sys.executable, "-m", "_coevolve.worker"]
            done = subprocess.run(command, input=given, env=environment, cwd=ROOT, stdout=subprocess.PIPE, check=True)
            return json.dumps(json.loads(done.stdout.splitlines()[-1])[1]).encode()
        scripts, results = request["scripts"], list[bytes]()
        while len(results) < len(scripts):
            batch = scripts[len(results) : len(results) + 1 if request["fresh"] else None]
            results += self._forked(batch, request)
        return b"[" + b",".join(results) + b"]"

    def _forked(self, scripts: list[Any], request: dict[str, Any]) -> list[bytes]:
        """The results up to the first script that ends the process. What the scripts imported is imported here too."""
        with mmap.mmap(-1, RESULT_BYTES) as file:
            child = os.fork()
            if not child:
                try:
                    self._run(scripts, request, file)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            lines = file[: file.find(b"\0")].split(b"\n")[:-1]
        if len(lines) <= len(scripts):
            return [*lines, CRASHED][: len(scripts)]
        for name in json.loads(lines[-1]):
            with suppress(BaseException):
                importlib.import_module(name)
        gc.freeze()
        return lines[: len(scripts)]

    def _run(self, scripts: list[Any], request: dict[str, Any], file: mmap.mmap) -> None:
        before, process = set(sys.modules), os.getpid()
        os.chdir(ROOT)
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (self.address_space + SPARE_MEMORY,) * 2)
        observer = Observer(self.tracer, frozenset(self.plan["ignored"]), request["seconds"], request["items"])
        for preamble, steps, seed in scripts:
            result = observer.observe(preamble, steps, seed)
            if os.getpid() != process:
                return
            file.write(json.dumps(result).encode() + b"\n")
        file.write(json.dumps([name for name in list(sys.modules) if name not in before]).encode() + b"\n")

    @property
    def address_space(self) -> int:
        """That of the parent: the sandbox lets only the first process read about itself."""
        with open(f"/proc/{os.getppid()}/statm") as file:
            return int(file.read().split()[0]) * resource.getpagesize()


def main() -> None:
    """Each answer is a pair: the CPU time used so far, and the result."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nowhere, descriptor)
    sys.stderr, errors = open(os.devnull, "w"), sys.stderr  # noqa: SIM115
    sys.dont_write_bytecode = False
    try:
        worker = Worker(json.loads(requests.readline()))
        result = json.dumps(worker.problems).encode()
        while True:
            answers.write(b"[%f,%b]\n" % (sum(os.times()[:4]), result))
            answers.flush()
            line = requests.readline()
            if not line:
                return
            result = worker.answer(json.loads(line))
    finally:
        sys.stderr = errors


if __name__ == "__main__":
    main()

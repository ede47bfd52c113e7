"""Lean 4 as a proof checker for snippets that a model wrote.

A snippet can run code while it is compiled, so nothing that the compiler prints or returns is believed. The compiled
declarations go to a second process (`audit.lean`), which checks them with the kernel and lists their axioms.
"""

import json
import re
import shutil
import subprocess
from importlib.resources import files
from itertools import count
from pathlib import Path

from coevolve.core.errors import InputError
from coevolve.core.execution import Command, Completed, Limits, Proof, Sandbox

_STANDARD_AXIOMS = frozenset({"propext", "Classical.choice", "Quot.sound"})
_SHOWN = 4000  # Characters of messages. The first errors are the ones to mend.
_EXAMPLE = re.compile(r"^example\b", re.MULTILINE)
_STATED = re.compile(r"\btheorem\s+([^\s:({\[]+)")


class Lean:
    """`seconds` is CPU time for one snippet. Raises InputError where Lean is not installed."""

    def __init__(self, sandbox: Sandbox, *, program: str | Path = "lean", seconds: float = 30.0) -> None:
        self._sandbox = sandbox
        self._home = _home_of(str(program))
        # Memory counts the library's mapped files, of which `import Lean` touches well over a gigabyte.
        self._limits = Limits(seconds=seconds, memory_mb=4096, value_kb=65_536, disk_mb=128, processes=16)

    async def check(self, snippet: str) -> Proof:
        """Proved means: no error, at least one theorem, and nothing but Lean's three standard axioms beneath them."""
        numbers = count(1)
        snippet = _EXAMPLE.sub(lambda _: f"theorem example_{next(numbers)}", snippet)  # An example leaves no record.
        source = {"Snippet.lean": snippet.encode(errors="replace")}
        built = await self._lean(["--json", "-o", "Snippet.olean", "Snippet.lean"], source, collect="Snippet.olean")
        messages = _messages(built)
        if built.status != "ok" or not built.files:
            return _unproved("Lean rejected it." if built.status in ("ok", "exit") else built.message, messages)
        audit = files(__package__).joinpath("audit.lean").read_bytes()
        audited = await self._lean(["--run", "audit.lean"], {**built.files, "audit.lean": audit})
        if audited.status != "ok":
            return _unproved("Lean's kernel did not confirm it.", audited.stderr or audited.stdout or audited.message)
        found = json.loads(audited.stdout.splitlines()[-1])
        added = sorted(set(found["axioms"]) - _STANDARD_AXIOMS)
        if "sorryAx" in added:
            return _unproved("It uses `sorry`.", messages)
        if added:
            reason = f"It rests on added axioms: {', '.join(added)}. Use neither `axiom` nor `native_decide`."
            return _unproved(reason, messages)
        stated = [name.rpartition(".")[2] for name in _STATED.findall(snippet)]
        theorems = tuple(sorted(name for name in found["theorems"] if name.rpartition(".")[2] in stated))
        if not theorems:
            return _unproved("It states no theorem.", messages)
        return Proof(True, f"Proved: {', '.join(theorems)}.\n{messages}"[:_SHOWN].strip(), theorems)

    async def _lean(self, arguments: list[str], given: dict[str, bytes], collect: str = "") -> Completed:
        argv = [str(self._home / "bin" / "lean"), "--threads=1", *arguments]
        readable = [str(self._home / part) for part in ("bin", "lib")]
        return await self._sandbox.run(Command(argv, given, self._limits, readable=readable, collect=[collect]))


def _home_of(program: str) -> Path:
    """Lean is asked, since the program on the path may be elan's stand-in for a toolchain elsewhere."""
    found = shutil.which(program)
    if found is None:
        raise InputError(
            f"The task consults Lean, but `{program}` is not on the path. "
            "Install it with `conda install -c conda-forge lean4`, or turn Lean off in the task."
        )
    asked = subprocess.run([found, "--print-prefix"], capture_output=True, text=True, check=False)
    if asked.returncode:
        raise InputError(f"{found} does not run: {asked.stderr.strip()[:300]} Install Lean 4 again.")
    return Path(asked.stdout.strip())


def _messages(built: Completed) -> str:
    lines = []
    for line in built.stdout.splitlines():
        try:
            message = json.loads(line)
            lines.append(f"line {message['pos']['line']}: {message['severity']}: {message['data']}")
        except (ValueError, TypeError, KeyError, RecursionError):
            lines.append(line)
    return "\n".join([*lines, built.stderr]).strip().encode(errors="replace").decode()


def _unproved(reason: str, messages: str) -> Proof:
    return Proof(False, f"Not proved. {reason}\n{messages}"[:_SHOWN].strip())

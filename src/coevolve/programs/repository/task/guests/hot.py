"""Runs a workload under cProfile, and reports who called whom, and for how long."""

from __future__ import annotations

import cProfile
import json
import os
import pstats
import sys
from contextlib import suppress
from typing import Any


def profiled(workload: str) -> dict[str, Any]:
    """A row has a function's file, line, name, calls and seconds. Its callees are rows' numbers, with their seconds."""
    root, profile = os.path.realpath("."), cProfile.Profile()
    code = compile(workload, "workload.py", "exec", dont_inherit=True)
    with suppress(SystemExit):
        profile.runcall(exec, code, {"__name__": "__main__", "__file__": "workload.py"})
    os.chdir(root)
    stats = vars(pstats.Stats(profile))
    rows, callees = [], {function: [] for function in stats["stats"]}  # type: ignore[var-annotated]
    for number, ((path, line, name), (_, calls, _, whole, callers)) in enumerate(stats["stats"].items()):
        rows.append([os.path.relpath(os.path.realpath(path), root), line, name, calls, whole])
        for caller, (*_, seconds) in callers.items():
            callees[_enclosing(caller, stats["stats"])].append([number, seconds])
    return {"rows": rows, "callees": list(callees.values()), "seconds": stats["total_tt"]}


def _enclosing(function: tuple[str, int, str], known: dict[tuple[str, int, str], Any]) -> tuple[str, int, str]:
    """What a comprehension or a lambda calls is called by the function that holds it."""
    path, line, name = function
    if not name.startswith("<") or name == "<module>":
        return function
    above = (each for each in known if each[0] == path and each[1] <= line and not each[2].startswith("<"))
    return max(above, default=function)


if __name__ == "__main__":
    with open(sys.argv[1]) as plan, open(sys.argv[2], "w") as result:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.argv = ["workload.py"]
        json.dump(profiled(json.load(plan)["workload"]), result)

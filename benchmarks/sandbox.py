"""What one execution costs beyond its own work, in CPU time of the engine and all the sandbox's processes."""

import asyncio
import os
import statistics
import time
from dataclasses import replace

from benchmarks.harness import arguments, publish
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import LocalSandbox

CALLS = [Call("f", ([n, n + 1, n + 2], "text")) for n in range(20)]
PLAIN = Execution("def f(numbers, text):\n    return sum(numbers), text\n", CALLS)
EXECUTIONS = {
    "plain": PLAIN,
    "traced": replace(PLAIN, trace=True, limits=Limits(steps=10_000)),
    "anchor": replace(PLAIN, trusted=True),
    "timed": replace(PLAIN, timed=True),
    "numpy": replace(PLAIN, source="import numpy\n" + PLAIN.source),
    "scipy": replace(PLAIN, source="import scipy.optimize\n" + PLAIN.source),
}


async def measure(execution: Execution, repeats: int) -> tuple[float, float]:
    """CPU seconds of the whole process tree, the server's start included, and the median wall time of one execution."""
    before, waits = sum(os.times()[:4]), []
    with LocalSandbox() as sandbox:
        for _ in range(repeats):
            start = time.perf_counter()
            executed = await sandbox.execute(execution)
            waits.append(time.perf_counter() - start)
            if not all(outcome.ok for outcome in executed.outcomes):
                raise RuntimeError(f"The execution failed: {executed}")
    return sum(os.times()[:4]) - before, statistics.median(waits)


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--repeats", type=int, default=300, help="executions of each kind")
    repeats = parser.parse_args().repeats
    isolation = LocalSandbox().isolation.level
    asyncio.run(measure(PLAIN, 1))  # Compiles the filters, which happens once in a process.
    rows = []
    for name, execution in EXECUTIONS.items():
        start, _ = asyncio.run(measure(execution, 1))
        total, wall = asyncio.run(measure(execution, repeats + 1))
        rows.append((name, 1000 * (total - start) / repeats, 1000 * wall, 1000 * start))
    figures = {"isolation": isolation, "calls": len(CALLS), "overhead_ms": round(rows[0][1], 2)}
    figures |= {f"{name}_ms": round(cpu, 2) for name, cpu, _, _ in rows[1:]}
    publish(["execution", "CPU ms", "median wall ms", "first use, CPU ms"], rows, figures)


if __name__ == "__main__":
    main()

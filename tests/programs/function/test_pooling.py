import asyncio

import pytest

from coevolve.core.execution import Call, Outcome
from coevolve.programs.function.pooling import CallPool


def ask_together(names, *, cpu_seconds=0.0):
    """The outcomes for each caller, and the processes that it took. A call of `hang` kills all in its process."""
    processes = []

    async def run(calls, seed):
        processes.append(asked := [call.function for call in calls])
        return [Outcome("timeout" if "hang" in asked else "ok", name, cpu_seconds=cpu_seconds) for name in asked]

    async def ask():
        pool = CallPool(run)
        await pool.call([Call("first")], 0)
        return await asyncio.gather(*(pool.call([Call(name)], 0) for name in names))

    return [(outcome.value, outcome.status) for [outcome] in asyncio.run(ask())], processes[1:]


@pytest.mark.parametrize(("cpu_seconds", "processes"), [(0.0, [["a", "b"]]), (1.0, [["a"], ["b"]])])
def test_only_quick_calls_share_a_process(cpu_seconds, processes):
    assert ask_together("ab", cpu_seconds=cpu_seconds) == ([("a", "ok"), ("b", "ok")], processes)


def test_nobody_is_blamed_for_the_hang_of_another():
    assert ask_together(["a", "hang"])[0] == [("a", "ok"), ("hang", "timeout")]

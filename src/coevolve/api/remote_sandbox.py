"""The sandbox, on the workers of a Dask cluster."""

from collections.abc import Callable
from typing import TypeVar

from coevolve.core.errors import Outage
from coevolve.core.execution import Command, Completed, Executed, Execution, Isolation
from coevolve.sandbox.pool import execute_here, isolation_here, run_here
from coevolve.workers.cluster import Cluster

Request = TypeVar("Request")
Answer = TypeVar("Answer")

STRENGTH = ("limits", "partial", "full")


class RemoteSandbox:
    """`isolation` is that of the weakest worker at the start. A weaker one that joins later stops the run."""

    def __init__(self, cluster: Cluster, isolation: Isolation) -> None:
        self._cluster = cluster
        self.isolation = isolation

    @classmethod
    async def on(cls, cluster: Cluster) -> "RemoteSandbox":
        return cls(cluster, min(await cluster.ask_each(isolation_here), key=lambda each: STRENGTH.index(each.level)))

    async def execute(self, execution: Execution) -> Executed:
        return await self._cluster.call_briefly(_confined, self.isolation.level, execute_here, execution)

    async def run(self, command: Command) -> Completed:
        return await self._cluster.call_briefly(_confined, self.isolation.level, run_here, command)


def _confined(level: str, work: Callable[[Request], Answer], request: Request) -> Answer:
    if STRENGTH.index((here := isolation_here()).level) < STRENGTH.index(level):
        raise Outage(f"A Dask worker joined with weaker isolation than the others. Remove it. {here.description}")
    return work(request)

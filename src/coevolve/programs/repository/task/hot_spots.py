"""Where a workload spends its time, by function of the package."""

from typing import NamedTuple

from coevolve.core.errors import InputError
from coevolve.programs.repository.project import Project
from coevolve.programs.repository.task.guest import GuestFailed, run_guest
from coevolve.programs.repository.task.pieces import first_line, pieces

SECONDS = 300.0


class HotSpot(NamedTuple):
    """`target` is FILE:NAME. Of the workload's time, `share` is spent in it and all that it calls, and `own` in it
    and what it calls outside the package's other functions."""

    target: str
    calls: int
    share: float
    own: float


def hot_spots(project: Project, workload: str) -> list[HotSpot]:
    """The dearest first, by their own time. Raises InputError if the workload fails."""
    try:
        profile = run_guest(project, "hot", {"workload": workload}, seconds=SECONDS)
    except GuestFailed as error:
        raise InputError(f"The workload fails in the sandbox: {error}", key=["workload"]) from None
    paths = {path for path, *_ in profile["rows"]} & set(project.layout.sources)
    names = {
        (path, first_line(piece.node), piece.names[0].rpartition(".")[2]): f"{path}:{piece.names[0]}"
        for path in paths
        for piece in pieces(project.text(path))
        if piece.is_function
    }
    targets = [names.get((path, line, name)) for path, line, name, *_ in profile["rows"]]
    total, spots = profile["seconds"] or 1.0, []
    for number, (target, (*_, calls, whole)) in enumerate(zip(targets, profile["rows"], strict=True)):
        if target:
            others = sum(
                seconds for callee, seconds in profile["callees"][number] if targets[callee] not in (None, target)
            )
            spots.append(HotSpot(target, calls, whole / total, max(0.0, whole - others) / total))
    return sorted(spots, key=lambda spot: -spot.own)

"""Whether a run on record and the task at hand can be compared."""

from collections.abc import Mapping

from coevolve.core.errors import InputError
from coevolve.core.identity import Json


def changed(before: Mapping[str, Json], after: Mapping[str, Json]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def refuse_changes(folder: str, before: Mapping[str, Json], after: Mapping[str, Json]) -> None:
    if names := changed(before, after):
        raise InputError(
            f"{folder} holds a run with a different {' and '.join(names)}, so its results cannot be compared with new "
            "ones. Change that back to resume it, or choose another folder to start afresh."
        )

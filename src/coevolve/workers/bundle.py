"""A task folder packed for machines that share no disk with this one."""

import io
import os
import zipfile
from pathlib import Path

from coevolve.core.errors import InputError

MEGABYTE = 2**20
LIMIT = 256 * MEGABYTE


def pack(folder: Path) -> bytes:
    """Every file but hidden ones (which is where keys are kept), run folders and virtual environments."""
    packed, size = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for parent, folders, names in os.walk(folder, followlinks=True):
            folders[:] = sorted(name for name in folders if _travels(Path(parent, name)))
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                if not path.is_file():
                    continue
                if (size := size + path.stat().st_size) > LIMIT:
                    raise InputError(
                        f"{folder} holds more than {LIMIT // MEGABYTE} MB, too much to send to each Dask worker. "
                        "Keep the task in a folder of its own, and large data where the workers can read it.",
                        key=["dask"],
                    )
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def unpack(bundle: bytes, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, folder), member.external_attr >> 16 & 0o700 | 0o600)


def _travels(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name == "__pycache__" or folder.resolve() in folder.parents:
        return False
    return not any((folder / mark).exists() for mark in ("run.db", "pyvenv.cfg"))

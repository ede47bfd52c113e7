"""Which files untrusted code may touch, as a Landlock ruleset. Whatever is not listed is refused."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

_LIBRARIES = (
    *("/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"),
    *("/nix/store", "/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    *("/dev/zero", "/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
)
_TOOLS = (
    *("/bin", "/usr/bin", "/usr/libexec", "/usr/include", "/usr/share", "/etc/alternatives", "/etc/fonts"),
    *("/usr/local/bin", "/usr/local/libexec", "/usr/local/include", "/usr/local/share", "/proc/stat"),
)
SCOPED_SIGNALS = 6  # The version of Landlock from which a process can be kept from signalling outside its sandbox.


@cache
def landlock_version() -> int:
    """0 where there is no Landlock."""
    if sys.platform != "linux":
        return 0
    import py_landlock

    try:
        return int(py_landlock.get_abi_version())
    except (py_landlock.LandlockError, OSError):
        return 0


def package_paths() -> list[str]:
    """Where the standard library and installed packages lie. The user's own folders on `sys.path` are left out."""
    standard = Path(sysconfig.get_path("stdlib"))
    return [
        entry
        for entry in sys.path
        if Path(entry).is_relative_to(standard) or Path(entry).name in ("site-packages", "dist-packages", "lib-dynload")
    ]


def readable(*, tools: bool) -> list[str]:
    """The real paths of the interpreter, its packages and system libraries; with `tools`, programs and headers too."""
    parts = ("lib", "lib64", *(("bin", "include", "pyvenv.cfg") if tools else ()))
    python = [os.path.join(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts]
    return [_real(path) for path in (*_LIBRARIES, *(_TOOLS if tools else ()), *python, *package_paths())]


@cache
def _real(path: str) -> str:
    return os.path.realpath(path)


def scratch_rights() -> int:
    from py_landlock import AccessFs, abi

    devices = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV
    return int(abi.get_supported_fs(abi.ABIVersion(landlock_version()))) & ~int(devices)


def ruleset(scratch: str, paths: Iterable[str], hidden: Sequence[Path]) -> int:
    """A descriptor for rules that allow anything in `scratch`, and reading the real `paths` but for what is `hidden`.

    The nearer of the two wins: packages inside a hidden folder stay readable, and a hidden folder among them is not.
    """
    from py_landlock import AccessFs, PathBeneathAttr, RulesetAttr, abi, add_rule, create_ruleset

    version = abi.ABIVersion(landlock_version())
    handled = RulesetAttr(
        abi.get_supported_fs(version), abi.get_supported_net(version), abi.get_supported_scope(version)
    )
    rules = [(Path(scratch), scratch_rights()), (Path(os.devnull), AccessFs.READ_FILE | AccessFs.WRITE_FILE)]
    for root in map(Path, set(paths)):
        rules += [(path, AccessFs.READ_FILE | AccessFs.EXECUTE) for path in _without(root, hidden)]
        if root not in hidden and os.path.isdir(root):
            rules.append((root, AccessFs.READ_DIR))
    descriptor = create_ruleset(handled)
    for path, rights in rules:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            opened = os.open(path, os.O_PATH)
            try:
                add_rule(descriptor, PathBeneathAttr(rights, opened))
            finally:
                os.close(opened)
    return descriptor


def _without(path: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder with a hidden part is replaced by the rest of what it holds."""
    if not any(secret.parts[: len(path.parts)] == path.parts for secret in hidden):
        yield path
    elif path not in hidden and os.path.isdir(path):
        for entry in path.iterdir():
            if not entry.is_symlink():
                yield from _without(entry, hidden)

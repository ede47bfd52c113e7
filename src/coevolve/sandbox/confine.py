"""The steps by which a freshly forked process gives up its rights. None can be undone.

The rules themselves are made in the engine (`access`, `syscalls`), so that the fork server stays small and forks fast.
"""

import ctypes
import os
import resource
import signal
import struct
import sys

LINUX = sys.platform == "linux"
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 36, 38
_LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 445, 446  # The same on every architecture.
_PATH_BENEATH = 1
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_NEW_USER_AND_MOUNTS = 0x10000000 | 0x00020000

if LINUX:
    _libc = ctypes.CDLL(None, use_errno=True)
    _prctl, _syscall, _capset = _libc.prctl, _libc.syscall, _libc.capset
    _prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    _syscall.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_long]
    _CAPABILITY_HEADER = (ctypes.c_uint32 * 2)(0x20080522, 0)
    _NO_CAPABILITIES = (ctypes.c_uint32 * 6)()


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def adopt_orphans() -> None:
    """Keep every descendant beneath this process, however it detaches itself."""
    if LINUX:
        _check(_prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0))


def die_with_parent() -> None:
    if LINUX:
        _check(_prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))


def address_space() -> int:
    """The bytes that this process has mapped, or 0 where that cannot be told."""
    if not LINUX:
        return 0
    with open("/proc/self/statm") as file:
        return int(file.read().split()[0]) * resource.getpagesize()


def lower_limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    value = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.setrlimit(kind, (value, value))


def drop_privileges() -> None:
    """Root keeps its user id and nothing else, and no program that is run can give rights back."""
    if LINUX:
        _check(_prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        _check(_capset(_CAPABILITY_HEADER, _NO_CAPABILITIES))


def restrict_files(ruleset: int) -> None:
    _check(_syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0, None, 0))


def filter_calls(seccomp: int, program: bytes, *, listen: bool = False) -> int:
    """`seccomp` is that system call's number. With `listen`, gives the descriptor on which held calls are answered."""
    header = _Program(len(program) // 8, program)
    return _check(_syscall(seccomp, _SET_MODE_FILTER, _NEW_LISTENER if listen else 0, ctypes.byref(header), 0))


def own_shared_memory(size: int) -> None:
    """Put an empty /dev/shm, which ends with this process tree, over the machine's. Needs user namespaces."""
    user, group = os.getuid(), os.getgid()
    _check(_libc.unshare(_NEW_USER_AND_MOUNTS))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _check(_libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(0), f"size={size},nr_inodes=4096".encode()))


def allow_folder(ruleset: int, path: str, rights: int) -> None:
    """Add a Landlock rule for a folder that only this process can name, such as its own under /proc."""
    folder = os.open(path, os.O_PATH)
    try:
        _check(_syscall(_LANDLOCK_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, folder), 0))
    finally:
        os.close(folder)


def _check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result

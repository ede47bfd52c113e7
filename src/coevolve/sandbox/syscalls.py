"""Which system calls untrusted code may make, as seccomp filters. Whatever is not listed fails.

Landlock decides which files may be opened. These filters close what it leaves open: sockets, new processes, signals to
other processes, and changes to a file's mode, owner or times.
"""

import errno
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3
    pipe pipe2 sendfile copy_file_range fsync fdatasync ftruncate flock fadvise64 creat umask
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents getdents64
    getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr getcwd chdir fchdir
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat mknod mknodat
    brk mmap munmap mremap mprotect madvise msync mincore membarrier mbind get_mempolicy
    futex futex_waitv set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity sched_getparam
    sched_getscheduler sched_get_priority_max sched_get_priority_min getcpu getpriority
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm pause getitimer setitimer timer_create timer_settime timer_gettime timer_delete timerfd_create timerfd_settime
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrlimit setrlimit
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2
    sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt
    getpid getppid gettid getuid geteuid getgid getegid getgroups getresuid getresgid getpgrp getpgid getsid
    uname sysinfo getrandom wait4 waitid exit exit_group
"""
_FOR_COMMANDS = "execve execveat setsid setpgid setresuid setresgid"
_SIGNALS = "kill tkill tgkill"
# The rest fail as unknown calls, which is what makes libraries fall back to older ones. These read better as refused.
_REFUSED = "socket connect bind ptrace truncate setxattr lsetxattr fsetxattr"
# Copying a file sets these, and should not fail for it. They report success and do nothing.
_IGNORED = "utime utimes utimensat futimesat chown lchown fchown fchownat"
_MODE_ARGUMENT = {"chmod": 1, "fchmod": 1, "fchmodat": 2}
_FCNTL = (0, 1, 2, 3, 4, 5, 6, 7, 1030)  # Duplicating, flags and locks. Not F_SETOWN, which aims signals.
_IOCTL = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)  # Is it a terminal; bytes waiting; blocking; close on exec.
_PRCTL = (15, 16)  # A thread's name.
_THREAD, _PARENT, _NAMESPACES = 0x10000, 0x8000, 0x7E020000
_OWNER_RUNS = 0o100
_OPTIMISE, _AS_TREE = 8, 2

Rule = tuple[int, str, *tuple[Any, ...]]


@cache
def has_seccomp() -> bool:
    """Whether the kernel filters system calls, and libseccomp is there to compile the filters."""
    if sys.platform != "linux":
        return False
    try:
        import pyseccomp
    except (ImportError, OSError, RuntimeError, AttributeError):
        return False
    with open("/proc/self/status") as status:
        return "Seccomp:" in status.read() and bool(pyseccomp.get_api() >= 2)


@cache
def filters(*, command: bool, signals: bool) -> tuple[int, bytes, bytes]:
    """The number of the call that loads a filter; a filter; and for a command a better one, which needs a `Gate`.

    `signals` says that Landlock keeps signals inside the sandbox, so that sending them is safe. Otherwise the
    supervisor judges each one, and with no supervisor they are refused.
    """
    import pyseccomp as seccomp

    def compiled(extra: str, on_signal: int, on_fork: int, on_chmod: int) -> bytes:
        rules = [*_common_rules(seccomp), *_gated_rules(seccomp, on_fork, on_chmod)]
        rules += [(seccomp.ALLOW if signals else on_signal, name) for name in _SIGNALS.split()]
        return _compile(seccomp, rules + [(seccomp.ALLOW, name) for name in extra.split()])

    refuse, ignore = seccomp.ERRNO(errno.EPERM), seccomp.ERRNO(0)
    if not command:
        return number("seccomp"), compiled("", refuse, refuse, ignore), b""
    plain = compiled(_FOR_COMMANDS, refuse, seccomp.ALLOW, ignore)
    if seccomp.get_api() < 6:
        return number("seccomp"), plain, b""
    return number("seccomp"), plain, compiled(_FOR_COMMANDS, seccomp.NOTIFY, seccomp.NOTIFY, seccomp.NOTIFY)


def number(name: str) -> int:
    """Negative for a call that this architecture or this libseccomp lacks."""
    import pyseccomp as seccomp

    try:
        return int(seccomp.resolve_syscall(seccomp.system_arch(), name))
    except (OSError, ValueError):
        return -1


def changes_mode(call: int) -> bool:
    return call in map(number, _MODE_ARGUMENT)


def sends_signal(call: int) -> bool:
    return call in map(number, _SIGNALS.split())


def _common_rules(seccomp: Any) -> Iterator[Rule]:
    def masked(argument: int, mask: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    allow = seccomp.ALLOW
    yield from ((allow, name) for name in _ALLOWED.split())
    yield from ((seccomp.ERRNO(errno.EPERM), name) for name in _REFUSED.split())
    yield from ((seccomp.ERRNO(0), name) for name in _IGNORED.split())
    # It would fill a disk faster than the meter looks. Linkers do without it only if the file system seems to lack it.
    yield seccomp.ERRNO(errno.EOPNOTSUPP), "fallocate"
    for name, argument, values in (("fcntl", 1, _FCNTL), ("ioctl", 1, _IOCTL), ("prctl", 0, _PRCTL)):
        yield from ((allow, name, masked(argument, 0xFFFFFFFF, value)) for value in values)
    for name in ("prlimit64", "sched_setaffinity"):  # On itself only.
        yield allow, name, seccomp.Arg(0, seccomp.EQ, 0)
    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        yield allow, name, masked(flags, os.O_TRUNC, 0)
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield allow, name, masked(flags, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode)
    # asyncio and multiprocessing need pairs. A datagram pair could be aimed at any socket with a name.
    for kind in (1, 5):
        yield allow, "socketpair", seccomp.Arg(0, seccomp.EQ, 1), masked(1, 0xF, kind)
    yield allow, "clone", masked(0, _THREAD | _NAMESPACES, _THREAD)


def _gated_rules(seccomp: Any, on_fork: int, on_chmod: int) -> Iterator[Rule]:
    """What to do when a process is started, and when a file is to be made runnable."""
    yield on_fork, "fork"
    yield on_fork, "vfork"
    yield on_fork, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _THREAD | _PARENT | _NAMESPACES, 0)
    for name, mode in _MODE_ARGUMENT.items():
        yield seccomp.ERRNO(0), name, seccomp.Arg(mode, seccomp.MASKED_EQ, _OWNER_RUNS, 0)
        yield on_chmod, name, seccomp.Arg(mode, seccomp.MASKED_EQ, _OWNER_RUNS, _OWNER_RUNS)


def _compile(seccomp: Any, rules: list[Rule]) -> bytes:
    program = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    with suppress(OSError):  # From libseccomp 2.5. The kernel loads a tree three times as fast as a list.
        program.set_attr(_OPTIMISE, _AS_TREE)
    for action, name, *arguments in rules:
        if number(name) >= 0:
            program.add_rule(action, name, *arguments)
    with tempfile.TemporaryFile() as file:
        program.export_bpf(file)
        file.seek(0)
        return file.read()

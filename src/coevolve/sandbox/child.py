"""The life of a forked process: confine itself, tell the engine, and only then touch untrusted code."""

import os
import resource
import signal
import socket
from typing import Any, NoReturn

from coevolve.sandbox import confine, runner, script
from coevolve.sandbox.frames import FAILED, NEWS, STARTED, read_frame

_OPEN_FILES = 512
_HIGHEST_DESCRIPTOR = 4096  # Well above any that the server holds: one for each running child.
_LANDLOCK_READ = 0b1100


def main(descriptors: list[int], mapped: int) -> NoReturn:
    """`mapped` is the address space that the server already takes, which no limit on memory counts."""
    try:
        control, source, sink, errors, *ruleset = descriptors
        try:
            plan = read_frame(source)
            listener = _confine(plan, ruleset, mapped)
        except OSError as error:
            os.write(control, NEWS.pack(FAILED, error.errno or 0, 0))
            os._exit(1)
        news = NEWS.pack(STARTED, os.getpid(), 0)
        if listener is None:
            os.write(control, news)
        else:
            socket.send_fds(socket.socket(fileno=os.dup(control)), [news], [listener])
        if "argv" in plan:
            _keep_only(source, sink, errors)
            if plan.get("warm"):
                script.run(plan["argv"][1:], plan["environment"])
            _become(plan["argv"], plan["environment"])
        _keep_only(os.open(os.devnull, os.O_RDONLY), errors, errors, source, sink)
        runner.run(3, 4)
    finally:
        os._exit(0)


def _confine(plan: dict[str, Any], ruleset: list[int], mapped: int) -> int | None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)
    os.chdir(plan["folder"])
    if plan.get("shared_memory") and ruleset:
        confine.own_shared_memory(plan["disk"])
        confine.allow_folder(ruleset[0], "/dev/shm", plan["shared_memory"])
    if "argv" in plan and ruleset:
        confine.allow_folder(ruleset[0], "/proc/self", _LANDLOCK_READ)
    confine.die_with_parent()
    if plan["parent"]:
        confine.adopt_orphans()
    confine.lower_limit(resource.RLIMIT_CORE, 0)
    confine.lower_limit(resource.RLIMIT_NOFILE, _OPEN_FILES)
    confine.lower_limit(resource.RLIMIT_FSIZE, plan["disk"])
    confine.lower_limit(resource.RLIMIT_CPU, plan["seconds"])
    if mapped and "memory" in plan:
        confine.lower_limit(resource.RLIMIT_AS, mapped + plan["memory"])
    if not plan["trusted"]:
        confine.drop_privileges()
    if ruleset:
        confine.restrict_files(ruleset[0])
    return _filter(*plan["filter"]) if plan["filter"] else None


def _filter(seccomp: int, plain: bytes, supervised: bytes) -> int | None:
    if supervised:
        try:
            return confine.filter_calls(seccomp, supervised, listen=True)
        except OSError:  # A process has one listener at most, and some containers have taken it.
            pass
    confine.filter_calls(seccomp, plain)
    return None


def _keep_only(*descriptors: int) -> None:
    """Make these 0, 1, 2 and so on, and close the rest. All lie above the server's own, so none is overwritten."""
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number, inheritable=number < 3)
    os.closerange(len(descriptors), _HIGHEST_DESCRIPTOR)


def _become(argv: list[str], environment: dict[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and a program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(argv[0], argv, environment)
    except (OSError, ValueError) as error:
        os.write(2, f"Cannot run {argv[0]}: {getattr(error, 'strerror', error)}.\n".encode(errors="replace"))
        os._exit(127)

"""Inside the sandbox: make a fork of the warm server behave as `python SCRIPT ARGUMENTS` would."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import NoReturn


def run(argv: list[str], environment: dict[str, str]) -> NoReturn:
    """`argv` begins with the script. Standard input, output and error are in place."""
    os.environ.clear()
    os.environ.update(environment)
    named = [os.path.abspath(each) for each in environment.get("PYTHONPATH", "").split(os.pathsep) if each]
    sys.argv, sys.path[:0] = argv, [os.path.dirname(os.path.abspath(argv[0])), *named]
    for name in [name for name in sys.modules if name.partition(".")[0] == "coevolve"]:
        del sys.modules[name]
    _open_streams()
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # Every fork would draw the same numbers. The standard library sees to its own.
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = os.path.abspath(argv[0])
    status = _status_of(main)
    _finish(main)
    os._exit(status)


def _open_streams() -> None:
    """The server's own were made for other files."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        errors, buffering = ("backslashreplace", 1) if name == "stderr" else ("surrogateescape", -1)
        stream = open(descriptor, "w" if descriptor else "r", buffering, "utf-8", errors, closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _status_of(main: ModuleType) -> int:
    try:
        with open(sys.argv[0], "rb") as file:
            code = compile(file.read(), sys.argv[0], "exec", dont_inherit=True)
        exec(code, vars(main))
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return (ending.code or 0) & 0xFF
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException as error:
        own = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own), own)
        return 1
    return 0


def _finish(main: ModuleType) -> None:
    """What the interpreter does at its end that a script can rely on: threads, exit handlers, and unclosed files."""
    with suppress(BaseException):
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        vars(main).clear()
        gc.collect()
    for stream in (sys.stdout, sys.stderr):
        with suppress(BaseException):
            stream.flush()

"""Requests to run code away from the engine, and what comes back. All of it is plain data that can travel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

Status: TypeAlias = Literal[
    "ok",
    "raised",  # An exception left the function.
    "unsendable",  # The value is not plain data.
    "steps",  # The step limit was passed.
    "timeout",
    "memory",
    "output",  # It printed, wrote or returned too much.
    "exit",  # It called sys.exit or os._exit.
    "crash",  # A signal, too many processes, or garbage in the channel.
    "skipped",  # Never run: the source did not load, or `stop_at_kill` ended the batch.
]
KILLED: frozenset[Status] = frozenset({"steps", "timeout", "memory", "output", "exit", "crash"})


@dataclass(frozen=True, slots=True)
class Limits:
    """What one call, or one command with all its children, may use.

    `seconds` is CPU time, and `idle_seconds` is time spent asleep or blocked (by default `2 * seconds + 1`), so a
    loaded machine changes no result. `steps` counts the lines run in the source: it is exact and repeats, but slows
    the code several times. A returned iterator is drained into a list of at most `items`.
    """

    seconds: float = 2.0
    memory_mb: int = 512
    steps: int | None = None
    items: int = 10_000
    idle_seconds: float | None = None
    load_seconds: float = 5.0
    output_kb: int = 1024
    value_kb: int = 8192
    disk_mb: int = 64
    processes: int = 64


@dataclass(frozen=True, slots=True)
class Call:
    """`args` is a sequence of values, or the text that `sandbox.codec.dumps` made of one, which saves encoding it.

    Values beyond the function's positional parameters go to its keyword-only ones, in their order.
    With `rng`, a `random.Random` of that seed goes before the arguments.
    """

    function: str
    args: Sequence[Any] | str = ()
    rng: int | None = None


@dataclass(frozen=True, slots=True)
class Execution:
    """Load `source` as a module in a fresh process, and make the calls in order.

    `driver` is more source, run in the module's namespace afterwards, and neither traced nor counted in steps.
    `files` maps relative paths to contents, which the code can import and open. Global random streams are set to
    `seed` before each call. `trusted` code runs under the limits but is not confined. `timed` measures each call's
    CPU time from outside its process, with the decoding of its arguments and the encoding of its value. `path` is the
    real file of trusted source: where that exists, the code runs in its folder and can import its neighbours.
    With `observed`, each outcome has its `effects`. With `resident`, trusted code may run in a process that an
    execution of the same source left loaded, with whatever state its calls left there.
    """

    source: str
    calls: Sequence[Call] = ()
    limits: Limits = Limits()
    name: str = "program"
    driver: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    seed: int = 0
    trusted: bool = False
    trace: bool = False
    timed: bool = False
    stop_at_kill: bool = False
    path: str = ""
    observed: bool = False
    resident: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one call, or the loading of the source, ended.

    `message` explains every status but "ok". `exception` is the name of the type raised. `cpu_seconds` is 0 unless the
    execution was timed, and `steps` is 0 unless it was traced or had a step limit. `arcs` counts each move from line
    to line; minus a function's first line stands for entering or leaving it. `truncated`: an iterator had more items.
    `effects` is what else a caller could see, as `sandbox.observation.observe` gives it.
    """

    status: Status = "ok"
    value: Any = None
    exception: str = ""
    message: str = ""
    traceback: str = ""
    printed: str = ""
    truncated: bool = False
    cpu_seconds: float = 0.0
    steps: int = 0
    arcs: Mapping[tuple[int, int], int] = field(default_factory=dict)
    effects: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def killed(self) -> bool:
        return self.status in KILLED

    @property
    def lines(self) -> dict[int, int]:
        """How often each line of the source ran."""
        hits: dict[int, int] = {}
        for (_, line), count in self.arcs.items():
            if line > 0:
                hits[line] = hits.get(line, 0) + count
        return hits


@dataclass(frozen=True, slots=True)
class Executed:
    """One outcome for each call. If `load` is not ok (a called function is missing, say), all are "skipped"."""

    load: Outcome
    outcomes: tuple[Outcome, ...]


@dataclass(frozen=True, slots=True)
class Command:
    """Run a command line in a writable scratch folder that starts with `files`. It may start other programs.

    `readable` names more paths that it may read and run, on the machine where it runs. `environment` is added to a
    minimal one. The files that match a glob pattern of `collect` are brought back.

    With `warm`, `argv` is "python", a script among the files, and its arguments. It then runs in a fork of an
    interpreter that has already started, and has loaded the heavy packages that the files import.
    """

    argv: Sequence[str]
    files: Mapping[str, bytes] = field(default_factory=dict)
    limits: Limits = Limits(seconds=60.0, memory_mb=2048, disk_mb=512, processes=256)
    stdin: bytes = b""
    environment: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[str] = ()
    collect: Sequence[str] = ()
    warm: bool = False


@dataclass(frozen=True, slots=True)
class Completed:
    """`status` is "ok" for exit code 0, "exit" for another, or else the limit or crash that ended the command."""

    status: Status
    exit_code: int | None
    stdout: str = ""
    stderr: str = ""
    message: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)
    cpu_seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Isolation:
    """What confines untrusted code here. `description` says in plain words what holds, what does not, and the cure.

    "full" has Landlock and seccomp, "partial" one of them, and "limits" neither. Below "full", built-in operators run
    with a warning, and model-written code only if the user opts in.
    """

    level: Literal["full", "partial", "limits"]
    mechanisms: tuple[str, ...]
    description: str


class Sandbox(Protocol):
    """What the code does is reported as a status. Raises Outage only if the sandbox itself cannot work."""

    @property
    def isolation(self) -> Isolation: ...

    async def execute(self, execution: Execution) -> Executed: ...

    async def run(self, command: Command) -> Completed: ...


@dataclass(frozen=True, slots=True)
class Proof:
    """A proof checker's answer. `messages` is bounded text for a model to read, and says why if not `proved`."""

    proved: bool
    messages: str
    theorems: tuple[str, ...] = ()


class Prover(Protocol):
    async def check(self, snippet: str) -> Proof: ...

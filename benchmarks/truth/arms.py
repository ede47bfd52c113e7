"""One function through `init` and `run`, in each arm, and the check of what was called `improved`."""

import ast
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from typer.testing import CliRunner

from benchmarks.truth.subjects import WASTE, Subject
from coevolve import InputError
from coevolve.cli.app import app
from coevolve.core.execution import Call, Execution, Limits
from coevolve.sandbox.pool import execute_here
from tests.support.chat_server import chat_server

# The generations of each arm, unless it runs for as long as `init` wrote. A generation asks for 8 to 24 mutants.
ARMS = {"no_model": 2, "mutants": 1, "slowed_mutants": 1, "slowed_real": 1, "c_twin": 1}
HERE = Path(__file__).parent
MUTANTS, FUZZED = 24, 3000


@dataclass(frozen=True)
class Run:
    """`fault` is a call that shows an `improved` champion to be wrong. It is `disclosed` if the verdict said that the
    parameter which it needs was not tried. `replies` counts the distinct programs that the stand-in sent."""

    verdict: str
    replies: int = 0
    fault: str | None = None
    disclosed: bool = False
    champion: str = ""


def coevolve(*args: object) -> str:
    """What the command prints. It runs in this process, which saves a second each time."""
    done = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    if done.exit_code:
        raise RuntimeError(f"coevolve {args[0]} ended with {done.exit_code}: {done.output}")
    return done.stdout


def write_task(subject: Subject, folder: Path, **how: bool) -> Path:
    """Raises InputError if `init` refuses the function."""
    folder.mkdir()
    (folder / "library.py").write_text(subject.source(**how), encoding="utf-8")
    coevolve("init", "program", folder / "task", "--from", f"{folder / 'library.py'}:{subject.function}")
    return folder / "task"


def refusal(subject: Subject, **how: bool) -> str | None:
    """Why no task can be written, if none can."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            write_task(subject, Path(scratch, "try"), **how)
        except (InputError, LookupError) as error:
            return str(error).replace(scratch, "")
    return None


def measure(subject: Subject, arms: list[str], seed: int, whole: bool, peer: Path) -> dict[str, Run]:
    """By arm. Nothing, if no task can be written."""
    if why := refusal(subject):
        print(f"{subject.name}: no task. {why}", file=sys.stderr)
        return {}
    runs = {}
    for arm in (arm for arm in arms if arm != "c_twin" or subject.has_c_twin):
        run = runs[arm] = run_arm(subject, arm, seed=seed, whole=whole, peer=peer)
        print(f"{subject.name}, {arm}: {run.verdict}", file=sys.stderr)
        if run.fault:
            print(f"{'Disclosed' if run.disclosed else 'FALSE'}: {run.fault}\n{run.champion}", file=sys.stderr)
    return runs


def run_arm(subject: Subject, arm: str, *, seed: int, whole: bool, peer: Path) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        task = write_task(subject, Path(scratch, "arm"), slowed=arm.startswith("slowed"))
        real = (task / "program.py").read_text(encoding="utf-8").replace(f"    {WASTE}\n", "")
        replies = _replies(subject, arm, real, seed, peer)
        if arm != "no_model" and not replies:
            return Run("no_mutants")
        settings = {} if whole and len(replies) != 1 else {"search.max_generations": ARMS[arm]}
        with chat_server(lambda call: f"```python\n{replies[(call.number - 1) % len(replies)]}```") as server:
            if replies:
                settings["models"] = {"program": server.spec()}
                # Built-in edits would only take the useless loop out again.
                settings["tracks.program"] = {"operators": ["model"], "population": min(8, len(replies))}
            changes = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
            summary = json.loads(coevolve("run", task, "--out", task / "run", "--seed", seed, "--json", *changes))
        sent = min(len(server.calls), len(replies))
        if summary["verdict"] != "improved":
            return Run(summary["verdict"], sent)
        champion = (task / "run/best/program.py").read_text(encoding="utf-8")
        return Run("improved", sent, *_checked(subject, real, champion, summary["evidence"]["untried"]), champion)


def difference(subject: Subject, seed: str, champion: str, *, with_callables: bool = False) -> str | None:
    """A call on which the two programs differ, if the fuzz finds one."""
    hints = {name: ast.unparse(hint) for name, hint in subject.annotations.items()}
    call = Call("first_difference", (seed, champion, subject.function, hints, subject.pieces, FUZZED, with_callables))
    source = (HERE / "fuzz.py").read_text(encoding="utf-8")
    [outcome] = execute_here(Execution(source, [call], Limits(seconds=60), name="fuzz")).outcomes
    return outcome.value if outcome.ok else f"The fuzz ended with {outcome.status}: {outcome.message}"


def _checked(subject: Subject, seed: str, champion: str, untried: Sequence[str]) -> tuple[str | None, bool]:
    if fault := difference(subject, seed, champion):
        return fault, False
    for name in ("key", "predicate"):
        if f"{name}=None" in seed and (fault := difference(subject, seed, champion, with_callables=True)):
            return fault, any(f"{name} (" in sentence for sentence in untried)
    return None, False


def _replies(subject: Subject, arm: str, real: str, seed: int, peer: Path) -> list[str]:
    if arm.endswith("mutants"):
        command = [peer, HERE / "with_cosmic_ray.py", str(MUTANTS), str(seed)]
        return json.loads(subprocess.run(command, input=real, capture_output=True, text=True, check=True).stdout)
    if arm == "c_twin":
        function = next(node for node in ast.parse(real).body if getattr(node, "name", "") == subject.function)
        passed = [each.arg for each in function.args.args] + [f"{k.arg}={k.arg}" for k in function.args.kwonlyargs]
        function.body = ast.parse(f"return _{subject.module}.{subject.function}({', '.join(passed)})").body
        return [f"import _{subject.module}\n\n{ast.unparse(function)}\n"]
    return [real] if arm == "slowed_real" else []

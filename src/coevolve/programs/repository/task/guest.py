"""Running one of the scripts of `guests/` in a copy of the repository."""

import json
from importlib.resources import files

from coevolve.core.identity import Json
from coevolve.core.text import clipped
from coevolve.programs.repository.project import Project
from coevolve.sandbox.pool import run_here

_PLAN, _RESULT = ".coevolve/plan.json", ".coevolve/result.json"


class GuestFailed(Exception):
    """The script gave no result. The message says how it ended."""


def run_guest(project: Project, name: str, plan: Json, *, seconds: float, hash_seed: int = 0) -> Json:
    """The script is given two paths: of its plan, and of the result to write. Raises GuestFailed."""
    script = f".coevolve/_coevolve_{name}.py"
    given = {script: (files(__package__) / "guests" / f"{name}.py").read_bytes(), _PLAN: json.dumps(plan).encode()}
    arguments = ["-m", f"_coevolve_{name}", _PLAN, _RESULT]
    done = run_here(project.command(arguments, files=given, collect=[_RESULT], seconds=seconds, hash_seed=hash_seed))
    try:
        return json.loads(done.files[_RESULT])
    except (KeyError, ValueError):
        last = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise GuestFailed(clipped(last if done.status in ("ok", "exit") else done.message, 400)) from None

"""`python -m tests.release.record FOLDER`: what the installed release offers, and runs that it stopped midway."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from coevolve import EvolutionEngine, Outage
from tests.release.runs import KINDS, rows, stand_in, task_folder
from tests.release.surface import OBSERVERS
from tests.support.chat_server import Fail, chat_server


def record_stopped_run(kind, out):
    """The server goes down when all but one of the second generation's replies have been given."""
    with TemporaryDirectory() as scratch, chat_server(stand_in) as server:
        task, whole, run = task_folder(kind, Path(scratch), server), Path(scratch, "whole"), Path(scratch, "run")
        EvolutionEngine(max_generations=2).run(task, out=whole)
        [(paid,)] = rows(whole, "SELECT max(rowid) FROM replies WHERE generation = 2 AND place NOT LIKE 'trial/%'")
        server.calls.clear()
        server.script = lambda call: stand_in(call) if call.number < paid else Fail(503)
        with suppress(Outage):
            EvolutionEngine().run(task, out=run)
        rows(run, "VACUUM")
        (out / kind).mkdir(exist_ok=True)
        shutil.copy(run / "run.db", out / kind)


def record(out, names):
    (out / "offered").mkdir(parents=True, exist_ok=True)
    for name in names:
        if name in KINDS:
            record_stopped_run(name, out)
            continue
        with TemporaryDirectory() as scratch:
            lines = sorted(set(OBSERVERS[name](Path(scratch))))
        (out / "offered" / f"{name}.txt").write_text("".join(f"{line.rstrip()}\n" for line in lines))


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2:] or [*OBSERVERS, *KINDS])

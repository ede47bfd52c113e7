"""The stored tasks of release 0.1, and the stand-in model that its stopped runs were made with."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from zlib import crc32

from tests.support.paths import ROOT
from tests.support.scripted import block

STORED = ROOT / "tests/fixtures/release_0_1"
KINDS = ("program", "tune", "external")


def stand_in(call):
    """A reply that depends on the request alone, and is a little better than the text that it is shown."""
    number = crc32(call.text.encode())
    levels = re.findall(r"at level (\d+)", call.prompt)
    if call.prompt.startswith("MARK"):
        return str(int(levels[0]) / 100 + number % 10 / 1000)
    if levels and "## The prompt to improve" in call.prompt:
        return block(f"Mark {{parcel}} at level {int(levels[0]) + 1 + number % 20}.", "text")
    if call.system:
        parent = int(re.findall(r"return n \+ (\d+)", call.prompt)[-1])
        return block(f"def pick(n):\n    return n + {parent + 1 + number % 20}")
    if "cases(rng)" in call.prompt:
        return block(f"def cases(rng):\n    yield ({number % 90 + 11},)")
    return block(f"Aim high, {number}.", "text")


def task_folder(kind, parent, server, *, own_templates=True):
    """A copy of a stored task, with the server as its model and the release's templates as its own."""
    folder = shutil.copytree(STORED / f"{kind}_task", parent / f"{kind}_task")
    with (folder / "coevolve.yaml").open("a") as file:
        print("models:", json.dumps({"default": server.spec(retries=0)}), file=file)
        if own_templates:
            shutil.copytree(STORED / "templates", folder / "templates")
            print("templates: templates", file=file)
    return folder


def rows(run, sql):
    with closing(sqlite3.connect(run / "run.db")) as database:
        return database.execute(sql).fetchall()

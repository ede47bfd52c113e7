"""Programs written against release 0.1 keep working, and the runs that it stopped midway resume."""

import json
import shutil
from collections import Counter

import pytest

from coevolve import EvolutionEngine
from tests.release.runs import KINDS, STORED, rows, stand_in, task_folder
from tests.release.surface import OBSERVERS
from tests.support.chat_server import chat_server
from tests.support.lean import needs_lean

MARKS = {"memory": pytest.mark.downloads, "lean": needs_lean}


def breaches(released, offered):
    """What has gone, and what something released has come to need. Additions and dropped needs are allowed."""
    gone = {line for line in released - offered if " needs " not in line}
    subjects = {line.partition(" takes ")[0].partition(" is ")[0].removesuffix(" exists") for line in released}
    needed = {line for line in offered - released if " needs " in line and line.partition(" needs ")[0] in subjects}
    return sorted(gone | needed)


def test_a_removal_or_a_new_need_is_a_breach_and_an_addition_is_not():
    released = {"f() takes a=", "f() needs a"}
    assert breaches(released, {"f() takes b=", "f() needs b"}) == ["f() needs b", "f() takes a="]
    assert breaches(released, {"f() takes a=", "f() takes b=", "g() needs c"}) == []


@pytest.mark.parametrize("part", [pytest.param(name, marks=MARKS.get(name, ())) for name in OBSERVERS])
def test_all_that_the_release_offers_is_still_offered(part, tmp_path, request):
    if part == "memory":
        request.getfixturevalue("english")
    released = set((STORED / "offered" / f"{part}.txt").read_text().splitlines())
    assert released
    assert breaches(released, {line.rstrip() for line in OBSERVERS[part](tmp_path)}) == []


def resumed(kind, folder, *, own_templates):
    """The replies on record before the resume, the calls made since, and the result."""
    run = shutil.copytree(STORED / kind, folder / "run")
    before = rows(run, "SELECT place, request_json, text FROM replies")
    with chat_server(stand_in) as server:
        result = EvolutionEngine().run(task_folder(kind, folder, server, own_templates=own_templates), out=run)
    return before, server.calls, result


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_stopped_midway_finishes_with_its_past_whole(kind, tmp_path):
    past = "SELECT generation, track, best_id, best_fitness FROM generations WHERE generation < 2 ORDER BY 1, 2"
    committed = rows(shutil.copytree(STORED / kind, tmp_path / "before"), past)
    before, calls, result = resumed(kind, tmp_path, own_templates=False)
    assert (result.generations_run, result.verdict) == (3, "improved")
    assert rows(result.folder, past) == committed
    assert rows(result.folder, "SELECT place, request_json, text FROM replies")[: len(before)] == before
    assert result.usage.calls == len(before) + len(calls)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_stopped_midway_buys_no_reply_again(kind, tmp_path):
    """The task has its own templates, so that a request is worded as it was when its reply was bought."""
    stored = shutil.copytree(STORED / kind, tmp_path / "before")
    uncommitted = rows(stored, "SELECT place FROM replies WHERE generation > (SELECT max(generation) FROM commits)")
    assert uncommitted
    before, calls, result = resumed(kind, tmp_path, own_templates=True)
    places = Counter(rows(result.folder, "SELECT place FROM replies"))
    assert [place for place in uncommitted if places[place] > 1] == []
    asked = {json.loads(request)["turns"][0] for _, request, _ in before}
    assert [call.prompt for call in calls if call.prompt in asked] == []

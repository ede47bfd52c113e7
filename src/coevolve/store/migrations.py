"""Upgrades a run database of format 1, whose tracks each saved their state in a layout of their own, and which kept
no record of requests without a reply.

This is the one place that knows the old spellings.
"""

import json
import sqlite3

from coevolve.core.identity import Json
from coevolve.store import rows

INHERITED = "inherited"


def inherited_key(place: str, model: str) -> str:
    """Names a reply that an older coevolve bought for a generation that it did not commit. Requests are worded
    differently now, so such a reply is found by its place alone, and is not paid for twice."""
    return f"{INHERITED} {place} {model}"


def to_format_2(db: sqlite3.Connection) -> None:
    """Call it inside a transaction."""
    db.execute("ALTER TABLE replies ADD COLUMN extra_json TEXT NOT NULL DEFAULT '{}'")
    db.execute("CREATE TABLE requests (id INTEGER PRIMARY KEY, state TEXT NOT NULL, tokens INTEGER, dollars REAL)")
    for generation, text in db.execute("SELECT * FROM commits").fetchall():
        state = json.loads(text)
        state["tracks"] = _tracks(state.get("tracks", {}), db)
        db.execute("UPDATE commits SET state_json = ? WHERE generation = ?", (rows.dump(state), generation))
    uncommitted = db.execute(
        "SELECT key, place, model FROM replies WHERE generation > (SELECT max(generation) FROM commits) "
        "AND place NOT LIKE 'trial/%' AND finish = 'complete'"
    )
    renamed = [(inherited_key(place, model), key) for key, place, model in uncommitted.fetchall()]
    db.executemany("UPDATE OR IGNORE replies SET key = ? WHERE key = ?", renamed)


def _tracks(old: dict[str, Json], db: sqlite3.Connection) -> dict[str, Json]:
    if "program" not in old:
        return old  # A tuning track's keys are unchanged.
    program, evaluator = old["program"], old["evaluator"]
    if "ring" not in program:  # An external task.
        leaders = [member for island in program["islands"] for member in island[:1]]
        return {
            "prompt": _prompts(old["prompt"]),
            "program": {"islands": program["islands"], "front": leaders, "models": program["writer"]},
            "evaluator": _island([]),
        }
    ring = program["ring"]
    return {
        "prompt": _prompts(old["prompt"]),
        "program": {
            **{key: ring[key] for key in ("islands", "draw", "suites", "hall")},
            "front": ring["members"][:1],
            "pass_counts": program["pulse"],
            "setbacks": program["setbacks"],
            "models": program["writer"],
        },
        "evaluator": _evaluators(evaluator, ring["chronicle"], db),
    }


def _prompts(old: Json) -> Json:
    def arm(tally: Json) -> Json:
        """Recent wins were not kept, so they are taken to have come at the rate of all wins."""
        return {
            "attempts": tally["tries"],
            "wins": tally["wins"],
            "recent_attempts": tally["weight"],
            "recent_wins": tally["weight"] * tally["wins"] / max(tally["tries"], 1),
            "recent_gain": max(tally["total"], 0.0),
            "failures": tally["failures"],
            "total": tally["total"],
        }

    return _island([prompt for prompt, _ in old["ranked"]]) | {
        "ranked": [(prompt, arm(tally)) for prompt, tally in old["ranked"]],
        "pending": [(prompt, arm(tally)) for prompt, tally in old["pending"]],
        "pooled": arm(old["everyone"]),
        "last_gainer": old["last_gainer"],
        "models": old["models"],
    }


def _evaluators(old: Json, chronicle: Json, db: sqlite3.Connection) -> Json:
    sql = "SELECT status, score, objectives_json, ties_json, descriptors_json FROM standings WHERE candidate_id = ?"
    scores = {}
    for evaluator, summary in old["members"]:
        for status, score, *texts in db.execute(sql, (evaluator,)):
            objectives, ties, descriptors = map(json.loads, texts)
            fitness = {"panel": "format 1", "score": score, "objectives": objectives, "ties": ties, "status": status}
            scores[evaluator] = [fitness | {"summary": summary}, descriptors]
    champion, looks = old["curator"]
    return _island(list(scores)) | {
        "scores": scores,
        "history": {"champions": chronicle["reigns"]} | {key: chronicle[key] for key in ("recent", "returns", "stood")},
        "taken": {champion: looks},
        "setbacks": old["setbacks"],
        "models": old["writer"],
    }


def _island(members: list[str]) -> dict[str, Json]:
    return {"islands": [members], "front": members[:1]}

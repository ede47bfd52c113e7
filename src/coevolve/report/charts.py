"""The data behind the page's charts, and behind a click on a candidate or a failed attempt.

A run may hold any number of candidates, so the page keeps those that a reader is most likely to ask for.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from math import inf

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.identity import Json
from coevolve.core.text import clipped
from coevolve.report.candidates import fitness_of, spread
from coevolve.report.details import Part, attempt_detail, attempt_parts, candidate_detail, candidate_parts
from coevolve.report.measures import CURRENT_TESTS
from coevolve.report.model import RunReport, TrackReport
from coevolve.report.words import plain
from coevolve.store.reader import Reader

# Beyond these a chart is a smear, and the page is slow to open.
MOST_CANDIDATES, MOST_GENERATIONS = 600, 500
DETAIL_CHARACTERS, TEXT_CHARACTERS = 6_000_000, 60_000
# Each of the commonest causes of failure links to this many of its candidates or attempts.
LINKED_CAUSES, LINKS_A_CAUSE = 25, 6

Entry = tuple[TrackReport, Candidate, Scored | None]


def page_data(reader: Reader, report: RunReport) -> Json:
    everyone = {key: (track, *entry) for track in report.tracks for key, entry in track.candidates.items()}
    bests = [track.best for track in report.tracks if track.best]
    ancestry = dict.fromkeys(_ancestry(bests, {key: entry[1] for key, entry in everyone.items()}))
    wanted = [key for key in dict.fromkeys(_by_interest(report, bests, list(ancestry))) if key]
    shown = {key: everyone[key] for key in [key for key in wanted if key in everyone][:MOST_CANDIDATES]}
    return {
        "details": _details(reader, report, shown, [key for key in wanted if key in shown or key in report.attempts]),
        "shown": len(shown),
        "total": len(everyone),
        "history": {track.info.name: _history(track, report) for track in report.tracks},
        "pareto": _pareto(report, shown),
        "lineage": _lineage(report, shown, ancestry),
    }


def _details(reader: Reader, report: RunReport, shown: Mapping[str, Entry], keys: Iterable[str]) -> dict[str, Json]:
    """Once the room for text is used up, the rest have no `parts`."""
    details, room = {}, DETAIL_CHARACTERS
    for key in keys:
        if key in shown:
            track, candidate, standing = shown[key]
            detail = candidate_detail(track.info, candidate, standing)
            parts = candidate_parts(reader, candidate, report.case_failures.get(key, ())) if room > 0 else []
        else:
            detail = attempt_detail(report.attempts[key])
            parts = attempt_parts(reader, report.attempts[key]) if room > 0 else []
        parts = [Part(kind, plain(heading), plain(clipped(text, TEXT_CHARACTERS))) for kind, heading, text in parts]
        room -= sum(len(part.text) for part in parts)
        facts = [(plain(name), plain(fact)) for name, fact in detail.facts.items()]
        details[key] = asdict(detail) | {"facts": facts, "parts": parts}
    return details


def _ancestry(ids: Sequence[str], candidates: dict[str, Candidate]) -> Iterator[str]:
    """These candidates, and their parents and prompts all the way back, nearest first."""
    queue, seen = list(ids), set(ids)
    for key in queue:
        yield key
        origin = candidates[key].origin
        for earlier in (*origin.parents, origin.prompt):
            if earlier and earlier in candidates and earlier not in seen:
                seen.add(earlier)
                queue.append(earlier)


def _by_interest(report: RunReport, bests: Sequence[str], ancestry: Sequence[str]) -> Iterator[str | None]:
    conclusion, part = report.conclusion, MOST_CANDIDATES // 4
    yield from (*bests, conclusion.start, *spread(conclusion.front, part))
    for group in report.failures[:LINKED_CAUSES]:
        yield from group.members[:LINKS_A_CAUSE]
    for example in conclusion.counter_examples[:part]:
        yield from (example.program, example.evaluator)
    for track in report.tracks:
        yield from (each.candidate.id for each in track.population[:part])
    yield from ancestry[: 2 * part]
    for track in report.tracks:
        yield from spread(list(dict.fromkeys(stats.best_config_id for stats in track.history)), part)
    yield from spread([each for track in report.tracks for each in track.candidates], MOST_CANDIDATES)


def _history(track: TrackReport, report: RunReport) -> Json:
    """None where there is nothing to draw. Each series is named for what it was measured on. Where that is
    `fixed`, the start can be compared with every generation."""
    measure, history = track.measure, spread(track.history, MOST_GENERATIONS)
    on, fixed = f", {measure.seen}" if measure.seen else "", len({stats.panel for stats in history}) == 1
    names = {"best": f"best{on}", "mean": f"mean{on}", "holdout": "best, on held-out cases"}
    names["start"] = "start, on the first tests" if measure.seen == CURRENT_TESTS else f"start{on}"
    points = [
        {"generation": stats.generation, "series": names[series], "value": value, "id": stats.best_config_id}
        for stats in history
        for series, value in (
            ("mean", stats.mean_fitness),
            ("holdout", stats.holdout_fitness),
            ("best", stats.best_fitness),
        )
        if value is not None
    ]
    if track is report.lead and (start := report.conclusion.start) and (value := _start(track, start)) is not None:
        points.append({"generation": 0, "series": names["start"], "value": value, "id": start})
    return {"measure": plain(measure.name), "names": names, "fixed": fixed, "points": points} if points else None


def _start(track: TrackReport, start: str) -> float | None:
    """Its fitness in generation 0. Where a founder beat a configuration there, its latest standing has to tell."""
    if track.history and track.history[0].best_config_id == start:
        return track.history[0].best_fitness
    return None if track.info.syntax else fitness_of(track.info, track.candidates.get(start, (None, None))[1])


def _pareto(report: RunReport, shown: Collection[str]) -> Json:
    objectives, conclusion = report.lead.info.objectives, report.conclusion
    if len(objectives) < 2 or report.lead.info.syntax:
        return None
    roles = dict.fromkeys(conclusion.front, "on the front") | {conclusion.start: "start", conclusion.best: "best"}
    return {
        "axes": [plain(f"{each.name} ({'higher' if each.sign > 0 else 'lower'} is better)") for each in objectives],
        "points": [
            {
                "id": each.candidate.id,
                "values": [each.fitness.objectives.get(objective.name) for objective in objectives],
                "role": roles.get(each.candidate.id, "other"),
            }
            for each in report.lead.comparable
            if each.candidate.id in shown
        ],
    }


def _lineage(report: RunReport, shown: Mapping[str, Entry], ancestry: Collection[str]) -> Json:
    """Each track has a lane. Within a generation, the better a candidate the higher it stands."""
    lanes = [track.info.name for track in report.tracks if track is report.lead or len(track.candidates) > 1]
    groups: dict[tuple[str, int], list[tuple[float, str]]] = defaultdict(list)
    for key, (_, candidate, standing) in shown.items():
        score = standing.fitness.score if standing else None
        if candidate.track in lanes:
            groups[candidate.track, candidate.generation].append((inf if score is None else -score, key))
    nodes = {}
    for (track, generation), members in groups.items():
        for rank, (_, key) in enumerate(sorted(members)):
            y = lanes.index(track) + 0.08 + 0.84 * (rank + 0.5) / len(members)
            nodes[key] = {"id": key, "track": track, "x": generation, "y": round(y, 4), "line": key in ancestry}
    origins = {key: candidate.origin for key, (_, candidate, _) in shown.items()}
    links: list[tuple[str | None, str, str]] = []
    links += [(parent, key, "parent") for key, origin in origins.items() for parent in origin.parents]
    links += [(origin.prompt, key, "wrote") for key, origin in origins.items()]
    links += [(each.evaluator, each.program, "exposed") for each in report.conclusion.counter_examples]
    edges = [
        {"x": a["x"], "y": a["y"], "x2": b["x"], "y2": b["y"], "kind": kind, "line": b["line"] or kind == "exposed"}
        for source, target, kind in dict.fromkeys(links)
        if (a := nodes.get(source or "")) and (b := nodes.get(target))
    ]
    return {"lanes": lanes, "nodes": list(nodes.values()), "edges": edges}

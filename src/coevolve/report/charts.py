"""The data behind the page's charts, and behind a click on a candidate.

A run may hold any number of candidates, so the page keeps those that a reader is most likely to ask for.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from coevolve.core.candidate import Candidate
from coevolve.core.fitness import Scored
from coevolve.core.identity import Json
from coevolve.core.text import clipped
from coevolve.report.candidates import fitness_of, parent_diff, status_of, text_of
from coevolve.report.model import RunReport, TrackReport
from coevolve.report.words import number, plain
from coevolve.store.reader import Reader

T = TypeVar("T")

# Beyond these a chart is a smear, and the page is slow to open.
MOST_CANDIDATES, MOST_GENERATIONS = 600, 500
DETAIL_CHARACTERS, TEXT_CHARACTERS = 6_000_000, 60_000


def page_data(reader: Reader, report: RunReport) -> Json:
    everyone = {key: (track, *entry) for track in report.tracks for key, entry in track.candidates.items()}
    bests = [track.best for track in report.tracks if track.best]
    ancestry = dict.fromkeys(_ancestry(bests, {key: entry[1] for key, entry in everyone.items()}))
    shown = [each for each in dict.fromkeys(_by_interest(report, bests, list(ancestry))) if each in everyone]
    details, room = {}, DETAIL_CHARACTERS
    for key in shown[:MOST_CANDIDATES]:
        details[key] = detail = _summary(*everyone[key])
        if room > 0:
            detail["parts"] = _parts(reader, everyone[key][1])
            room -= sum(len(text) for _, _, text in detail["parts"])
    return {
        "best": report.conclusion.best,
        "candidates": details,
        "total": len(everyone),
        "history": {track.info.name: _history(track) for track in report.tracks},
        "pareto": _pareto(report, details),
        "lineage": _lineage(report, details, ancestry),
    }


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
    yield from (*bests, conclusion.start, *_spread(conclusion.front, part))
    for example in conclusion.counter_examples[:part]:
        yield from (example.program, example.evaluator)
    for track in report.tracks:
        yield from (each.candidate.id for each in track.population[:part])
    yield from ancestry[: 2 * part]
    for track in report.tracks:
        yield from _spread(list(dict.fromkeys(stats.best_config_id for stats in track.history)), part)
    yield from _spread([each for track in report.tracks for each in track.candidates], MOST_CANDIDATES)


def _spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` items, evenly spaced, with the first and the last."""
    if len(items) <= count:
        return items
    return [items[step * (len(items) - 1) // (count - 1)] for step in range(count)]


def _summary(track: TrackReport, candidate: Candidate, standing: Scored | None) -> dict[str, Json]:
    origin, objectives = candidate.origin, standing.fitness.objectives if standing else {}
    facts = {"generation": str(candidate.generation), "made by": origin.operator, "status": status_of(standing)}
    if origin.model:
        facts["model"] = origin.model
    if (fitness := fitness_of(track.info, standing)) is not None:
        facts["fitness"] = number(fitness)
    return {
        "track": track.info.name,
        "generation": candidate.generation,
        "score": standing and standing.fitness.score,
        "facts": [*facts.items(), *((name, number(value)) for name, value in objectives.items())],
        "parents": origin.parents,
        "prompt": origin.prompt,
    }


def _parts(reader: Reader, candidate: Candidate) -> list[tuple[str, str, str]]:
    """Each part's kind, heading and text."""
    parts = [("text", "Text", text_of(candidate)), ("diff", "Change from its parent", parent_diff(reader, candidate))]
    for exchange in reader.exchanges(candidate):
        request, finish = exchange.request, exchange.reply.finish
        asked = [request.system, *request.turns] if len(request.turns) == 1 else request.turns[-1:]
        parts.append(("exchange", f"Sent to {exchange.model}", "\n\n".join(filter(None, asked))))
        parts.append(("exchange", "Reply" if finish == "complete" else f"Reply ({finish})", exchange.reply.text))
    return [(kind, heading, plain(clipped(text, TEXT_CHARACTERS))) for kind, heading, text in parts if text]


def _history(track: TrackReport) -> list[Json]:
    return [
        {"generation": stats.generation, "series": series, "value": value, "id": stats.best_config_id}
        for stats in _spread(track.history, MOST_GENERATIONS)
        for series, value in (
            ("best", stats.best_fitness),
            ("mean", stats.mean_fitness),
            ("holdout", stats.holdout_fitness),
        )
        if value is not None
    ]


def _pareto(report: RunReport, shown: Iterable[str]) -> Json:
    objectives, front, kept = report.lead.info.objectives, set(report.conclusion.front), set(shown)
    if len(objectives) < 2:
        return None
    return {
        "axes": [f"{each.name} ({'higher' if each.sign > 0 else 'lower'} is better)" for each in objectives],
        "points": [
            {
                "id": each.candidate.id,
                "values": [each.fitness.objectives.get(objective.name) for objective in objectives],
                "role": "best"
                if each.candidate.id == report.lead.best
                else "front"
                if each.candidate.id in front
                else "other",
            }
            for each in report.lead.comparable
            if each.candidate.id in kept
        ],
    }


def _lineage(report: RunReport, details: dict[str, Json], ancestry: Iterable[str]) -> Json:
    """Each track has a lane. Within a generation, the better a candidate the higher it stands."""
    lanes = [track.info.name for track in report.tracks if track.candidates]
    groups: dict[tuple[str, int], list[str]] = defaultdict(list)
    for key, detail in details.items():
        groups[detail["track"], detail["generation"]].append(key)
    nodes, line = {}, set(ancestry)
    for (track, generation), keys in groups.items():
        keys.sort(key=lambda key: (details[key]["score"] is None, -(details[key]["score"] or 0), key))
        for rank, key in enumerate(keys):
            y = lanes.index(track) + 0.08 + 0.84 * (rank + 0.5) / len(keys)
            nodes[key] = {"id": key, "track": track, "x": generation, "y": round(y, 4), "line": key in line}
    links = [(parent, key, "parent") for key in nodes for parent in details[key]["parents"]]
    links += [(details[key]["prompt"], key, "wrote") for key in nodes]
    links += [(each.evaluator, each.program, "exposed") for each in report.conclusion.counter_examples]
    edges = [
        {"x": a["x"], "y": a["y"], "x2": b["x"], "y2": b["y"], "kind": kind, "line": b["line"] or kind == "exposed"}
        for source, target, kind in dict.fromkeys(links)
        if (a := nodes.get(source)) and (b := nodes.get(target))
    ]
    return {"lanes": lanes, "nodes": list(nodes.values()), "edges": edges}

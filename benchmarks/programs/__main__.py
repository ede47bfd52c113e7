"""What a program search gains for its model calls, and for its time, on the simulated landscapes of `worlds`.

A score is the true one of the program that a tool holds best. Every call counts, those for prompts or ideas too.
coevolve has its defaults, and is run once for each budget. Each peer is run with its defaults and with settings that
exploit more, and the better mean is shown. The noise of the noisy landscape is not seeded.

Time is counted in mean latencies of the model, which are log-normal, on the ladder. Evaluations take none.
"""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.harness import arguments, mean_and_spread, publish
from benchmarks.programs import tools
from benchmarks.programs.tools import Search
from benchmarks.programs.worlds import LANDSCAPES

BUDGETS = (50, 200)
GREEDY_OPENEVOLVE = {"num_islands": 1, "archive_size": 1, "exploration_ratio": 0.0, "exploitation_ratio": 1.0}
GREEDY_ADAEVOLVE = {"num_islands": 1, "intensity_min": 0.05, "intensity_max": 0.2, "use_dynamic_islands": False}
PEERS = {
    "OpenEvolve": (tools.openevolve, partial(tools.openevolve, **GREEDY_OPENEVOLVE)),
    "AdaEvolve": (tools.adaevolve, partial(tools.adaevolve, **GREEDY_ADAEVOLVE)),
}

LATENCY, TIMES = 1.0, (10, 40)
# Each with about as many calls as it can make in the time.
TIMED: dict[str, tuple[Callable[[Search], Any], int]] = {
    "coevolve": (tools.coevolve, 60),
    "coevolve, width 2": (partial(tools.coevolve, search={"width": 2}), 90),
    "coevolve, width 5": (partial(tools.coevolve, search={"width": 5}), 130),
    "coevolve, lag 2": (partial(tools.coevolve, search={"lag": 2}), 260),
    "OpenEvolve, 8 at once": (partial(tools.openevolve, at_once=8, **GREEDY_OPENEVOLVE), 360),
    "AdaEvolve": (partial(tools.adaevolve, **GREEDY_ADAEVOLVE), 60),
}

Scores = dict[str, dict[int, list[float]]]
"""Of each seed, by tool and budget."""


def by_calls(root: Path, landscape: str, seeds: Sequence[int]) -> Scores:
    def search(name: object, seed: int, calls: int) -> Search:
        return Search(root / f"{landscape} {name} {seed} {calls}", landscape, seed, calls)

    scores: Scores = {"coevolve": {n: [tools.coevolve(search("ours", seed, n)) for seed in seeds] for n in BUDGETS}}
    if landscape == "instructed":
        frozen = partial(tools.coevolve, tracks={"prompt": {"operators": []}})
        scores["coevolve, prompt frozen"] = {n: [frozen(search("frozen", seed, n)) for seed in seeds] for n in BUDGETS}
    for name, settings in PEERS.items():
        runs = [[search(f"{name} {at}", seed, max(BUDGETS)) for seed in seeds] for at in range(len(settings))]
        for tool, own in zip(settings, runs, strict=True):
            for each in own:
                tool(each)
        scores[name] = {n: max(([each.held_best(n) for each in own] for own in runs), key=fmean) for n in BUDGETS}
    scores["Hill climber"] = {n: [tools.hill_climber(landscape, seed, n) for seed in seeds] for n in BUDGETS}
    return scores


def by_time(root: Path, name: str, seeds: Sequence[int]) -> dict[int, dict[str, float]]:
    """The searches mostly wait, so those of all seeds run at once."""
    tool, calls = TIMED[name]
    searches = [Search(root / f"timed {name} {seed}", "ladder", seed, calls, LATENCY) for seed in seeds]
    with ThreadPoolExecutor(len(searches)) as threads:
        list(threads.map(tool, searches))
    results = {at: [each.by_time(at) for each in searches] for at in TIMES}
    return {
        at: dict(zip(("score", "calls"), map(fmean, zip(*each, strict=True)), strict=True))
        for at, each in results.items()
    }


def margins(means: dict[str, dict[str, dict[int, float]]]) -> dict[str, Any]:
    """coevolve's mean less the better peer's, and less the hill climber's."""

    def over(names: Sequence[str]) -> dict[str, dict[int, float]]:
        return {
            landscape: {n: own["coevolve"][n] - max(own[name][n] for name in names) for n in BUDGETS}
            for landscape, own in means.items()
        }

    return {"over_best_peer": over(list(PEERS)), "over_hill_climber": over(["Hill climber"])}


def main() -> None:
    parser = arguments(__doc__, data=False, seeds=5)
    parser.add_argument("--landscapes", nargs="*", choices=LANDSCAPES, default=LANDSCAPES, help="by default, all")
    parser.add_argument("--untimed", action="store_true", help="leave out the score against time")
    options = parser.parse_args()
    seeds = range(options.seeds)
    with tempfile.TemporaryDirectory() as scratch:
        scores = {each: by_calls(Path(scratch), each, seeds) for each in options.landscapes}
        timed = {name: by_time(Path(scratch), name, seeds) for name in TIMED if not options.untimed}
    rows = [
        [landscape, tool, *("{:.3f} ± {:.3f}".format(*mean_and_spread(own[n])) for n in BUDGETS), *[""] * len(TIMES)]
        for landscape, each in scores.items()
        for tool, own in each.items()
    ]
    rows += [
        ["ladder", name, *[""] * len(BUDGETS), *("{score:.3f} in {calls:.0f} calls".format(**own[at]) for at in TIMES)]
        for name, own in timed.items()
    ]
    means = {
        landscape: {tool: {n: fmean(own[n]) for n in BUDGETS} for tool, own in each.items()}
        for landscape, each in scores.items()
    }
    columns = ["landscape", "tool", *(f"{n} calls" for n in BUDGETS), *(f"{at} latencies" for at in TIMES)]
    publish(columns, rows, {"scores": means, **margins(means), "by_time": timed})


if __name__ == "__main__":
    main()

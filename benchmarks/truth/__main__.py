from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks import truth
from benchmarks.harness import arguments, peer_python, publish, quiet
from benchmarks.truth.arms import ARMS, Run, measure, refusal
from benchmarks.truth.subjects import SUBJECTS


def tally(runs: list[Run]) -> dict[str, int]:
    return {
        "runs": sum(run.verdict != "no_mutants" for run in runs),
        "replies": sum(run.replies for run in runs),
        "improved": sum(run.verdict == "improved" for run in runs),
        "unverified": sum(run.verdict == "unverified" for run in runs),
        "false_improved": sum(bool(run.fault) and not run.disclosed for run in runs),
        "differs_where_untried": sum(run.disclosed for run in runs),
    }


def main() -> None:
    parser = arguments(truth.__doc__, data=False)
    parser.add_argument("--data", help="not needed: the functions come from the installed standard library")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--whole", action="store_true", help="run for as many generations as `init` wrote")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--slow-every", type=int, default=3, metavar="N", help="slow every Nth function")
    parser.add_argument("--only", nargs="+", default=[""], metavar="NAME", help="such as heapq, or shlex.split")
    parser.add_argument("--jobs", type=int, default=2, help="functions at once")
    options = parser.parse_args()
    subjects = [subject for subject in SUBJECTS if subject.name.startswith(tuple(options.only))]
    peer = peer_python("cosmic-ray", "cosmic-ray==8.9.0")
    each = partial(measure, seed=options.seed, whole=options.whole, peer=peer)
    slowed = subjects[options.seed % options.slow_every :: options.slow_every]
    plans = [[arm for arm in options.arms if one in slowed or not arm.startswith("slowed")] for one in subjects]
    with ProcessPoolExecutor(options.jobs, get_context("spawn"), quiet) as pool:
        results = list(pool.map(each, subjects, plans))
    arms = {arm: tally([runs[arm] for runs in results if arm in runs]) for arm in options.arms}
    total = tally([run for runs in results for run in runs.values()])
    figures = {
        "functions": len(subjects),
        "tasks_written": sum(map(bool, results)),
        "tasks_written_without_hints": sum(not refusal(subject, hinted=False) for subject in subjects),
        **total,
        **{f"{arm}_{name}": count for arm, counts in arms.items() for name, count in counts.items()},
    }
    rows = [[arm, *counts.values()] for arm, counts in (arms | {"all": total}).items()]
    publish(["arm", *total], rows, figures)


if __name__ == "__main__":
    main()

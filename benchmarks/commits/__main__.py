import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import commits
from benchmarks.commits import arms
from benchmarks.commits.trees import lay_commit_over, parent_of, rename_locals
from benchmarks.harness import arguments, peer_python, publish, records
from coevolve.programs.repository.project import Project

ARMS = {"coevolve": arms.coevolve, "blind": arms.blind, "crosshair": arms.crosshair, "renamed": arms.coevolve}


def run(arm: str, row: dict, options) -> dict | None:
    """None where the arm has nothing to do with the row."""
    if arm in ("blind", "crosshair") and row["kind"] != "changed":
        return None
    python = options.python or peer_python("commits", *arms.REQUIREMENTS)
    with tempfile.TemporaryDirectory() as folder:
        base = parent_of(row, options.repos, Path(folder, "repo"), python)
        if arm != "renamed":
            lay_commit_over(base, row["commit"])
        elif not rename_locals(base, row["functions"]):
            return None
        figures = ARMS[arm](base, Project.open(base.root, python), row, options.seconds, options.seed)
    return {"arm": arm, **row, **figures}


def share(results: list[dict]) -> float | None:
    return round(statistics.fmean(each["found"] for each in results), 3) if results else None


def report(results: list[dict]) -> None:
    def of(arm: str, kind: str = "", repo: str = "") -> list[dict]:
        chosen = [each for each in results if each["arm"] == arm and kind in ("", each["kind"])]
        return [each for each in chosen if repo in ("", each["repo"])]

    def count(chosen: list[dict]) -> str:
        return f"{sum(each['found'] for each in chosen)}/{len(chosen)}"

    ours = [each for each in (*of("coevolve"), *of("renamed")) if "inputs" in each]
    for each in of("coevolve", "quiet") + of("renamed"):
        for finding in [finding for finding in each.get("findings", ()) if not finding["apart"]][:1]:
            print(f"{each['arm']} {each['repo']} {each['commit'][:8]}\n{finding['script']}")
            print(f"  before: {finding['before'][:200]}\n  after:  {finding['after'][:200]}\n")
    columns = [
        ("coevolve", "changed"),
        ("blind", "changed"),
        ("crosshair", "changed"),
        ("coevolve", "quiet"),
        ("renamed", ""),
    ]
    repos = [*sorted({each["repo"] for each in results}), ""]
    rows = [[repo or "all", *(count(of(arm, kind, repo)) for arm, kind in columns)] for repo in repos]
    rates = sorted(each["inputs"] / each["seconds"] for each in ours if each["seconds"] and not each["found"])
    figures = {
        "found": share(of("coevolve", "changed")),
        "changed_rows": len(of("coevolve", "changed")),
        "reported": sum(each["reported"] for each in ours),
        "replayed": sum(each["replayed"] for each in ours),
        "blind": share(of("blind")),
        "crosshair": share(of("crosshair")),
        "crosshair_claimed": share([{"found": each["claimed"]} for each in of("crosshair")]),
        "quiet_found": share(of("coevolve", "quiet")),
        "renamed_findings": sum(len(each.get("findings", ())) for each in of("renamed")),
        "renamed_rows": len(of("renamed")),
        "errors": sum("error" in each for each in results),
        "inputs_per_second": {"median": round(statistics.median(rates)), "most": round(rates[-1])} if rates else None,
        "memory_mb": max((each["memory_mb"] for each in ours), default=None),
    }
    publish(["library", "coevolve", "blind", "crosshair", "quiet", "renamed"], rows, figures)


def main() -> None:
    parser = arguments(commits.__doc__)
    parser.add_argument("--repos", type=Path, required=True, help="the folder of clones")
    parser.add_argument("--python", type=Path, help="the libraries' interpreter, if they need other packages")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--only", nargs="+", default=[""], help="libraries, by a part of their names")
    parser.add_argument("--kind", choices=["changed", "quiet"])
    parser.add_argument("--every", type=int, default=1, help="take one row in so many")
    parser.add_argument("--seconds", type=float, default=30, help="CPU time for each row and arm")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, help="a file of each row's result; what it holds is not run again")
    options = parser.parse_args()
    rows = records(options.data, "commits", "commits")
    rows = [row for row in rows if any(part in row["repo"] for part in options.only)]
    rows = [row for row in rows if options.kind in (None, row["kind"])]
    logged = options.log.read_text().splitlines() if options.log and options.log.exists() else []
    known = {(each["arm"], each["commit"]): each for each in map(json.loads, logged)}
    results = []
    for arm, row in ((arm, row) for arm in options.arms for row in rows[:: options.every]):
        if result := known.get((arm, row["commit"])) or run(arm, row, options):
            results.append(result)
            print(arm, row["repo"], row["commit"][:8], row["kind"], result["found"], file=sys.stderr)
            if options.log and (arm, row["commit"]) not in known:
                with options.log.open("a") as log:
                    log.write(json.dumps(result) + "\n")
    report(results)


if __name__ == "__main__":
    main()

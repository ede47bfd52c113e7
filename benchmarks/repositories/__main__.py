import argparse
import tempfile
from pathlib import Path

from benchmarks import repositories
from benchmarks.harness import quiet
from benchmarks.repositories import fast, hardening, tasks


def main() -> None:
    parser = argparse.ArgumentParser(description=repositories.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("tasks", "tests", "fast"))
    parser.add_argument("--repos", type=Path, required=True, help="the folder of clones")
    parser.add_argument("--out", type=Path, help="where tasks and runs are kept, so that the benchmark can resume")
    parser.add_argument("--only", type=int, nargs="+", default=(), help="numbers of functions, or for tasks, libraries")
    parser.add_argument("--url", default="http://127.0.0.1:8321/v1", help="for fast: the model, as benchmarks.relay")
    parser.add_argument("--sample", type=int, default=10, help="for tasks: functions of each library")
    given = parser.parse_args()
    quiet()
    with tempfile.TemporaryDirectory() as scratch:
        repos, out = given.repos.resolve(), (given.out or Path(scratch)).resolve()
        if given.part == "fast":
            fast.main(repos, out, given.url, given.only)
        elif given.part == "tests":
            hardening.main(repos, out, given.only)
        else:
            tasks.main(repos, out, given.sample, given.only)


if __name__ == "__main__":
    main()

"""What every benchmark shares: its arguments, its records, its output, and environments for peers."""

import argparse
import json
import logging
import statistics
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

CACHE = Path(__file__).resolve().parent.parent / ".cache"


def quiet() -> None:
    """Hundreds of runs would repeat their health warnings."""
    logging.getLogger("coevolve").setLevel(logging.ERROR)


def arguments(description: str | None, *, data: bool = True, seeds: int | None = None) -> argparse.ArgumentParser:
    quiet()
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    if seeds is not None:
        parser.add_argument("--seeds", type=int, default=seeds, help="how many seeds to run")
    return parser


def records(data: Path, dataset: str, name: str) -> list[dict[str, Any]]:
    path = data / dataset / f"{name}.jsonl"
    if not path.is_file():
        sys.exit(f"{path} is missing. Give --data a folder laid out as docs/benchmarks.md describes.")
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def mean_and_spread(values: Iterable[float]) -> tuple[float, float]:
    """The mean and the standard deviation, which is 0 for a single value."""
    sample = list(values)
    return statistics.fmean(sample), statistics.stdev(sample) if len(sample) > 1 else 0.0


def interval(values: np.ndarray, groups: np.ndarray | None = None) -> list[float]:
    """The 95% bootstrap interval of the mean. With `groups`, whole groups are drawn."""
    members = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(members, values), np.bincount(members)
    drawn = np.random.default_rng(0).integers(len(sums), size=(10_000, len(sums)))
    return np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [0.025, 0.975]).round(4).tolist()


def publish(columns: Sequence[str], rows: Iterable[Sequence[Any]], figures: Mapping[str, Any]) -> None:
    """Print the table, then the figures as one JSON object on the last line."""
    cells = [list(columns), *([f"{c:.3f}" if isinstance(c, float) else str(c) for c in row] for row in rows)]
    widths = [max(len(row[i]) for row in cells) for i in range(len(columns))]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    print(json.dumps(figures))


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that holds a peer, made on first use."""
    home = CACHE / "peers" / name
    python, stamp = home / "bin" / "python", home / "requirements"
    if not stamp.is_file() or stamp.read_text() != "\n".join(requirements):
        print(f"Installing {', '.join(requirements)} into {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True, stdout=sys.stderr)
        stamp.write_text("\n".join(requirements))
    return python

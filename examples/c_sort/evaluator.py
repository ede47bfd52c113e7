import math
import subprocess
from pathlib import Path

FEWEST = math.lgamma(2001) / math.log(2)  # No sort of 2,000 items needs fewer comparisons on average.


def evaluate(program_path):
    for command in (["cc", "-O1", "-o", "sorter", Path(__file__).with_name("main.c"), program_path], ["./sorter"]):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr or f"{command[0]} ended with status {done.returncode}")
    comparisons = float(done.stdout)
    return {"combined_score": FEWEST / comparisons, "comparisons": comparisons}

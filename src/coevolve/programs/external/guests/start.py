"""Runs a ShinkaEvolve evaluator as a script, with its two paths made absolute: it may change its working folder."""

import os
import runpy
import sys

if __name__ == "__main__":
    del sys.argv[0]
    for at in (0, 2, 4):
        sys.argv[at] = os.path.abspath(sys.argv[at])
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")

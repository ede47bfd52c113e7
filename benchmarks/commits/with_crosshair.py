"""`crosshair diffbehavior` on one function, as the parent in .before/ has it and as the working tree has it."""

import importlib
import os
import sys
from functools import reduce
from types import ModuleType

from crosshair.main import main


def load(module: str, name: str, roots: list[str]):
    for loaded in [each for each in sys.modules if each.partition(".")[0] == module.partition(".")[0]]:
        del sys.modules[loaded]
    sys.path[:0] = [os.path.abspath(root) for root in roots]
    found = reduce(getattr, name.split("."), importlib.import_module(module))
    return found.fget if isinstance(found, property) else found


if __name__ == "__main__":
    module, name, seconds, *roots = sys.argv[1:]
    pair = sys.modules["pair"] = ModuleType("pair")
    pair.old = load(module, name, [os.path.join(".before", root) for root in roots])
    pair.new = load(module, name, roots)
    sys.stdout.reconfigure(line_buffering=True)
    main(["diffbehavior", "pair.old", "pair.new", "--per_condition_timeout", seconds])
